"""Vectors along one of the result's axes. It also serves pools, and sums down columns."""

from __future__ import annotations

from ....lowering.loops.program.expressions import Expr, constant, loop
from ....lowering.loops.program.indices import ceil_div, product
from .blocks import Block
from .building import KernelBuilder
from .costs import operations, usual, work
from .nests import Nest, extent
from .sums import totals, with_totals
from .vectors import Lanes, in_twos, vector_starts

_MOST_VECTORS, _CYCLES_A_STORE, _LONG_SUM, _LONG_CHAIN = 4, 4, 16, 14


def scalar(b: KernelBuilder, nest: Nest) -> None:
    with b.parallel_nest(nest.loops, work(nest.value)):
        b.store(with_totals(nest.value, b.machine), nest.target, [nest.index])


def too_short(b: KernelBuilder, nest: Nest) -> None:
    """For an axis that turns out to be shorter than a vector."""
    with b.loops(*nest.loops, never_empty=True):
        b.store(with_totals(nest.value, b.machine), nest.target, [nest.index])


def elementwise(b: KernelBuilder, nest: Nest, column: Expr, lanes: int) -> None:
    size = extent(column)
    reductions = [x for x in nest.unconditional_reductions() if column in x.free]
    # Totals that do not wait for each other keep the adders busy.
    fitting = (n for n in range(2, _MOST_VECTORS + 1) if (size.known or 1) % (n * lanes) == 0)
    count = max(fitting, default=1) if reductions else 1
    is_long = any(product(map(extent, x.args[2:])).high >= _LONG_SUM for x in reductions)
    if is_long and usual(size) >= 2 * _MOST_VECTORS * lanes:
        count = _MOST_VECTORS
    elif operations(nest.value) >= _LONG_CHAIN and usual(size) >= 2 * lanes:
        count = max(count, 2)

    def in_vectors() -> None:
        step = loop(ceil_div(size, count * lanes))
        starts = vector_starts(step * (count * lanes), count, lanes, size)
        vectors = in_twos(column, starts, lanes)
        for node in reductions:
            initial, term, *loops = node.args
            for each, total in zip(
                vectors, totals(node.attr, [x(term) for x in vectors], loops, b.machine)
            ):
                each.known[node] = each(initial).apply(node.attr, total)
        others = [x for x in nest.loops if x is not column]
        with b.parallel_nest([*others, step], work(nest.value) * count):
            for each in vectors:
                each.store(b, nest.value, nest.target, nest.index)

    b.branch(size.compare("sge", lanes), in_vectors, lambda: too_short(b, nest))


def unrolled_blocks(b: KernelBuilder, target: Expr, block: Block, lanes: int) -> None:
    *others, column = block.loops
    step = loop(ceil_div(extent(column), lanes))
    vector = Lanes({column: vector_starts(step * lanes, 1, lanes, extent(column))[0]}, lanes)
    with b.parallel_nest([*others, step], constant(_CYCLES_A_STORE * len(block.stores))):
        for index, value in block.stores:
            vector.store(b, value, target, index)
