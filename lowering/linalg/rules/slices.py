"""Slices, and reads at positions that tensors hold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BOOL, I64
from ...sizes import Size, both, ceil_div, less, maximum, minimum, select
from ..builder import INDEX, Element, Linalg, Tensor, where
from ..builder.loops import repeat
from ..builder.values import Position, replaced
from .registry import lowers, replaceable
from .shapes import without_axes

OUTSIDE = "an index is outside its axis"
TOO_MANY = "the indices must not be larger than the data"


def flat_position(b: Linalg, at: Sequence[Position], shape: Sequence[Size]) -> Element:
    result = b.element(0)
    for axis, (position, size) in enumerate(zip(at, shape)):
        result = result * size + position if axis else b.element(position)
    return result


def from_front(index: Size, size: Size) -> Size:
    return select(less(index, 0), index + size, index)


def span(
    b: Linalg, size: Size, start: Size | None, end: Size | None, step: Size
) -> tuple[Size, Size]:
    """Where a slice starts, and how long it is."""
    b.require(less(0, step), "a slice's step must be positive")

    def clamped(index: Size) -> Size:
        return minimum(maximum(from_front(index, size), 0), size)

    first = 0 if start is None else clamped(start)
    extent = maximum((size if end is None else clamped(end)) - first, 0)
    # A step beyond the axis takes one element, and would overflow.
    return first, ceil_div(
        extent, step if isinstance(step, int) else minimum(maximum(step, 1), size + 1)
    )


def position_in(b: Linalg, size: Size, index: Size) -> Size:
    position = from_front(index, size)
    b.require(both(less(-1, position), less(position, size)), OUTSIDE)
    return position


@lowers("slice.Tensor")
def slice_(
    b: Linalg, x: Tensor, dim: int, start: Size | None, end: Size | None, step: Size
) -> Tensor:
    axis = x.axis(dim)
    first, length = span(b, x.shape[axis], start, end, step)
    return b.slice(x, axis, first, length, step)


@lowers("select.int")
def select_(b: Linalg, x: Tensor, dim: int, index: Size) -> Tensor:
    axis = x.axis(dim)
    return without_axes(b.slice(x, axis, position_in(b, x.shape[axis], index), 1), [axis])


@lowers("index_select")
def index_select(b: Linalg, x: Tensor, dim: int, index: Tensor) -> Tensor:
    if not x.rank:
        return x
    axis, vector = x.axis(dim), index.reshape([index.numel])
    shape = replaced(x.shape, axis, vector.numel)
    return b.generate(shape, lambda i: x[replaced(i, axis, vector[i[axis]])])


@lowers("embedding")
def embedding(b: Linalg, weight: Tensor, indices: Tensor, *_: object) -> Tensor:
    return b.generate([*indices.shape, weight.shape[1]], lambda i: weight[indices[i[:-1]], i[-1]])


@lowers("gather")
def gather(b: Linalg, x: Tensor, dim: int, index: Tensor, sparse_grad: bool) -> Tensor:
    axis, source = x.axis(dim), x.reshape(x.shape or [1])
    for other, (size, most) in enumerate(zip(index.shape, x.shape)):
        b.require(other == axis or less(size - 1, most), TOO_MANY)
    return b.map(lambda at: source[replaced(b.positions(index.rank), axis, at)], index)


@replaceable
def places_of_ones(b: Linalg, marks: Tensor, total: Size) -> Tensor:
    """For a vector of zeros and `total` ones. Each place is written, and only a one's is kept."""

    def step(at: Element, places: Tensor, found: Element) -> list[Tensor | Element]:
        return [places.with_element([found], at), found + marks[at]]

    initial = [Tensor.empty(b, [total + 1], I64), b.element(0)]
    return repeat(b, marks.numel, initial, step)[0].slice(0, 0, total)


@lowers("nonzero")
def nonzero(b: Linalg, x: Tensor) -> Tensor:
    if x.is_empty:
        return Tensor.empty(b, [0, x.rank], I64)
    marks = b.map(lambda v: v.to(BOOL).to(I64), x).reshape([x.numel])
    total = b.size_in(b.reduce("sum", [0], I64, lambda v: v, marks), most=x.numel)
    flat = places_of_ones(b, marks, total)

    def coordinate(i: list[Element]) -> Element:
        rest, result = flat[i[0]], b.element(0, I64)
        for axis in reversed(range(x.rank)):
            rest, result = rest // x.shape[axis], where(i[1].eq(axis), rest % x.shape[axis], result)
        return result

    return b.generate([total, x.rank], coordinate)


class Subscript(NamedTuple):
    """Index tensors, with NumPy's meaning."""

    axes: list[int]
    indices: list[Tensor]
    shape: list[Size]
    """That of the indices, broadcast together."""

    @staticmethod
    def of(b: Linalg, x: Tensor, given: Sequence[Tensor | None]) -> Subscript:
        listed: list[Tensor | None] = []
        for index in given:
            if index is not None and index.dtype is BOOL:
                found = nonzero(b, index)
                listed += [select_(b, found, 1, axis) for axis in range(index.rank)]
            else:
                listed.append(index)
        if len(listed) > x.rank:
            raise Invalid(f"has {len(listed)} indices for a tensor of rank {x.rank}")
        indices = {axis: index for axis, index in enumerate(listed) if index is not None}
        shape = b.joint_shape(*[index.shape for index in indices.values()])
        return Subscript([*indices], [*indices.values()], shape)

    @property
    def place(self) -> int:
        """Where the axes of the indices stand among the others."""
        is_run = self.axes and self.axes[-1] - self.axes[0] == len(self.axes) - 1
        return self.axes[0] if is_run else 0

    def other_axes(self, x: Tensor) -> list[int]:
        return [axis for axis in range(x.rank) if axis not in self.axes]

    def picked_shape(self, x: Tensor) -> list[Size]:
        others = [x.shape[axis] for axis in self.other_axes(x)]
        return [*others[: self.place], *self.shape, *others[self.place :]]

    def positions(self, x: Tensor, values: Sequence[Element]) -> list[Element]:
        """Where the indices' elements point. A negative one counts from the end."""
        listed = zip([value.to(INDEX) for value in values], self.axes)
        return [where(at < 0, at + x.shape[axis], at) for at, axis in listed]


@lowers("index.Tensor")
def index(b: Linalg, x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    subscript = Subscript.of(b, x, indices)
    shape, place = subscript.picked_shape(x), subscript.place
    end = place + len(subscript.shape)

    def picked(values: list[Element]) -> Element:
        i = b.positions(len(shape))
        at = dict(zip(subscript.other_axes(x), i[:place] + i[end:]))
        at.update(zip(subscript.axes, subscript.positions(x, values)))
        return x[[at[axis] for axis in range(x.rank)]]

    trailing = [1] * (len(shape) - end)
    return b.map_all(
        picked, [each.reshape([*each.shape, *trailing]) for each in subscript.indices], shape
    )
