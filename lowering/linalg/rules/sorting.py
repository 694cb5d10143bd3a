"""Sorting, as a merge sort in which each element of each round is found on its own."""

from __future__ import annotations

from ....dialects.dtypes import I64
from ...sizes import Size, both, less
from ..builder import Element, Linalg, Tensor, where
from ..builder.loops import doubling, search
from ..builder.types import computed
from ..builder.values import replaced
from .registry import lowers


def _is_below(x: Element, y: Element) -> Element:
    """NaN is the greatest."""
    return (x < y) | (y.is_nan() & x.eq(x)) if x.dtype.is_float else x < y


def sorting_order(b: Linalg, x: Tensor, axis: int, descending: bool) -> Tensor:
    """Equal elements keep their order."""
    size = x.shape[axis]

    def merged(width: Size, order: Tensor) -> Tensor:
        def element(i: list[Element]) -> Element:
            def source(at: Element) -> Element:
                return order[replaced(i, axis, at.min(size - 1))]

            def precedes(first: Element, second: Element) -> Element:
                keys = [
                    x[replaced(i, axis, source(at))].to(computed(x.dtype)) for at in (first, second)
                ]
                return _is_below(*keys[:: -1 if descending else 1])

            rank = i[axis] % (2 * width)
            start = i[axis] - rank
            middle = (start + width).min(size)
            end = (middle + width).min(size)
            # Of the elements before this one, those up to `left` came from the first run.
            least, most = (i[axis] - (end - middle)).max(start), i[axis].min(middle)
            left = search(b, least, most, lambda at: precedes(middle + i[axis] - at - 1, at))
            right = middle + i[axis] - left
            takes_right = (left >= middle) | ((right < end) & precedes(right, left))
            return source(where(takes_right, right, left))

        return b.generate(x.shape, element)

    return doubling(b, size, b.generate(x.shape, lambda i: i[axis]), merged)


def _first(b: Linalg, x: Tensor, dim: int, descending: bool, count: Size | None) -> list[Tensor]:
    if not x.rank:
        return [x, b.full([], 0, I64)]
    axis = x.axis(dim)
    order = sorting_order(b, x, axis, descending)
    if count is not None:
        b.require(both(less(-1, count), less(count - 1, x.shape[axis])), "k must fit its axis")
        order = order.slice(axis, 0, count)
    return [b.map(lambda at: x[replaced(b.positions(x.rank), axis, at)], order), order]


@lowers("sort")
def sort(b: Linalg, x: Tensor, dim: int, descending: bool) -> tuple[Tensor, ...]:
    return tuple(_first(b, x, dim, descending, None))


@lowers("topk")
def topk(b: Linalg, x: Tensor, k: Size, dim: int, largest: bool, *_: object) -> tuple[Tensor, ...]:
    return tuple(_first(b, x, dim, largest, k))
