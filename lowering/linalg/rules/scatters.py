"""Writes into a copy of a tensor."""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import I64
from ...sizes import Size, less, minimum, product
from ..builder import Element, Linalg, Tensor, where
from ..builder.loops import as_size, repeat
from ..builder.structured import COMBINERS, Reduction, neutral
from ..builder.types import computed
from ..builder.values import Position, replaced
from .arithmetic import floor_divide
from .registry import lowers, replaceable
from .slices import OUTSIDE, TOO_MANY, Subscript, flat_position, position_in, span

Update = Reduction | None
"""How an update meets the old value. With None it replaces it."""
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


@replaceable
def updated_rows(b: Linalg, x: Tensor, targets: Tensor, updates: Tensor, how: Update) -> Tensor:
    """`x` and `updates` are matrices, and `targets` has the row that each update goes to."""
    width = x.shape[1]

    def step(n: Element, rows: Tensor) -> list[Tensor]:
        row = targets[n]

        def updated(column: Position) -> Element:
            new = updates[n, column]
            return new if how is None else COMBINERS[how](rows[row, column], new)

        if width == 1:
            return [rows.with_element([row, 0], updated(0))]
        return [rows.with_slice(0, as_size(row), b.generate([1, width], lambda i: updated(i[1])))]

    return repeat(b, targets.numel, [x], step)[0]


def _scattered(
    b: Linalg, x: Tensor, targets: Tensor, updates: Tensor, how: str, include_self: bool = True
) -> Tensor:
    """As `updated_rows`, with one of PyTorch's reductions or none."""
    if updates.is_empty or x.is_empty:
        return x
    if not how:
        return updated_rows(b, x, targets, updates, None)
    if how not in _REDUCTIONS:
        raise Invalid(f"has the unknown reduction {how!r}")
    reduction, wide = _REDUCTIONS[how], computed(x.dtype)
    start = b.convert(x, wide) if include_self else b.full(x.shape, neutral(reduction, wide), wide)
    totals = updated_rows(b, start, targets, updates, reduction)
    if include_self and how != "mean":
        return b.convert(totals, x.dtype)
    own, ones = b.full([x.shape[0], 1], include_self, I64), b.full([targets.numel, 1], 1, I64)

    def finished(old: Element, total: Element, count: Element) -> Element:
        if how == "mean":
            divisor = count.max(1).to(wide)
            total = total / divisor if wide.is_float else floor_divide(total, divisor)
        return where(count > 0, total.to(x.dtype), old)

    return b.map(finished, x, totals, updated_rows(b, own, targets, ones, "sum"))


def _require_inside(b: Linalg, index: Tensor, least: Size, size: Size) -> None:
    """As part of a flat position, such an index would land in another row."""
    b.require_all(lambda n: (n.to(I64) >= least) & (n.to(I64) < size), index, OUTSIDE)


@lowers("scatter.src scatter_reduce.two")
def scatter(
    b: Linalg, x: Tensor, dim: int, index: Tensor, source: Tensor, how: str = "", own: bool = True
) -> Tensor:
    if index.is_empty:
        return x
    axis, shape = x.axis(dim), x.shape or (1,)
    index, source = index.reshape(index.shape or [1]), source.reshape(source.shape or [1])
    for other, size in enumerate(index.shape):
        most = source.shape[other] if other == axis else minimum(source.shape[other], shape[other])
        b.require(less(size - 1, most), TOO_MANY)
        source = source.slice(other, 0, size)
    _require_inside(b, index, 0, shape[axis])
    at = b.map(lambda n: flat_position(b, replaced(b.positions(index.rank), axis, n), shape), index)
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

    for index, size in zip(subscript.indices, indexed):
        _require_inside(b, index, -size, size)

    def row(elements: list[Element]) -> Element:
        return flat_position(b, subscript.positions(x, elements), indexed)

    targets = b.map_all(row, subscript.indices, subscript.shape).reshape([count])
    updates = b.broadcast(values.reshape(values.shape[max(values.rank - len(shape), 0) :]), shape)
    picked = range(place, place + len(subscript.shape))
    updates = b.permute(updates, [*picked, *range(place), *range(picked.stop, len(shape))])
    moved = b.permute(x, order := subscript.axes + others)
    matrices = moved.reshape([product(indexed), width]), targets, updates.reshape([count, width])
    result = _scattered(b, *matrices, "sum" if accumulate else "").reshape(moved.shape)
    return b.permute(result, [order.index(axis) for axis in range(x.rank)])
