"""Operators that read a shape, or give the same elements another one."""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BOOL, I64
from ....dialects.onnx import ops
from ...sizes import (
    IntList,
    Size,
    Symbol,
    UnknownRank,
    as_int,
    bounded,
    copied_if_zero,
    equal,
    less,
    low,
    normalized_axis,
    product,
    select,
)
from ...type_rules.registry import broadcast
from ..builder import Aten, Tensor, Value
from .checks import as_length, require_axes
from .registry import lowers
from .widening import Compute


def wrapped_axis(axis: Size, rank: int) -> Size:
    """An axis that may be negative or only known at run time, counted from the front."""
    if isinstance(axis, int):
        return normalized_axis(axis, rank)
    return bounded(select(less(axis, 0), axis + rank, axis), 0, rank - 1)


def axis_marks(axes: Sequence[Size], rank: int) -> list[Size]:
    """For each axis of a tensor, 1 if `axes` names it and 0 if not."""
    named = [wrapped_axis(axis, rank) for axis in axes]
    if len(set(named)) < len(named):
        raise Invalid(f"names an axis twice in {list(axes)}")
    return [bounded(sum(as_int(equal(a, axis)) for a in named), 0, 1) for axis in range(rank)]


def pick(choices: Sequence[Size], index: Size) -> Size:
    """`choices[index]`, or 0 if there is none."""
    return sum(as_int(equal(index, i)) * choice for i, choice in enumerate(choices))


def without_axes(shape: Sequence[Size], axes: Sequence[Size]) -> list[Size]:
    marks = axis_marks(axes, len(shape))
    # With run-time axes, size i moves forward by the number of axes removed before it.
    return [
        bounded(
            sum(
                (1 - marks[i]) * as_int(equal(sum(marks[:i]), i - target)) * shape[i]
                for i in range(target, target + len(axes) + 1)
            ),
            0,
        )
        for target in range(len(shape) - len(axes))
    ]


def shape_list(shape: Tensor) -> Sequence[Size] | IntList:
    """A shape operand as a list, whose length too may only be known at run time."""
    if isinstance(shape.numel, int):
        return shape.ints()
    return IntList("prim.tolist", shape.to(I64))


@lowers(ops.Identity, compute=Compute.STORED)
def identity(aten: Aten, op: ops.Identity, x: Value) -> Value:
    return x


@lowers(ops.Shape, compute=Compute.STORED)
def shape_(aten: Aten, op: ops.Shape, x: Tensor) -> Tensor:
    if x.sizes is not None:
        return aten.from_sizes(x.shape[op.start : op.end])
    whole = aten.with_shape(aten.shape_as_tensor(x), [Symbol("dim", x, low=0, high=64)])
    return aten.slice(whole, 0, op.start, op.end)


@lowers(ops.Size, compute=Compute.STORED)
def size(aten: Aten, op: ops.Size, x: Tensor) -> Tensor:
    return aten.from_sizes(x.numel)


@lowers(ops.Reshape, compute=Compute.STORED)
def reshape(aten: Aten, op: ops.Reshape, x: Tensor, shape: Tensor) -> Tensor:
    wanted = shape_list(shape)
    if op.allowzero:
        return x.reshape(wanted)
    if isinstance(wanted, IntList) or (
        x.sizes is None and any(low(n) <= 0 and n != -1 for n in wanted)
    ):
        return _reshape_without_ranks(aten, x, shape)
    copied = () if x.sizes is None else x.sizes
    if 0 in wanted[len(copied) :]:
        raise Invalid(f"has a 0 in shape {wanted} where {x} has no size to copy")
    kept = [copied_if_zero(new, old, x.numel) for new, old in zip(wanted, copied)]
    return x.reshape([*kept, *wanted[len(copied) :]])


def _reshape_without_ranks(aten: Aten, x: Tensor, shape: Tensor) -> Tensor:
    rank = shape.numel
    extended = aten.cat([aten.shape_as_tensor(x), aten.zeros([rank], I64)])
    copied = aten.with_shape(aten.slice(extended, 0, 0, rank), [rank])
    return x.reshape(shape_list(aten.where(shape.eq(0), copied, shape)))


