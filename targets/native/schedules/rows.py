"""Vectors along the axis that is reduced: norms, softmax's totals and dot products."""

from __future__ import annotations

from functools import reduce

from ....lowering.loops.program.expressions import Expr, loop, rewriting, substituted
from ....lowering.loops.program.indices import ceil_div
from ..machine import Machine
from .building import KernelBuilder
from .costs import operations, work
from .nests import Nest, extent
from .sums import totals, with_rest
from .vectors import Lanes, across_lanes, exchanged, vector_starts

_MOST_VECTORS, _SHORT_TERM = 4, 12


def along_rows(b: KernelBuilder, nest: Nest, node: Expr, along: Expr, lanes: int) -> None:
    total = _row_total(node, along, lanes, _vectors(node, along, lanes, nest), b.machine)
    value = rewriting(lambda x: total if x is node else None)(nest.value)
    with b.parallel_nest(nest.loops, work(nest.value) // (lanes // 2 or 1) + 4):
        b.store(value, nest.target, [nest.index])


def _vectors(node: Expr, along: Expr, lanes: int, nest: Nest) -> int:
    """How many totals go side by side. An open row may be short, unless it is the whole tensor."""
    size = extent(along).known
    if operations(node.args[1]) > _SHORT_TERM or (size is None and nest.loops):
        return 1
    return max(n for n in range(1, _MOST_VECTORS + 1) if (size or 0) // lanes % n == 0)


def _row_total(node: Expr, along: Expr, lanes: int, count: int, machine: Machine) -> Expr:
    """Whole vectors first, then the sum of their lanes, and then what is left, one by one."""
    combiner, (initial, term, *loops), size = node.attr, node.args, extent(along)
    outer = [x for x in loops if x is not along]
    step = loop(size // (count * lanes))
    terms = [Lanes({along: (step * count + n) * lanes}, lanes)(term) for n in range(count)]
    vector = reduce(
        lambda x, y: x.apply(combiner, y), totals(combiner, terms, [*outer, step], machine)
    )
    most = initial.apply(combiner, across_lanes(combiner, vector))
    left = loop(size % (count * lanes))
    rest = substituted(term, {along: size // (count * lanes) * (count * lanes) + left})
    return with_rest(combiner, most, rest, [*outer, left], machine)


def dot_products(
    b: KernelBuilder, nest: Nest, node: Expr, along: Expr, column: Expr, lanes: int
) -> None:
    """As many rows at once as a vector has lanes. Their totals are then one vector for the tail."""
    combiner, (initial, term, *loops), size = node.attr, node.args, extent(along)
    outer = [x for x in loops if x is not along]
    block, step, left = (
        loop(ceil_div(extent(column), lanes)),
        loop(size // lanes),
        loop(size % lanes),
    )
    (start,) = vector_starts(block * lanes, 1, lanes, extent(column))
    one = Lanes({along: step * lanes}, lanes)(term)
    terms = [substituted(one, {column: start + n}) for n in range(lanes)]
    results = Lanes({column: start}, lanes)
    total = _lane_totals(combiner, totals(combiner, terms, [*outer, step], b.machine))
    rest = results(substituted(term, {along: size // lanes * lanes + left}))
    most = results(initial).apply(combiner, total)
    total = with_rest(combiner, most, rest, [*outer, left], b.machine)
    results.known[node] = total
    with b.parallel_nest([*(x for x in nest.loops if x is not column), block], work(nest.value)):
        results.store(b, nest.value, nest.target, nest.index)


def _lane_totals(combiner: str, vectors: list[Expr]) -> Expr:
    """Lane `n` of the result combines all the lanes of vector `n`."""
    bit = 1
    while len(vectors) > 1:
        pairs = (exchanged(*pair, bit) for pair in zip(vectors[::2], vectors[1::2]))
        vectors, bit = [low.apply(combiner, high) for low, high in pairs], bit * 2
    return vectors[0]
