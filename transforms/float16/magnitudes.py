"""An estimate of how large each value's elements get, from the constants and the operators.

It is no bound. It takes inputs to be of ordinary size, and a layer with ordinary weights to keep
that size. So it finds the overflows that a graph's form causes: squares, exponentials, sums, masks
and large factors. Of a value that it knows nothing about, it expects the worst.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ...dialects.onnx import OnnxOp, ops
from ...dialects.onnx.defaults import is_default
from ...dialects.specs import is_absent
from ..values import array_of, element_type, producer

ORDINARY = 256.0
"""As a pixel is. Its square is just too large."""
_NORMALIZED = 16.0
_NEUTRAL_GAIN = 16.0
"""Weights that scale by less, up or down, are taken to keep the size."""
_STEPS_IN_A_NORM = 8

MOVES = (
    *(ops.Identity, ops.Reshape, ops.Flatten, ops.Squeeze, ops.Unsqueeze, ops.Transpose),
    *(ops.Concat, ops.Split, ops.Slice, ops.Gather, ops.GatherElements, ops.GatherND, ops.Expand),
    *(ops.Tile, ops.Pad, ops.Where, ops.Trilu, ops.DepthToSpace, ops.SpaceToDepth, ops.Dropout),
)
KEEPS_SIZE = (
    *(ops.Relu, ops.LeakyRelu, ops.PRelu, ops.Elu, ops.Selu, ops.Gelu, ops.HardSwish, ops.Mish),
    *(ops.Abs, ops.Neg, ops.Min, ops.Max, ops.ReduceMax, ops.ReduceMin, ops.ReduceMean, ops.Resize),
    *(ops.MaxPool, ops.AveragePool, ops.GlobalMaxPool, ops.GlobalAveragePool),
)
BOUNDED = (ops.Softmax, ops.Sigmoid, ops.HardSigmoid, ops.Tanh, ops.Erf, ops.Softsign)
LAYERS = (ops.Conv, ops.ConvTranspose, ops.MatMul, ops.Gemm)
NORMALIZATIONS = (
    *(ops.LayerNormalization, ops.RMSNormalization),
    *(ops.InstanceNormalization, ops.GroupNormalization),
)
_IN_A_NORM = (
    *(ops.Reciprocal, ops.Div, ops.Sqrt, ops.Add, ops.Mul, ops.Pow, ops.Cast, ops.Clip),
    *(ops.Expand, ops.ReduceMean, ops.ReduceSum, ops.ReduceL2),
)


class Magnitudes:
    def __init__(self, function: FuncOp) -> None:
        self._known: dict[SSAValue, float] = dict.fromkeys(function.args, ORDINARY)
        for op in function.body.walk(region_first=True):
            self._known.update(dict.fromkeys(op.results, self._of_results(op)))

    def __getitem__(self, value: SSAValue | None) -> float:
        return 0.0 if value is None or is_absent(value.type) else self._known.get(value, math.inf)

    def _of_results(self, op: Operation) -> float:
        dtype = element_type(op.results[0]) if op.results else None
        if not isinstance(op, OnnxOp) or not dtype or not dtype.is_float:
            return math.inf
        if isinstance(op, ops.Constant):
            return ORDINARY if is_default(op) else _peak(op.result)
        size = self._of_operator(op)
        return math.inf if math.isnan(size) else size

    def _of_operator(self, op: OnnxOp) -> float:
        match op:
            case ops.Resize() | ops.Dropout():
                return self[op.args[0]]
            case _ if isinstance(op, MOVES + KEEPS_SIZE):
                return self._largest(op.args)
            case _ if isinstance(op, (*BOUNDED, ops.Sin, ops.Cos, ops.LSTM, ops.GRU)):
                return ORDINARY if isinstance(op, ops.LSTM | ops.GRU) else 1.0
            case _ if isinstance(op, LAYERS):
                return self._of_layer(op)
            case _ if isinstance(op, NORMALIZATIONS):
                return _NORMALIZED * self[op.args[1]] + self._largest(op.args[2:])
            case ops.BatchNormalization():
                return _NORMALIZED * self[op.scale] + self[op.b]
            case ops.Add() | ops.Sub():
                is_shift = any(array_of(x) is not None for x in op.args)
                return sum(self[x] for x in op.args) if is_shift else self._largest(op.args)
            case ops.Mul() | ops.Div():
                return self._of_product(op)
            case ops.Clip():
                limits = [array_of(limit) for limit in (op.min, op.max)]
                reach = max(math.inf if x is None else float(np.abs(x).max()) for x in limits)
                return min(reach, self._largest(op.args))
            case ops.Softplus() | ops.Floor() | ops.Ceil() | ops.Round():
                return self[op.args[0]] + 1
            case ops.Cast() | ops.CastLike():
                return self._of_cast(op.args[0])
            case ops.ConstantOfShape():
                return float(np.abs(op.value.to_array()).max()) if op.value else 0.0
            case ops.If():
                ends = filter(None, (region.block.last_op for region in op.regions))
                return self._largest([value for end in ends for value in end.operands])
            case _:
                return math.inf

    def _largest(self, values: Sequence[SSAValue]) -> float:
        floats = (x for x in values if (dtype := element_type(x)) and dtype.is_float)
        return max((self[x] for x in floats), default=0.0)

    def _of_cast(self, source: SSAValue) -> float:
        """Sizes and positions must stay exact, which float16 does not promise even if they fit."""
        dtype = element_type(source)
        if dtype and dtype.is_float:
            return self[source]
        return 1.0 if dtype and dtype.kind == "bool" else ORDINARY if _is_byte(source) else math.inf

    def _of_product(self, op: ops.Mul | ops.Div) -> float:
        a, b = op.args
        if _normalizes(a, b, inverse=isinstance(op, ops.Mul)):
            return _NORMALIZED
        if isinstance(op, ops.Mul):
            return _NORMALIZED if _normalizes(b, a, inverse=True) else self[a] * self[b]
        least = (
            0.0 if (divisor := array_of(b)) is None else float(np.abs(divisor).min(initial=1e38))
        )
        return self[a] / least if least else math.inf

    def _of_layer(self, op: OnnxOp) -> float:
        x, weights, *bias = op.args
        factor = abs(op.alpha) if isinstance(op, ops.Gemm) else 1.0
        shift = self._largest(bias) * (abs(op.beta) if isinstance(op, ops.Gemm) else 1.0)
        if array_of(weights) is None and array_of(x) is not None:
            x, weights = weights, x
        gain = factor * (self[weights] if array_of(weights) is None else _gain(op, weights))
        return self[x] * (1.0 if 1 / _NEUTRAL_GAIN <= gain <= _NEUTRAL_GAIN else gain) + shift


def _is_byte(value: SSAValue) -> bool:
    return (dtype := element_type(value)) is not None and dtype.is_integer and dtype.bits <= 8


def _peak(value: SSAValue) -> float:
    """Of the finite elements, since float16 has the others too."""
    if (array := array_of(value)) is None:
        return math.inf
    return float(np.abs(array).max(initial=0, where=np.isfinite(array)))


def _gain(op: OnnxOp, weights: SSAValue) -> float:
    """By how much the strongest output scales inputs that are random, or else all alike."""
    array = np.asarray(array_of(weights), np.float32)
    if isinstance(op, ops.Conv | ops.ConvTranspose):
        axes = (int(isinstance(op, ops.Conv)), *range(2, array.ndim))
    elif weights is op.args[0]:
        axes = -2 if isinstance(op, ops.Gemm) and op.trans_a else -1
    else:
        axes = -1 if array.ndim == 1 or (isinstance(op, ops.Gemm) and op.trans_b) else -2
    with np.errstate(all="ignore"):
        gains = np.maximum(np.sqrt(np.square(array).sum(axes)), np.abs(array.sum(axes)))
    return float(np.max(gains, initial=0))


def _normalizes(x: SSAValue, scale: SSAValue, inverse: bool) -> bool:
    """Whether `scale` is a root of the squares of `x`, or with `inverse`, one over that."""
    has_root = False
    for _ in range(_STEPS_IN_A_NORM):
        if (op := producer(scale, OnnxOp)) is None or not isinstance(op, _IN_A_NORM):
            return False
        has_root |= isinstance(op, ops.Sqrt | ops.ReduceL2)
        inverse ^= isinstance(op, ops.Reciprocal | ops.Div)
        scale = op.args[isinstance(op, ops.Div)]
        if scale is x:
            return has_root and not inverse
    return False