@lowers(ops.Flatten, compute=Compute.STORED)
def flatten(aten: Aten, op: ops.Flatten, x: Tensor) -> Tensor:
    if x.sizes is None:
        shape = aten.shape_as_tensor(x)
        halves = aten.slice(shape, 0, 0, op.axis), aten.slice(shape, 0, op.axis)
        return x.reshape([aten.prod(half, 0).as_size() for half in halves])
    axis = op.axis if op.axis == x.rank else x.axis(op.axis)
    if axis == 1 < x.rank:
        return aten.flatten(x, 1)
    return x.reshape([product(x.shape[:axis]), product(x.shape[axis:])])


@lowers(ops.Squeeze, compute=Compute.STORED)
def squeeze(aten: Aten, op: ops.Squeeze, x: Tensor, axes: Tensor | None) -> Tensor:
    if axes is None or axes.numel == 0:
        return x if axes else aten.squeeze_all(x)
    if x.sizes is None:
        for axis in _from_the_middle_out(axes):
            x = aten.squeeze(x, axis)
        return x
    require_axes(aten, named := axes.ints(), x.rank)
    for axis in named:
        if isinstance(axis, int) and isinstance(length := x.size(axis), int) and length != 1:
            raise Invalid(f"cannot squeeze axis {axis} of {x}")
    if len(named) == 1 and x.size(named[0]) == 1:
        return aten.squeeze(x, named[0])
    return x.reshape(without_axes(x.shape, named))


def _from_the_middle_out(given: Tensor) -> list[int]:
    """The order in which removing one axis leaves the numbers of the others as they are."""
    if (known := given.constant) is None:
        raise UnknownRank
    axes = [int(axis) for axis in known.flat]
    if axes and min(axes) < 0 <= max(axes) and not {0, -1} >= set(axes):
        raise UnknownRank  # Which of two axes comes first depends on the rank.
    return sorted(axes, key=abs, reverse=True)


@lowers(ops.Unsqueeze, compute=Compute.STORED)
def unsqueeze(aten: Aten, op: ops.Unsqueeze, x: Tensor, axes: Tensor) -> Tensor:
    if x.sizes is None:
        for axis in reversed(_from_the_middle_out(axes)):
            x = aten.unsqueeze(x, axis)
        return x
    named = axes.ints()
    if len(named) == 1 and isinstance(named[0], int):
        return aten.unsqueeze(x, named[0])
    require_axes(aten, named, x.rank + len(named))
    marks = axis_marks(named, x.rank + len(named))
    return x.reshape(
        [
            bounded(select(equal(mark, 1), 1, pick(x.shape, axis - sum(marks[:axis]))), 0)
            for axis, mark in enumerate(marks)
        ]
    )


@lowers(ops.Transpose, compute=Compute.STORED)
def transpose(aten: Aten, op: ops.Transpose, x: Tensor) -> Tensor:
    order = op.perm or list(reversed(range(x.rank)))
    x = aten.ranked(x, len(order))
    moved = [axis for axis, source in enumerate(order) if axis != source]
    if len(moved) == 2 and sorted(order) == list(range(x.rank)):
        return aten.transpose(x, *moved)
    return x.permute(order)


@lowers(ops.Expand, compute=Compute.STORED)
def expand(aten: Aten, op: ops.Expand, x: Tensor, shape: Tensor) -> Tensor:
    wanted = shape_list(shape)
    if isinstance(wanted, IntList) or x.sizes is None:
        ones = aten.full(wanted, 1, dtype=BOOL)
        return aten.where(ones, x, x)
    # Unlike torch's, ONNX's broadcast goes both ways: a 1 in the shape keeps the input's size.
    want = [1] * (x.rank - len(wanted)) + [as_length(aten, size) for size in wanted]
    return aten.broadcast_to(x, broadcast(want, x.shape))


@lowers(ops.Tile, compute=Compute.MODULAR)
def tile(aten: Aten, op: ops.Tile, x: Tensor, repeats: Tensor) -> Tensor:
    counts = (repeats if x.sizes is None else aten.with_shape(repeats, [x.rank])).ints()
    return aten.repeat(aten.ranked(x, len(counts)), counts)
