"""Writes into a copy of a tensor. Each element of the result looks up its own updates."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import I64
from ...sizes import Size, high, product
from ..builder import Element, Linalg, Tensor, where
from ..builder.loops import fold, search
from ..builder.structured import COMBINERS, Reduction, neutral
from ..builder.types import computed
from ..builder.values import Position, replaced
from .arithmetic import floor_divide
from .registry import lowers
from .slices import Subscript, position_in, span
from .sorting import sorting_order

_MOST_UNSORTED = 32
"""With so few updates, going through them all for each element is quicker than sorting them."""
_REDUCTIONS: dict[str, Reduction] = {
    "sum": "sum",
    "mean": "sum",
    "prod": "prod",
    "amax": "max",
    "amin": "min",
}


@lowers("slice_scatter")
def slice_scatter(
    b: Linalg, x: Tensor, source: Tensor, dim: int, start: Size | None, end: Size | None, step: Size
) -> Tensor:
    axis = x.axis(dim)
    first, length = span(b, x.shape[axis], start, end, step)
    source = b.convert(source, x.dtype)
    b.require_shape(source, replaced(x.shape, axis, length), "a slice and its source must agree")
    if step == 1 or length in (0, 1):
        return x.with_slice(axis, first, source)
    # One more element, so that there is always one to read.
    longer = source.padded([(0, 1), *[(0, 0)] * (x.rank - 1 - axis)], 0)

    def chosen(v: Element) -> Element:
        i = b.positions(x.rank)
        offset = i[axis] - first
        is_hit = (offset >= 0) & (offset % step).eq(0) & (offset // step < length)
        return where(is_hit, longer[replaced(i, axis, where(is_hit, offset // step, 0))], v)

    return b.map(chosen, x)


@lowers("select_scatter")
def select_scatter(b: Linalg, x: Tensor, source: Tensor, dim: int, index: Size) -> Tensor:
    axis = x.axis(dim)
    b.require_shape(
        source, x.shape[:axis] + x.shape[axis + 1 :], "a slice and its source must agree"
    )
    part = b.convert(source, x.dtype).reshape([*source.shape[:axis], 1, *source.shape[axis:]])
    return x.with_slice(axis, position_in(b, x.shape[axis], index), part)


class _Writes:
    """For each row of a matrix, the updates that `targets` aims at it, in their order."""

    def __init__(self, b: Linalg, targets: Tensor, rows: Size) -> None:
        self.b, self.targets, self.count = b, targets, targets.numel
        self.order = self.starts = None
        if high(self.count) > _MOST_UNSORTED:
            self.order = order = sorting_order(b, targets, 0, descending=False)
            self.starts = b.generate(
                [rows + 1], lambda i: search(b, 0, self.count, lambda n: targets[order[n]] >= i[0])
            )

    def fold(self, initial: Element, step: Callable[[Element, Element], Element]) -> Element:
        """Inside an op over the rows. `step` takes the value so far, and an update's place."""
        row, order, starts = self.b.position(0), self.order, self.starts

        def take(n: Element, values: list[Element]) -> list[Element]:
            if order is not None:
                return [step(values[0], order[n])]
            return [where(self.targets[n].eq(row), step(values[0], n), values[0])]

        bounds = (0, self.count) if starts is None else (starts[row], starts[row + 1])
        return fold(self.b, *bounds, [initial], take)[0]


def _scattered(
    b: Linalg, x: Tensor, targets: Tensor, updates: Tensor, how: str, include_self: bool = True
) -> Tensor:
    """`x` and `updates` are matrices, and `targets` has the row that each update goes to."""
    if updates.is_empty or x.is_empty:
        return x
    if how and how not in _REDUCTIONS:
        raise Invalid(f"has the unknown reduction {how!r}")
    writes, wide = _Writes(b, targets, x.shape[0]), computed(x.dtype)

    def replacing(v: Element) -> Element:
        return writes.fold(v, lambda _, n: updates[n, b.position(1)])

    def reducing(v: Element) -> Element:
        reduction, column = _REDUCTIONS[how], b.position(1)
        initial = v.to(wide) if include_self else b.element(neutral(reduction, wide), wide)
        total = writes.fold(initial, lambda u, n: COMBINERS[reduction](u, updates[n, column]))
        if include_self and how != "mean":
            return total.to(x.dtype)
        count = writes.fold(b.element(include_self, I64), lambda u, _: u + 1)
        if how == "mean":
            divisor = count.max(1).to(wide)
            total = total / divisor if wide.is_float else floor_divide(total, divisor)
        return where(count > 0, total.to(x.dtype), v)

    return b.map(reducing if how else replacing, x)


def _flat_position(b: Linalg, at: Sequence[Position], shape: Sequence[Size]) -> Element:
    result = b.element(0)
    for axis, (position, size) in enumerate(zip(at, shape)):
        result = result * size + position if axis else b.element(position)
    return result


@lowers("scatter.src scatter_reduce.two")
def scatter(
    b: Linalg, x: Tensor, dim: int, index: Tensor, source: Tensor, how: str = "", own: bool = True
) -> Tensor:
    if index.is_empty:
        return x
    axis, shape = x.axis(dim), x.shape or (1,)
    index, source = index.reshape(index.shape or [1]), source.reshape(source.shape or [1])
    for other, size in enumerate(index.shape):
        source = source.slice(other, 0, size)
    at = b.map(
        lambda n: _flat_position(b, replaced(b.positions(index.rank), axis, n), shape), index
    )
    targets, updates = at.reshape([index.numel]), source.reshape([index.numel, 1])
    return _scattered(b, x.reshape([x.numel, 1]), targets, updates, how, own).reshape(x.shape)


@lowers("index_put")
def index_put(
    b: Linalg, x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool
) -> Tensor:
    subscript = Subscript.of(b, x, indices)
    shape, place = subscript.picked_shape(x), subscript.place
    others, indexed = subscript.other_axes(x), [x.shape[axis] for axis in subscript.axes]
    count, width = product(subscript.shape), product(x.shape[axis] for axis in others)

    def row(elements: list[Element]) -> Element:
        return _flat_position(b, subscript.positions(x, elements), indexed)

    targets = b.map_all(row, subscript.indices, subscript.shape).reshape([count])
    updates = b.broadcast(values.reshape(values.shape[max(values.rank - len(shape), 0) :]), shape)
    picked = range(place, place + len(subscript.shape))
    updates = b.permute(updates, [*picked, *range(place), *range(picked.stop, len(shape))])
    moved = b.permute(x, order := subscript.axes + others)
    matrices = moved.reshape([product(indexed), width]), targets, updates.reshape([count, width])
    result = _scattered(b, *matrices, "sum" if accumulate else "").reshape(moved.shape)
    return b.permute(result, [order.index(axis) for axis in range(x.rank)])
