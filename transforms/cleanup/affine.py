"""A constant scale and shift of each channel, taken into the weights of the layer before it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ...dialects.dtypes import F16, F32, F64
from ...dialects.onnx import OnnxOp, ops
from ...interpreter.values import Array
from ..facts import Facts
from ..values import Operand, array_of, element_type, producer
from .formulas import may_round, rounding_from
from .operands import has_one_result, operand, rebuilt, with_constant

_Arithmetic = ops.Add | ops.Sub | ops.Mul | ops.Div
_TYPES = (F16, F32, F64)


class _Layer(NamedTuple):
    """An op whose result is linear in its second operand, and has its third added."""

    weights: Array
    channels: tuple[int, ...]
    """The shape of a value for each channel, as it broadcasts against the result."""
    against_weights: tuple[int, ...]


def arithmetic_after_layer(op: _Arithmetic, facts: Facts) -> OnnxOp | None:
    if (operands := with_constant(op)) is None or element_type(op.result) not in _TYPES:
        return None
    x, given = operands
    if (layer := producer(x, OnnxOp, single_use=True)) is None or not _layer_of(layer, facts):
        return None
    number = given.astype(np.float64)
    if isinstance(op, ops.Add | ops.Sub):
        return _absorbed(layer, np.ones(()), number if isinstance(op, ops.Add) else -number, facts)
    with np.errstate(all="ignore"):
        return _absorbed(layer, number if isinstance(op, ops.Mul) else 1 / number, None, facts)


def batch_norm_after_layer(op: ops.BatchNormalization, facts: Facts) -> OnnxOp | None:
    layer, rank = producer(op.args[0], OnnxOp, single_use=True), facts.rank(op.args[0])
    arrays = [array for array in map(array_of, op.args[1:]) if array is not None]
    if layer is None or rank is None or len(arrays) < 4 or not _is_inference(op):
        return None
    if len({array.shape for array in arrays}) > 1 or arrays[0].ndim != 1 or rank < 2:
        return None
    weight, bias, mean, variance = (
        x.astype(np.float64).reshape(-1, *[1] * (rank - 2)) for x in arrays
    )
    with np.errstate(all="ignore"):
        scale = weight / np.sqrt(variance + op.epsilon)
        return _absorbed(layer, scale, bias - mean * scale, facts)


def _is_inference(op: ops.BatchNormalization) -> bool:
    return has_one_result(op) and not op.training_mode and op.spatial != 0


def _layer_of(op: OnnxOp, facts: Facts) -> _Layer | None:
    weights, rank = array_of(operand(op, 1)), facts.rank(op.result)
    if weights is None or not weights.size or not rank or not has_one_result(op):
        return None
    spatial = (1,) * (rank - 2)
    match op:
        case ops.Conv():
            return _Layer(weights, (len(weights), *spatial), (-1, 1, *spatial))
        case ops.ConvTranspose() if len(weights) % op.group == 0:
            grouped, each = weights.reshape(op.group, -1, *weights.shape[1:]), weights.shape[1]
            return _Layer(grouped, (op.group * each, *spatial), (-1, 1, each, *spatial))
        case ops.Gemm() if op.trans_b:
            return _Layer(weights, weights.shape[:1], (-1, 1))
        case ops.Gemm() | ops.MatMul() if weights.ndim == 2:
            return _Layer(weights, weights.shape[1:], (-1,))
        case ops.BatchNormalization() if _is_inference(op) and weights.ndim == 1 < rank:
            return _Layer(weights, (len(weights), *spatial), (-1,))
        case ops.LayerNormalization() if weights.ndim == rank - op.axis % rank:
            return _Layer(weights, weights.shape, weights.shape)
        case _:
            return None


def _absorbed(op: OnnxOp, scale: Array, shift: Array | None, facts: Facts) -> OnnxOp | None:
    """`op * scale + shift` as one op."""
    layer, weights, rank = _layer_of(op, facts), array_of(operand(op, 1)), facts.rank(op.result)
    if layer is None or weights is None or rank is None or element_type(op.args[1]) not in _TYPES:
        return None
    scales = _per_channel(scale, layer, rank)
    shifts = _per_channel(np.zeros(()) if shift is None else shift, layer, rank)
    if scales is None or shifts is None or (shift is not None and isinstance(op, ops.MatMul)):
        return None
    operands: list[Operand | None] = [*op.args[:2]]
    with np.errstate(all="ignore"):
        if np.any(scales != 1):
            scaled = layer.weights * scales.reshape(layer.against_weights)
            operands[1] = _rounded(scaled.reshape(weights.shape), weights.dtype)
        if operand(op, 2) is not None or shift is not None:
            operands.append(_new_bias(op, scales, shifts, weights))
    fitting = [each for each in operands if each is not None]
    if len(fitting) < len(operands):
        return None
    return rebuilt(op, [*fitting, *op.args[3:]], beta=None)


def _new_bias(op: OnnxOp, scales: Array, shifts: Array, weights: Array) -> Array | None:
    given = operand(op, 2)
    if (bias := np.zeros(()) if given is None else array_of(given)) is None:
        return None
    if isinstance(op, ops.Gemm):  # With a beta of 0, runtimes skip the bias, NaN or not.
        bias = bias.astype(np.float64) * op.beta if op.beta else np.zeros(())
    elif not isinstance(op, ops.LayerNormalization):
        scales, shifts = scales.ravel(), shifts.ravel()
        if bias.shape not in ((), scales.shape):
            return None
    total = bias * scales + shifts
    # The old bias may round the result, or the shift may cancel it, though neither is large.
    scale = np.abs(total) + np.abs(weights).max() * np.abs(scales)
    is_cancelled = np.abs(bias * scales) > rounding_from(weights.dtype) * scale
    if is_cancelled.any() or may_round(bias, weights.dtype) or may_round(shifts, weights.dtype):
        return None
    rounded = total.astype(weights.dtype)
    return rounded if np.isfinite(rounded).all() else None


def _per_channel(values: Array, layer: _Layer, rank: int) -> Array | None:
    """None if they vary along another axis, or would broadcast the result."""
    full = (1,) * (rank - len(layer.channels)) + layer.channels
    if values.ndim > rank or any(n not in (1, m) for n, m in zip(values.shape[::-1], full[::-1])):
        return None
    return np.broadcast_to(values, full).reshape(layer.channels)


def _rounded(exact: Array, dtype: np.dtype[Any]) -> Array | None:
    """None if the element type's range, and not only its precision, would change a weight."""
    rounded = exact.astype(dtype)
    is_kept = np.abs(rounded - exact) <= np.finfo(dtype).eps * np.abs(exact)
    return rounded if is_kept.all() else None


PATTERNS = (arithmetic_after_layer, batch_norm_after_layer)
