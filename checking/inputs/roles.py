"""Valid values for an input that an op uses as indices, a shape, axes, a divisor and so on."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects.dtypes import DType
from ...dialects.onnx import OnnxOp
from ...dialects.specs import Shape, is_absent, tensor_spec
from ...interpreter.values import Array
from ..graphs import is_constant


@dataclass
class Use:
    """An input, and the op that it reaches as operand `index`."""

    op: Operation
    index: int
    shape: tuple[int, ...]
    is_resizable: bool
    """Whether it is a vector whose length the role may choose."""
    dtype: DType
    random: np.random.Generator
    sample: int
    value_of: Callable[[SSAValue], Any]
    """Raises LookupError if the value cannot be had yet."""

    def operand(self, index: int) -> Any:
        is_given = index < len(self.op.operands) and not is_absent(self.op.operands[index].type)
        return self.value_of(self.op.operands[index]) if is_given else None

    def sizes(self, index: int = 0) -> tuple[int, ...]:
        shape = tensor_spec(self.op.operands[index].type).shape
        if shape is not None and None not in shape:
            return tuple(size or 0 for size in shape)
        return self.operand(index).shape

    def attribute(self, name: str) -> Any:
        return self.op.attribute(name) if isinstance(self.op, OnnxOp) else None

    def declared(self) -> Shape:
        """The shape that the text gives the op's result, if any."""
        return tensor_spec(self.op.results[0].type).shape or ()

    def count(self, wanted: int) -> int:
        return wanted if self.is_resizable else math.prod(self.shape)

    def integers(self, low: int, high: int) -> Array:
        return self.random.integers(low, max(low, high) + 1, self.shape)

    def floats(self, low: float, high: float) -> Array:
        return self.random.uniform(low, high, self.shape)


UNFIT = (LookupError, ValueError, TypeError, AttributeError, ZeroDivisionError)
"""What a role raises that does not fit a use."""
Role = Callable[[Use], Any]
ROLES: dict[tuple[str, int], Role] = {}


def register_role(
    roles: dict[tuple[str, int], Role], uses: str, role: Role | None = None
) -> Callable[[Role], Role]:
    """`uses` are operators with an operand's index, as in `Gather.1`."""

    def register(function: Role) -> Role:
        for use in uses.split():
            name, _, index = use.rpartition(".")
            roles[name, int(index)] = function
        return function

    if role:
        register(role)
    return register


_role = partial(register_role, ROLES)


def _between(low: int, high: int) -> Role:
    return lambda use: use.integers(low, high)


def _within(low: float, high: float) -> Role:
    return lambda use: use.floats(low, high) if use.dtype.is_float else use.integers(1, int(high))


def axis_size(use: Use) -> int:
    if isinstance(use.op, OnnxOp):
        return use.sizes()[use.attribute("axis") or 0]
    return use.sizes()[use.operand(1) if use.index == 2 else 0]


@_role("Gather.1 GatherElements.1 embedding.1 index_select.2 gather.2")
def _indices(use: Use) -> Array:
    size = axis_size(use)
    # Runtimes count a negative index from the end since opset 11, and PyTorch never does.
    may_be_negative = isinstance(use.op, OnnxOp) and use.op.version >= 11 and use.sample % 2
    is_table = is_constant(use.op.operands[0].owner) and size > 64
    return use.integers(-size if may_be_negative and not is_table else 0, size - 1)


@_role("ScatterElements.1 Scatter.1 scatter.src.2 scatter_reduce.two.2")
def _distinct_indices(use: Use) -> Array:
    axis = use.attribute("axis") if isinstance(use.op, OnnxOp) else use.operand(1)
    size = axis_size(use)
    return (use.floats(0, 1).argsort(axis) + use.random.integers(size)) % size


@_role("GatherND.1 ScatterND.1")
def _coordinates(use: Use) -> Array:
    sizes = use.sizes()[use.attribute("batch_dims") or 0 :][: use.shape[-1]]
    cells, count = math.prod(sizes), math.prod(use.shape[:-1])
    flat = use.random.choice(cells, count, replace=count > cells)
    return np.stack(np.unravel_index(flat, sizes), -1)


@_role("Reshape.1")
def _factors(use: Use) -> list[int]:
    sizes, count = use.sizes(), use.count(len(use.declared()) or 2)
    if len(declared := use.declared()) == count and declared.count(None) < 2:
        return [-1 if size is None else size for size in declared]
    kept = list(sizes[::-1][: count - 1])
    return [
        *kept,
        *[1] * (count - 1 - len(kept)),
        -1 if use.sample % 2 else math.prod(sizes[: len(sizes) - len(kept)]),
    ]


