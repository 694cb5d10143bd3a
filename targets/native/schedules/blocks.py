"""A small block of results at a time, for a value that switches on its place in the block.

With the places written out, each switch is decided, and what the cases share is computed once.
That is how Winograd's transforms become straight code.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product as combinations

from ....lowering.loops.program.expressions import Expr, constant, loop, parts, rewriting
from ....lowering.loops.program.indices import ZERO, ceil_div
from .nests import Nest, extent

_LARGEST_BLOCK = 36


@dataclass(frozen=True)
class Block:
    loops: tuple[Expr, ...]
    """Over all blocks."""
    stores: list[tuple[Expr, Expr]]
    """Each index and value, in the order in which they must be written."""


def switched_loops(nest: Nest) -> dict[Expr, int]:
    """The loops that a switch depends on, each with its number of cases."""
    found: dict[Expr, int] = {}
    for node in parts(nest.value):
        if node.op == "arith.cmpi" and node.args[1].known is not None:
            place = node.args[0]
            if place in nest.loops and extent(place).high <= _LARGEST_BLOCK and extent(place).known:
                found[place] = extent(place).known
            elif place.op == "arith.remui" and place.args[0] in nest.loops and place.args[1].known:
                found.setdefault(place.args[0], place.args[1].known)
    is_simple = not nest.reductions() and all(x.op != "fold" for x in parts(nest.value))
    is_small = math.prod(found.values()) <= _LARGEST_BLOCK and len(found) < len(nest.loops)
    return found if is_simple and is_small and not nest.value.can_fail else {}


def in_blocks(nest: Nest, sizes: dict[Expr, int]) -> Block:
    """A place past the end writes to the last one, before that gets its own value."""
    blocks = {x: loop(ceil_div(extent(x), size)) for x, size in sizes.items()}
    stores: list[tuple[Expr, Expr]] = []
    for offsets in combinations(*(range(size)[::-1] for size in sizes.values())):
        places: dict[Expr, Expr] = {}
        for (x, size), offset in zip(sizes.items(), offsets):
            places |= {x // size: blocks[x], x % size: constant(offset)}
            place = blocks[x] * size + offset
            places[x] = place.min(extent(x) - 1) if offset else place
        placed = _deciding({key: value for key, value in places.items() if key.known is None})
        stores.append((placed(nest.index), placed(nest.value)))
    loops = (blocks.get(x, x) for x in nest.loops)
    return Block(tuple(x for x in loops if x is not ZERO), stores)


def _deciding(places: dict[Expr, Expr]) -> Callable[[Expr], Expr]:
    def rule(node: Expr) -> Expr | None:
        if node.op == "arith.select" and (condition := placed(node.args[0])).known is not None:
            return placed(node.args[1 if condition.known else 2])
        return places.get(node)

    placed = rewriting(rule)
    return placed
