"""Reductions as loops that carry several totals side by side."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product as combinations

from ....lowering.loops.program.expressions import Expr, broadcast, loop, rewriting, substitution
from ....lowering.loops.program.indices import ZERO, ceil_div, product
from ....lowering.loops.program.values import accumulated, neutral, reduction
from ..machine import Machine
from .nests import extent

_FEW_TERMS = 64
_LONGEST_RUN = 512
"""A longer sum is taken in parts, or its last terms would be lost in rounding."""


def step_of(combiner: str, machine: Machine) -> Callable[[Expr, Expr], Expr]:
    """What adds a term to a total. Only here is a product fused with a sum."""

    def step(total: Expr, term: Expr) -> Expr:
        if machine.has_fma and (combiner, term.op) == ("arith.addf", "arith.mulf"):
            return term.args[0].apply("math.fma", term.args[1], total)
        return total.apply(combiner, term)

    return step


def nothing_yet(combiner: str, term: Expr) -> Expr:
    return broadcast(neutral(combiner, term.dtype), term.lanes)


def totals(
    combiner: str, terms: Sequence[Expr], loops: Sequence[Expr], machine: Machine
) -> list[Expr]:
    initial, step = [nothing_yet(combiner, x) for x in terms], step_of(combiner, machine)
    loops = [x for x in loops if x is not ZERO]
    if combiner != "arith.addf" or product(map(extent, loops)).high <= _LONGEST_RUN:
        return accumulated(step, initial, terms, loops)
    return in_parts(step, initial, terms, loops, _LONGEST_RUN)


def in_parts(
    step: Callable[[Expr, Expr], Expr],
    initial: Sequence[Expr],
    terms: Sequence[Expr],
    loops: Sequence[Expr],
    run: int,
) -> list[Expr]:
    """Sums with a total of their own for each loop, and for each `run` of the innermost."""
    *outer, last = loops
    if (size := extent(last)).high > run:
        outer.append(block := loop(ceil_div(size, run)))
        offset = loop((size - block * run).min(run))
        terms, last = [*map(substitution({last: block * run + offset}), terms)], offset
    for each in (last, *reversed(outer)):
        terms = accumulated(step, initial, terms, [each])
    return list(terms)


def with_rest(
    combiner: str, most: Expr, term: Expr, loops: Sequence[Expr], machine: Machine
) -> Expr:
    """`most` with the terms that filled no vector. Many of those have a total of their own."""
    if product(map(extent, loops)).high <= _FEW_TERMS:
        return reduction(combiner, most, term, loops)
    return most.apply(combiner, totals(combiner, [term], loops, machine)[0])


def with_totals(value: Expr, machine: Machine) -> Expr:
    """A scalar whose long sums are taken in parts."""

    def rule(node: Expr) -> Expr | None:
        if node.op != "reduce" or node.attr != "arith.addf":
            return None
        initial, term, *loops = node.args
        is_long = any(extent(x).high > _LONGEST_RUN for x in loops)
        is_box = all(extent(x).free.isdisjoint(loops) for x in loops)
        if not (is_long and is_box):
            return None
        longest_last = sorted(loops, key=lambda x: extent(x).high > _LONGEST_RUN)
        return initial + totals(node.attr, [term], longest_last, machine)[0]

    return rewriting(rule)(value)


def unrolled(loops: Sequence[Expr], most: int) -> tuple[list[Expr], list[dict[Expr, Expr]]]:
    """Fewer trips of the innermost loops, and the places that each new trip covers."""
    loops, choices = list(loops), dict[Expr, list[Expr]]()
    while loops and (size := extent(last := loops[-1]).known):
        count = max(n for n in range(1, most + 1) if size % n == 0)
        if count == 1:
            break
        loops[-1] = fewer = loop(size // count)
        choices[last] = [fewer * count + n for n in range(count)]
        if fewer is not ZERO:
            break
        loops.pop()
        most //= count
    order = list(choices)[::-1]
    return loops, [
        dict(zip(order, each)) for each in combinations(*map(choices.__getitem__, order))
    ]