def _as_declared(use: Use, sizes: list[int]) -> list[int]:
    declared = use.declared()[-len(sizes) :]
    if len(declared) < len(sizes):
        return sizes
    return [size if known is None else known for size, known in zip(sizes, declared)]


@_role("Expand.1")
def _broadcast_shape(use: Use) -> list[int]:
    sizes = use.sizes()
    count = use.count(len(use.declared()) or len(sizes))
    padded = ((1,) * count + sizes)[-count:]
    return _as_declared(use, [2 + use.sample % 2 if size == 1 else size for size in padded])


@_role("ConstantOfShape.0 CenterCropPad.1 Resize.3")
def _free_shape(use: Use) -> list[int]:
    if not use.index:
        return _as_declared(use, use.random.integers(1, 5, use.count(2)).tolist())
    axes = use.attribute("axes")
    sizes = [use.sizes()[axis] for axis in axes or range(len(use.sizes()))]
    kept = 2 if len(sizes) > 2 and not axes else 0
    changed = [max(1, size + int(use.random.integers(-2, 6))) for size in sizes[kept:]]
    return sizes[:kept] + changed if axes else _as_declared(use, sizes[:kept] + changed)


@_role("Resize.2 Upsample.1 Resize.1")
def _scales(use: Use) -> Any:
    count = len(use.attribute("axes") or use.sizes())
    if use.index == 1 and isinstance(use.op, OnnxOp) and use.op.version > 10:  # The `roi`.
        return [0.125] * count + [0.75] * count if use.count(2 * count) else []
    kept = 2 if count > 2 else 0
    return [1] * kept + use.random.choice([1.5, 2, 2.5, 3], count - kept).tolist()


@_role("AffineGrid.1")
def _grid_size(use: Use) -> list[int]:
    return [use.sizes()[0], 1, *use.random.integers(2, 6, use.sizes()[1])]


def _axes_of(use: Use, rank: int, count: int) -> Array:
    axes = use.random.permutation(rank)[:count]
    return axes - rank * (use.sample % 2)


@_role(
    "ReduceSum.1 ReduceMean.1 ReduceMax.1 ReduceMin.1 ReduceProd.1 ReduceL1.1 ReduceL2.1"
    " ReduceLogSum.1 ReduceLogSumExp.1 ReduceSumSquare.1 CumSum.1 CumProd.1 Slice.3 Pad.3"
)
def _axes(use: Use) -> Array:
    return _axes_of(use, len(use.sizes()), use.count(1))


@_role("Unsqueeze.1")
def _new_axes(use: Use) -> Array:
    return _axes_of(use, len(use.sizes()) + use.count(1), use.count(1))


@_role("Squeeze.1")
def _unit_axes(use: Use) -> Array:
    units = [axis for axis, size in enumerate(use.sizes()) if size == 1]
    return use.random.permutation(units)[: use.count(1)]


