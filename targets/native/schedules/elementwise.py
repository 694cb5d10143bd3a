"""Vectors along one of the result's axes. It also serves pools, and sums down columns."""

from __future__ import annotations

from ....lowering.loops.program.expressions import Expr, loop
from ....lowering.loops.program.indices import ceil_div
from .building import KernelBuilder
from .costs import work
from .nests import Nest, extent
from .sums import totals
from .vectors import Lanes, vector_starts

_MOST_VECTORS = 4


def scalar(b: KernelBuilder, nest: Nest) -> None:
    with b.parallel_nest(nest.loops, work(nest.value)):
        b.store(nest.value, nest.target, [nest.index])


def too_short(b: KernelBuilder, nest: Nest) -> None:
    """For an axis that turns out to be shorter than a vector."""
    with b.loops(*nest.loops, never_empty=True):
        b.store(nest.value, nest.target, [nest.index])


def elementwise(b: KernelBuilder, nest: Nest, column: Expr, lanes: int) -> None:
    size = extent(column)
    reductions = [x for x in nest.unconditional_reductions() if column in x.free]
    # Totals that do not wait for each other keep the adders busy.
    fitting = (n for n in range(2, _MOST_VECTORS + 1) if (size.known or 1) % (n * lanes) == 0)
    count = max(fitting, default=1) if reductions else 1

    def in_vectors() -> None:
        step = loop(ceil_div(size, count * lanes))
        starts = vector_starts(step * (count * lanes), count, lanes, size)
        vectors = [Lanes({column: start}, lanes) for start in starts]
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
