"""The loops that rules build: over elements inside a linalg op, and over whole tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.ir import Block, SSAValue

from ....dialects.dtypes import I64
from ...sizes import MAX_SIZE, Size, Symbol, high, less
from .elements import Element, where
from .emitter import Emitter
from .structured import Linalg
from .types import INDEX, INDEX_TYPE, scalar_type
from .values import Position, Tensor


def fold(
    b: Emitter,
    start: Position,
    end: Position,
    initial: Sequence[Element],
    body: Callable[[Element, list[Element]], Sequence[Element]],
) -> list[Element]:
    """An `scf.for` in the body of a linalg op. `body` takes the position and the values so far."""
    types = [scalar_type(x.dtype) for x in initial]
    bounds = [Element.of(b, bound, INDEX) for bound in (start, end, 1)]
    operands = [x.ssa for x in (*bounds, *initial)]
    block = Block(arg_types=[INDEX_TYPE, *types])
    with b.on_elements(block):
        values = [Element(b, x.dtype, ssa) for x, ssa in zip(initial, block.args[1:])]
        b.emit("scf.yield", [x.ssa for x in body(Element(b, INDEX, block.args[0]), values)])
    results = b.emit("scf.for", operands, types, blocks=[block])
    return [Element(b, x.dtype, ssa) for x, ssa in zip(initial, results)]


def repeat(
    b: Linalg,
    trips: Position,
    initial: Sequence[Tensor | Element],
    body: Callable[..., Sequence[Tensor | Element]],
) -> list[Any]:
    """An `scf.for` outside linalg ops, on values that keep their shapes.

    `body` takes the position and each value. A compiler can update such a tensor in place.
    """

    def like_initial(values: Sequence[SSAValue]) -> list[Tensor | Element]:
        return [
            Tensor(b, x.dtype, x.shape, ssa) if isinstance(x, Tensor) else Element(b, x.dtype, ssa)
            for x, ssa in zip(initial, values)
        ]

    operands = [x.ssa for x in (*map(b.element, (0, trips, 1)), *initial)]
    types = [x.ssa.type for x in initial]
    block = Block(arg_types=[INDEX_TYPE, *types])
    with b.inside(block):
        following = body(Element(b, INDEX, block.args[0]), *like_initial(block.args[1:]))
        b.emit("scf.yield", [x.ssa for x in following])
    return like_initial(b.emit("scf.for", operands, types, blocks=[block]))


def as_size(position: Element) -> Size:
    """A position that was worked out outside linalg ops, and is not negative."""
    return Symbol("", position.to(INDEX).ssa, low=0, high=MAX_SIZE)


def bit_length(number: Element) -> Element:
    return 64 - number.to(I64).op("math.ctlz")


def search(
    b: Linalg, start: Position, end: Position, holds: Callable[[Element], Element]
) -> Element:
    """The first position from which on `holds` is true, or else `end`: a binary search."""
    first, last = b.element(start), b.element(end)

    def halve(_: Element, bounds: list[Element]) -> list[Element]:
        middle = ((bounds[0] + bounds[1]) >> 1).min(last - 1)
        is_past = holds(middle)
        return [where(is_past, bounds[0], middle + 1), where(is_past, middle, bounds[1])]

    return fold(b, 0, bit_length(last - first), [first, last], halve)[0]


def doubling(b: Linalg, limit: Size, x: Tensor, step: Callable[[Size, Tensor], Tensor]) -> Tensor:
    """Apply `step`, one op that keeps the shape, for each width 1, 2, 4, ... below `limit`."""
    if high(limit) <= 2 or x.is_empty:
        return step(1, x) if high(limit) == 2 and not x.is_empty else x
    types = [INDEX_TYPE, x.ssa.type]
    before, after = Block(arg_types=types), Block(arg_types=types)
    b.index(limit)  # Worked out once, before the loop.
    with b.inside(before):
        width = Symbol("", before.args[0], low=1, high=2 * MAX_SIZE)
        b.emit("scf.condition", [b.condition(less(width, limit)), *before.args])
    with b.inside(after):
        width = Symbol("", after.args[0], low=1, high=MAX_SIZE)
        stepped = step(width, Tensor(b, x.dtype, x.shape, after.args[1]))
        b.emit("scf.yield", [b.index(width * 2), stepped.ssa])
    results = b.emit(
        "scf.while", [b.index(1), b.across_regions(x, x.shape)], types, blocks=[before, after]
    )
    return Tensor(b, x.dtype, x.shape, results[1])