@_role("Unpack.1")
def _code_count(use: Use) -> Array:
    words, word_bits = axis_size(use), 8 * use.operand(0).itemsize
    if bits := use.attribute("bits"):
        return np.full(use.shape, words * word_bits // bits)
    return np.full(use.shape, words * use.attribute("group_size"))


@_role("Col2Im.2")
def _block_shape(use: Use) -> list[int]:
    return [use.sizes()[1], *[1] * (use.count(2) - 1)]


@_role("Col2Im.1")
def _image_shape(use: Use) -> list[int]:
    """One in which the blocks lie in a row along the last axis."""
    rank = use.count(2)
    block = use.operand(2) if is_constant(use.op.operands[2].owner) else _block_shape(use)
    strides, dilations = (use.attribute(name) or [1] * rank for name in ("strides", "dilations"))
    pads = np.reshape(use.attribute("pads") or [0] * 2 * rank, (2, rank)).sum(0)
    steps = np.multiply([*[0] * (rank - 1), use.sizes()[2] - 1], strides)
    return (steps + (np.asarray(block) - 1) * dilations + 1 - pads).tolist()


@_role("Tile.1")
def _repeats(use: Use) -> Array:
    return use.random.integers(1, 4, len(use.sizes()))


@_role("Pad.1")
def _pads(use: Use) -> Array:
    sizes = use.sizes()
    widest = 2 if use.attribute("mode") == "constant" else min(2, min(sizes) - 1)
    count = use.count(2 * len(sizes))
    if count == 2 * len(sizes) and widest < 2:
        return use.random.integers(0, np.minimum(sizes * 2, 3))
    return use.random.integers(0, widest + 1, count)


@_role("Split.1 SplitToSequence.1")
def _parts(use: Use) -> Array:
    size = axis_size(use)
    if not use.shape:
        return use.integers(1, size)
    count = use.count(len(use.op.results))
    least = int(size >= count)
    return least + use.random.multinomial(size - least * count, [1 / count] * count)


@_role("Div.1 Mod.1 Reciprocal.0 div.Tensor.1 div.Tensor_mode.1 remainder.Tensor.1 fmod.Tensor.1")
def _divisors(use: Use) -> Array:
    signs = 1 if use.dtype.kind == "uint" else use.random.choice([-1, 1], use.shape)
    return _within(0.5, 4)(use) * signs


@_role("Equal.0 Equal.1")
def _sometimes_equal(use: Use) -> Array:
    other = np.broadcast_to(use.operand(1 - use.index), use.shape)
    is_same = (np.arange(other.size).reshape(use.shape) + use.sample) % 2 == 0
    return np.where(is_same, other, other // 2 if other.dtype.kind in "iu" else use.floats(-2, 2))


@_role("RNN.4 GRU.4 LSTM.4 ReverseSequence.1")
def _sequence_lengths(use: Use) -> Array:
    return use.integers(1, use.sizes()[use.attribute("layout") or use.attribute("time_axis") or 0])


_role("TopK.1", lambda use: use.integers(1, axis_size(use)))
_role("Loop.0", lambda use: np.full(use.shape, (3, 1, 4, 0)[use.sample % 4]))
_role("Loop.1", lambda use: np.full(use.shape, use.sample % 5 != 4))
_role("Slice.1", lambda use: use.random.integers(0, 2, use.count(1)))
_role("Slice.2", lambda use: use.random.choice([-1, 2, 3, 100], use.count(1)))
_role("Slice.4", lambda use: use.random.integers(1, 3, use.count(1)))
_role(
    "NegativeLogLikelihoodLoss.1 SoftmaxCrossEntropyLoss.1",
    lambda use: use.integers(0, use.sizes()[1] - 1),
)
_role("NegativeLogLikelihoodLoss.2 SoftmaxCrossEntropyLoss.2", _within(0.1, 4))
_role("MaxUnpool.2", lambda use: _as_declared(use, [2 * size for size in use.sizes()]))
_role("RoiAlign.2", lambda use: use.integers(0, use.sizes()[0] - 1))
_role("RotaryEmbedding.3", lambda use: use.integers(0, use.sizes(1)[0] - 1))
_role("MaxUnpool.1", lambda use: np.arange(math.prod(use.shape)))
_role("OneHot.0 BitShift.1 Range.0", _between(0, 3))
_role("OneHot.1 Range.1 HannWindow.0 HammingWindow.0 BlackmanWindow.0 DFT.1", _between(4, 9))
_role("Range.2 NonMaxSuppression.2 STFT.1 DFT.2", _between(1, 2))
_role("SequenceAt.1 SequenceErase.1 SequenceInsert.2", _between(-1, 0))
_role("MelWeightMatrix.0 MelWeightMatrix.3", _between(4, 8))
_role("MelWeightMatrix.1", _between(32, 64))
_role("MelWeightMatrix.2", _between(8000, 16000))
_role("MelWeightMatrix.4", _between(2000, 4000))
_role("Trilu.1", _between(-2, 2))
_role("TensorScatter.2", _between(0, 1))
_role("Pow.1 pow.Tensor_Tensor.1", _within(0.5, 3))
_role("Pow.0 Sqrt.0 Log.0 ReduceLogSum.0 BatchNormalization.4 Clip.2 RoiAlign.1", _within(0.1, 4))
_role("sqrt.0 rsqrt.0 log.0 pow.Tensor_Tensor.0 batch_norm.4", _within(0.1, 4))
_role("Clip.1", lambda use: use.floats(-1, 0) if use.dtype.is_float else use.integers(0, 1))
_role("Acosh.0 acosh.0", _within(1.1, 4))
_role("Acos.0 Asin.0 Atanh.0 acos.0 asin.0 atanh.0", _within(-0.95, 0.95))
_role("Bernoulli.0 Dropout.1 NonMaxSuppression.3 NonMaxSuppression.4", _within(0.1, 0.9))
_role(
    "QuantizeLinear.1 DequantizeLinear.1 QLinearConv.1 QLinearConv.4"
    " QLinearMatMul.1 QLinearMatMul.4",
    _within(0.02, 0.05),
)
_role("QLinearConv.6 QLinearMatMul.6", _within(0.1, 0.3))
