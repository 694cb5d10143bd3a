"""Algorithms in which each element is found on its own, though they take more steps in all.

IREE runs a loop over tensors on its host, with a dispatch and a copy for each trip.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, NoReturn

from .....dialects.diagnostics import Unsupported
from .....lowering.linalg.builder import Element, Linalg, Tensor, where
from .....lowering.linalg.builder.loops import doubling, fold, search
from .....lowering.linalg.builder.structured import COMBINERS
from .....lowering.linalg.builder.values import replaced
from .....lowering.linalg.rules.running_totals import Combiner
from .....lowering.linalg.rules.scatters import Update
from .....lowering.linalg.rules.sorting import sorting_order
from .....lowering.sizes import Size, high

_MOST_UNSORTED = 32
"""With so few updates, going through them all for each element is quicker than sorting them."""


def scan(b: Linalg, x: Tensor, axis: int, combine: Combiner) -> Tensor:
    """Each step adds to an element the total that ends `width` places before it."""

    def step(width: Size, totals: Tensor) -> Tensor:
        def extended(own: Element) -> Element:
            i = b.positions(x.rank)
            earlier = totals[replaced(i, axis, (i[axis] - width).max(0))]
            return where(i[axis] >= width, combine(earlier, own), own)

        return b.map(extended, totals)

    return doubling(b, x.shape[axis], x, step) if x.rank else x


def places_of_ones(b: Linalg, marks: Tensor, total: Size) -> Tensor:
    """The n-th one is where the count so far first exceeds n."""
    counts = scan(b, marks, 0, operator.add)
    return b.generate([total], lambda i: search(b, 0, marks.numel, lambda at: counts[at] > i[0]))


def top_places(b: Linalg, x: Tensor, axis: int, descending: bool, count: Size) -> Tensor:
    return sorting_order(b, x, axis, descending).slice(axis, 0, count)


def updated_rows(b: Linalg, x: Tensor, targets: Tensor, updates: Tensor, how: Update) -> Tensor:
    """Each element goes through the updates that aim at its row, in their order."""
    count = targets.numel

    def updated(old: Element, n: Element) -> Element:
        new = updates[n, b.position(1)]
        return new if how is None else COMBINERS[how](old, new)

    if high(count) <= _MOST_UNSORTED:

        def if_aimed_here(n: Element, values: list[Element]) -> list[Element]:
            return [where(targets[n].eq(b.position(0)), updated(values[0], n), values[0])]

        return b.map(lambda v: fold(b, 0, count, [v], if_aimed_here)[0], x)
    order = sorting_order(b, targets, 0, descending=False)
    starts = b.generate(
        [x.shape[0] + 1], lambda i: search(b, 0, count, lambda n: targets[order[n]] >= i[0])
    )

    def with_own_updates(v: Element) -> Element:
        first, end = starts[b.position(0)], starts[b.position(0) + 1]
        return fold(b, first, end, [v], lambda n, values: [updated(values[0], order[n])])[0]

    return b.map(with_own_updates, x)


def spectrum(b: Linalg, x: Tensor) -> Tensor:
    """By its definition, with each factor looked up in a table of one turn."""
    length = x.shape[2]

    def table(function: str) -> Tensor:
        return b.generate([length], lambda i: (i[0].to(x.dtype) / length * -math.tau).op(function))

    cosines, sines = table("math.cos"), table("math.sin")

    def add(values: list[Element]) -> Element:
        real, imaginary, total = values
        turn = b.position(2) * b.position(3) % length
        cos, sin = cosines[turn], sines[turn]
        is_real = b.position(1).eq(0)
        return total + where(is_real, real * cos - imaginary * sin, real * sin + imaginary * cos)

    inputs = [(x.slice(1, part, 1), (0, None, 3)) for part in range(2)]
    return b.accumulate(inputs, b.full(x.shape, 0, x.dtype), (0, 1, 2), add)


def float_remainder(b: Linalg, x: Element, y: Element) -> Element:
    return x % y


def next_seed(b: Linalg) -> NoReturn:
    raise Unsupported("draws random numbers, which IREE has no state for: try plain=true")


_REPLACING = (scan, places_of_ones, top_places, updated_rows, spectrum, float_remainder, next_seed)
ALGORITHMS: dict[str, Callable[..., Any]] = {function.__name__: function for function in _REPLACING}
