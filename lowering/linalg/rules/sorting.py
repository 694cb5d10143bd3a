"""Sorting and selection. Equal elements keep their order."""

from __future__ import annotations

from functools import partial

from ....dialects.dtypes import I64
from ...sizes import Size, both, bounded, less, product
from ..builder import INDEX, Element, Linalg, Tensor, where
from ..builder.loops import bit_length, doubling, repeat, search
from ..builder.types import computed
from ..builder.values import replaced
from .registry import lowers, replaceable


def _is_below(x: Element, y: Element) -> Element:
    """NaN is the greatest."""
    return (x < y) | (y.is_nan() & x.eq(x)) if x.dtype.is_float else x < y


def sorting_order(b: Linalg, x: Tensor, axis: int, descending: bool) -> Tensor:
    """A merge sort, in which each element of each round is found on its own."""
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


@replaceable
def top_places(b: Linalg, x: Tensor, axis: int, descending: bool, count: Size) -> Tensor:
    """The first `count` of the sorting order, from a heap whose root is the last of those so far.

    Places outside the axis stand for elements that come after all others, or before them.
    """
    size, inner = x.shape[axis], product(x.shape[axis + 1 :])
    rows = x.reshape([outer := product(x.shape[:axis]), size, inner])
    levels = bit_length(b.element(count))

    def select_in_row(i: Element, j: Element, order: Tensor) -> list[Tensor]:
        def precedes(first: Element, second: Element) -> Element:
            places = [at.clamp(0, size - 1) for at in (first, second)]
            keys = [rows[i, at, j].to(computed(x.dtype)) for at in places]
            low, high = reversed(keys) if descending else keys
            by_key = _is_below(low, high) | (~_is_below(high, low) & (first < second))
            return where(places[0].eq(first) & places[1].eq(second), by_key, first > second)

        def offered(new: Element, heap: Tensor) -> Tensor:
            def sift(_: Element, heap: Tensor, node: Element) -> list[Tensor | Element]:
                child = 2 * node + precedes(heap[2 * node], heap[2 * node + 1]).to(INDEX)
                sinks = precedes(new, below := heap[child])
                heap = heap.with_element([node], where(sinks, below, new))
                return [heap, where(sinks, child, node)]

            trips = where(precedes(new, heap[1]), levels, 0)
            return repeat(b, trips, [heap, b.element(1)], sift)[0]

        def offer_place(at: Element, heap: Tensor) -> list[Tensor]:
            return [offered(at.to(I64), heap)]

        def take_root(n: Element, heap: Tensor, order: Tensor) -> list[Tensor]:
            order = order.with_element([i, count - 1 - n, j], heap[1])
            return [offered(b.element(size, I64), heap), order]

        heap = b.generate([2 * count + 2], lambda n: where(n[0] <= count, n[0].like(-1), size))
        (heap,) = repeat(b, size, [heap], offer_place)
        return repeat(b, count, [heap, order], take_root)[1:]

    def select_in_rows(i: Element, order: Tensor) -> list[Tensor]:
        return repeat(b, inner, [order], partial(select_in_row, i))

    order = Tensor.empty(b, [outer, count, inner], I64)
    order = order if order.is_empty else repeat(b, outer, [order], select_in_rows)[0]
    return order.reshape(replaced(x.shape, axis, count))


def _with_values(b: Linalg, x: Tensor, axis: int, order: Tensor) -> tuple[Tensor, Tensor]:
    return b.map(lambda at: x[replaced(b.positions(x.rank), axis, at)], order), order


@lowers("sort")
def sort(b: Linalg, x: Tensor, dim: int, descending: bool) -> tuple[Tensor, Tensor]:
    if not x.rank:
        return x, b.full([], 0, I64)
    return _with_values(b, x, x.axis(dim), sorting_order(b, x, x.axis(dim), descending))


@lowers("topk")
def topk(b: Linalg, x: Tensor, k: Size, dim: int, largest: bool, *_: object) -> tuple[Tensor, ...]:
    if not x.rank:
        return sort(b, x, dim, largest)
    axis = x.axis(dim)
    b.require(both(less(-1, k), less(k - 1, x.shape[axis])), "k must fit its axis")
    return _with_values(b, x, axis, top_places(b, x, axis, largest, bounded(k, 0)))
