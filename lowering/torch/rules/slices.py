"""Operators that cut tensors apart, join them, or make them from a size."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import F32, F64, I64
from ....dialects.onnx import ops
from ...sizes import (
    MAX_SIZE,
    Size,
    Symbol,
    bounded,
    ceil_div,
    equal,
    high,
    less,
    low,
    maximum,
    minimum,
    negation,
    select,
)
from ..builder import Aten, Tensor
from .checks import as_length, inside_axis, require_axes, require_summable
from .elements import from_front
from .registry import lowers
from .shapes import shape_list, wrapped_axis
from .storage import storage_constant
from .widening import WIDER, Compute


def concatenated(aten: Aten, parts: Sequence[Tensor], axis: int) -> Tensor:
    ranks = [part.rank for part in parts if part.sizes is not None]
    parts = [aten.ranked(part, ranks[0]) for part in parts] if ranks else parts
    # Exporters join empty tensors whose other sizes do not match.
    filled = [part for part in parts if part.sizes is None or part.size(axis) != 0]
    return aten.cat(filled or parts[:1], axis)


@lowers(ops.Concat, compute=Compute.STORED)
def concat(aten: Aten, op: ops.Concat, *parts: Tensor) -> Tensor:
    return concatenated(aten, parts, op.axis)


def pieces(aten: Aten, x: Tensor, axis: int, lengths: Sequence[Size]) -> list[Tensor]:
    ends = list(accumulate([bounded(length, 0) for length in lengths], initial=0))
    if any(high(length) < 0 for length in lengths) or equal(ends[-1], x.size(axis)) is False:
        raise Invalid(f"cannot split {x.size(axis)} elements into {list(lengths)}")
    for length in lengths:
        as_length(aten, length)
    aten.require(equal(ends[-1], x.size(axis)), "the lengths must add up to the size of the axis")
    parts = [aten.slice(x, axis, start, end) for start, end in pairwise(ends)]
    if x.sizes is None:
        return parts
    axis = x.axis(axis)
    return [
        aten.with_shape(part, [*x.shape[:axis], n, *x.shape[axis + 1 :]])
        if isinstance(n, int)
        else part
        for part, n in zip(parts, lengths)
    ]


@lowers(ops.Split, compute=Compute.STORED)
def split(aten: Aten, op: ops.Split, x: Tensor, lengths: Tensor | None) -> list[Tensor]:
    count, size = len(op.results), x.size(op.axis)
    if op.num_outputs not in (None, count):
        raise Invalid(f"has {count} results, but num_outputs is {op.num_outputs}")
    if lengths is not None and lengths.numel != 0:
        return pieces(aten, x, op.axis, aten.with_shape(lengths, [count]).ints())
    if op.num_outputs is None:
        aten.require(equal(size % count, 0), "without num_outputs, the parts must be equal")
    chunk = ceil_div(size, count)
    return [aten.slice(x, op.axis, index * chunk, (index + 1) * chunk) for index in range(count)]


def _clamped(index: Size, size: Size, least: int, most: Size) -> Size:
    index = minimum(maximum(index, -MAX_SIZE - 1), MAX_SIZE)  # So that nothing overflows.
    return maximum(minimum(select(less(index, 0), index + size, index), most), least)


def _slice_backwards(
    aten: Aten, x: Tensor, axis: Size, start: Size, end: Size, step: Size
) -> Tensor:
    size = x.size(axis)
    first, stop = _clamped(start, size, 0, size - 1), _clamped(end, size, -1, size - 1)
    is_whole = start == -1 and high(end) < -MAX_SIZE
    kept = x if is_whole else aten.slice(x, axis, stop + 1, first + 1)
    flipped = aten.flip(kept.to(WIDER.get(x.dtype, x.dtype)), [axis]).to(x.dtype)
    return flipped if step == -1 else aten.slice(flipped, axis, 0, None, -maximum(step, -MAX_SIZE))


def _slice_axis(aten: Aten, x: Tensor, axis: Size, start: Size, end: Size, step: Size) -> Tensor:
    if step == 0:
        raise Invalid("has a step of zero")
    if isinstance(step, Symbol) and step.low < 1:
        aten.require(negation(equal(step, 0)), "a step must not be zero")
        # One gather serves both directions.
        size, is_back = x.size(axis), less(step, 0)
        last = select(is_back, size - 1, size)
        first = select(equal(size, 0), last, _clamped(start, size, 0, last))
        stop = select(is_back, _clamped(end, size, -1, last), _clamped(end, size, 0, last))
        stride = maximum(minimum(maximum(step, -maximum(step, -MAX_SIZE)), MAX_SIZE), 1)
        count = ceil_div(maximum(select(is_back, first - stop, stop - first), 0), stride)
        indices = aten.iota(count) * select(is_back, -stride, stride) + first
        return aten.index_select(x.to(WIDER.get(x.dtype, x.dtype)), axis, indices).to(x.dtype)
    if high(step) < 0:
        return _slice_backwards(aten, x, axis, start, end, step)
    stop = None if low(end) >= MAX_SIZE else end
    if start == 0 and stop is None and step == 1:
        return x
    return aten.slice(x, axis, start, stop, minimum(step, MAX_SIZE))


@lowers(ops.Slice, compute=Compute.STORED)
def slice_(
    aten: Aten,
    op: ops.Slice,
    x: Tensor,
    starts: Tensor,
    ends: Tensor,
    axes: Tensor | None,
    steps: Tensor | None,
) -> Tensor:
    given = [operand for operand in (starts, ends, axes, steps) if operand is not None]
    count = next((operand.numel for operand in given if isinstance(operand.numel, int)), None)

    def listed(operand: Tensor) -> list[Size]:
        return (
            operand if isinstance(operand.numel, int) else aten.with_shape(operand, [count])
        ).ints()

    firsts = listed(starts)
    named = listed(axes) if axes else list(range(len(firsts)))
    strides = listed(steps) if steps else [1] * len(firsts)
    if len({len(firsts), len(listed(ends)), len(named), len(strides)}) > 1:
        raise Invalid("needs as many starts, ends, axes and steps as each other")
    if x.sizes is not None:
        require_axes(aten, named, x.rank)
    for axis, start, end, step in zip(named, firsts, listed(ends), strides):
        if isinstance(axis, int) or x.sizes is None:
            x = _slice_axis(aten, x, axis, start, end, step)
            continue
        # torch-mlir needs a constant axis, so each is cut, and all but one are kept whole.
        for candidate in range(x.rank):
            is_named, size = equal(wrapped_axis(axis, x.rank), candidate), x.size(candidate)
            bounds = (
                select(is_named, start, 0),
                select(is_named, minimum(maximum(end, -MAX_SIZE - 1), MAX_SIZE), size),
            )
            x = _slice_axis(aten, x, candidate, *bounds, select(is_named, step, 1))
    return x


@lowers(ops.Gather, compute=Compute.MODULAR)
def gather(aten: Aten, op: ops.Gather, x: Tensor, indices: Tensor) -> Tensor:
    axis, size = x.axis(op.axis), x.size(op.axis)
    is_known = indices.items is not None or indices.constant is not None
    if is_known and indices.rank == 0:
        return aten.select(x, axis, indices.as_size())
    indices = indices.to(I64)
    if not is_known or min(map(low, indices.ints()), default=0) < 0:
        indices = from_front(indices, size)
    indices = inside_axis(indices, size)
    if indices.sizes is not None and indices.rank == 1:
        return aten.index_select(x, axis, indices)
    if axis == 0 and x.rank == 2 and x.dtype.is_float:
        return aten.embedding(x, indices)
    picked = aten.index_select(x, axis, indices.reshape([indices.numel]))
    return picked.reshape([*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]])


@lowers(ops.ConstantOfShape)
def constant_of_shape(aten: Aten, op: ops.ConstantOfShape, shape: Tensor) -> Tensor:
    fill = storage_constant(aten, op.value) if op.value else aten.constant(0, F32)
    if fill.numel != 1:
        raise Invalid(f"needs one element as its value, not {fill}")
    if fill.dtype in WIDER:
        wide = fill.to(WIDER[fill.dtype])
        return aten.full(shape_list(shape), wide.as_scalar(), dtype=wide.dtype).to(fill.dtype)
    return aten.full(shape_list(shape), fill.as_scalar(), dtype=fill.dtype)


@lowers(ops.Range, compute=Compute.FLOAT32)
def range_(aten: Aten, op: ops.Range, start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
    dtype = start.dtype
    if dtype.is_float:
        start, limit, delta = (x.reshape([]) for x in (start, limit, delta))
        # In float64, as both of ONNX's runtimes count.
        steps = (limit.to(F64) - start.to(F64)) / delta.to(F64)
        is_countable = (steps <= MAX_SIZE) & delta.ne(0)
        aten.require(is_countable.as_condition(), "the delta must lead to the limit")
        count = aten.ceil(aten.relu(steps)).to(I64).as_size()
        return aten.iota(maximum(count, 0)).to(dtype) * delta + start
    first, end, step = start.as_size(), limit.as_size(), delta.as_size()
    if step == 0:
        raise Invalid("has a delta of zero")
    aten.require(negation(equal(step, 0)), "the delta must not be zero")
    if first != 0:
        require_summable(aten, first // 4 - end // 4, "the range must span less than 2**63")
    if low(step) > 0:  # Torch refuses an end that lies before the start.
        return aten.arange(first, maximum(end, first), step, dtype=dtype)
    count = maximum(-((first - end) // step), 0)
    return (aten.iota(count) * step + first).to(dtype)
