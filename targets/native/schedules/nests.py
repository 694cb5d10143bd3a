"""A kernel on flat buffers, with its loops split and merged until strides are plain."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ....lowering.loops.program.expressions import Expr, is_leaf, loop, parts, rebuilt
from ....lowering.loops.program.indices import (
    ZERO,
    around,
    cancelled,
    quotient,
    stride_along,
    unknowns,
)
from ....lowering.loops.program.values import reduction, tensors_in


class Parameter(NamedTuple):
    """The identity of a kernel's buffer."""

    number: int
    is_constant: bool
    has_small_pairs: bool = False
    """Whether it is constant bytes, of which each two add up to no more than `LARGEST_PAIR`."""


def is_weights(node: Expr) -> bool:
    """Whether it loads from constants, and from nothing else."""
    sources = tensors_in(node)
    return bool(sources) and all(
        isinstance(x.attr, Parameter) and x.attr.is_constant for x in sources
    )


def extent(loop: Expr) -> Expr:
    return loop.like(1) if loop is ZERO else loop.args[0]


@dataclass(frozen=True)
class Nest:
    """`target[index] = value`, for all `loops` in any order."""

    target: Expr
    index: Expr
    loops: tuple[Expr, ...]
    value: Expr

    def reductions(self) -> list[Expr]:
        return [x for x in parts(self.value) if x.op == "reduce"]

    def unconditional_reductions(self) -> list[Expr]:
        """Those that are computed once for each element."""
        holders = [x for x in parts(self.value) if x.op in ("reduce", "fold", "if", "check")]
        nested = set(parts(*(arg for x in holders for arg in x.args)))
        return [x for x in holders if x.op == "reduce" and x not in nested]

    def indices(self) -> Iterator[Expr]:
        """Each outermost polynomial, and each loop that is used outside one."""
        yield self.index
        for node in parts(self.index, self.value):
            if node.op != "polynomial":
                args = node.args[:2] if node.op == "reduce" else node.args
                yield from (x for x in args if x.op in ("polynomial", "loop"))

    def with_loops(self, values: Mapping[Expr, Expr], loops: Mapping[Expr, Sequence[Expr]]) -> Nest:
        """Old loops have `values` where they are used, and `loops` take their place in the nest."""
        done = dict(values)

        def renewed(old: Sequence[Expr]) -> list[Expr]:
            return [new for x in old for new in loops.get(x, [x]) if new is not ZERO]

        def apply(node: Expr) -> Expr:
            if node not in done:
                if node.op == "reduce":
                    initial, term = map(apply, node.args[:2])
                    done[node] = reduction(node.attr, initial, term, renewed(node.args[2:]))
                else:
                    done[node] = node if is_leaf(node) else rebuilt(node, [*map(apply, node.args)])
            return done[node]

        return Nest(self.target, apply(self.index), tuple(renewed(self.loops)), apply(self.value))

    def rewritten(self, apply: Callable[[Expr], Expr]) -> Nest:
        return Nest(self.target, apply(self.index), self.loops, apply(self.value))


def normalized(nest: Nest) -> Nest:
    nest = nest.rewritten(_cancelling())
    while (split := _split(nest)) is not None:
        nest = split.rewritten(_cancelling())
    return merged(nest)


def _cancelling() -> Callable[[Expr], Expr]:
    done: dict[Expr, Expr] = {}

    def apply(node: Expr) -> Expr:
        if node not in done and node.op not in ("loop", "tensor"):
            done[node] = cancelled(rebuilt(node, [*map(apply, node.args)]))
        return done.get(node, node)

    return apply


def _plain_loops(nest: Nest) -> list[Sequence[Expr]]:
    """Each group of loops that may be rearranged: no other loop's extent depends on them."""
    extents = [x.args[0] for x in parts(nest.value) if x.op == "loop"]
    groups = [nest.loops, *(x.args[2:] for x in nest.reductions())]
    return [group for group in groups if all(x.free.isdisjoint(group) for x in extents)]


def _split(nest: Nest) -> Nest | None:
    """A loop that is divided becomes one loop for the quotient and one for the remainder."""
    loops = [x for group in _plain_loops(nest) for x in group]
    for node in parts(nest.index, nest.value):
        if node.op in ("arith.divui", "arith.remui"):
            number, divisor = node.args
            for whole in (x for x in unknowns(number) if x in loops):
                stride = stride_along(number, whole)
                base = stride and quotient(divisor, stride)
                count = base and quotient(extent(whole), base)
                if (
                    base
                    and count
                    and min(base.low, count.low) >= 0
                    and 1 not in (base.known, count.known)
                ):
                    outer, inner = loop(count), loop(base)
                    return nest.with_loops({whole: outer * base + inner}, {whole: [outer, inner]})
    return None


def merged(nest: Nest) -> Nest:
    """Two loops in a row become one, if every index runs through them at one stride."""
    indices = set(nest.indices())
    for outer, inner in (pair for group in _plain_loops(nest) for pair in pairwise(group)):
        if all(is_one_run(index, outer, inner) for index in indices):
            both = loop(extent(outer) * extent(inner))
            return merged(nest.with_loops({outer: ZERO, inner: both}, {outer: [], inner: [both]}))
    return nest


def is_one_run(index: Expr, outer: Expr, inner: Expr) -> bool:
    """Other indices that are nested in this one do not count."""
    slow, fast = around(index, outer)[0], around(index, inner)[0]
    return slow is fast * extent(inner) and slow.free.isdisjoint((outer, inner))
