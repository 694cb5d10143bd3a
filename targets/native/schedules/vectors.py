"""Vectorization: an expression for several trips of a loop at once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ....lowering.linalg.builder.types import INDEX
from ....lowering.loops.program.expressions import (
    Expr,
    broadcast,
    constant,
    interned,
    load,
    make,
    parts,
    substitution,
)
from ....lowering.loops.program.indices import (
    ONE,
    ZERO,
    around,
    quotient,
    stride_along,
    terms,
    unknowns,
)
from ....lowering.loops.program.values import branch
from ....lowering.loops.writing.emitter import Emitter
from ..machine import Machine


def lanes_for(value: Expr, machine: Machine) -> int:
    """As many as a register holds of the widest type."""
    sizes = (x.dtype.itemsize for x in parts(value) if x.dtype is not INDEX and x.op != "tensor")
    return machine.vector_bits // 8 // min(max(sizes, default=4), 4)


def can_vectorize(value: Expr, loop: Expr) -> bool:
    """All lanes must take the same way through it."""
    for node in parts(value):
        if loop in node.free and node is not loop:
            control = {"if": 0, "check": 1, "loop": 0}.get(node.op)
            if node.op == "fold" or (control is not None and loop in node.args[control].free):
                return False
    return True


def vector_starts(first: Expr, vectors: int, lanes: int, size: Expr) -> list[Expr]:
    """A vector that would pass the end is moved back, so some elements are computed twice."""
    starts = [first + vector * lanes for vector in range(vectors)]
    is_exact = quotient(size, constant(vectors * lanes)) is not None
    return starts if is_exact else [start.min(size - lanes) for start in starts]


def shuffled(first: Expr, second: Expr, picks: Sequence[int]) -> Expr:
    return make("vector.shuffle", first.dtype, first, second, attr=tuple(picks), lanes=len(picks))


def lane_of(vector: Expr, lane: int) -> Expr:
    return make("vector.extract", vector.dtype, vector, attr=(lane,), lanes=0)


def across_lanes(combiner: str, vector: Expr) -> Expr:
    """The lanes must be a power of two."""
    while (half := vector.lanes // 2) > 0:
        low, high = (shuffled(vector, vector, range(n, n + half)) for n in (0, half))
        vector = low.apply(combiner, high)
    return lane_of(vector, 0)


def exchanged(first: Expr, second: Expr, bit: int) -> tuple[Expr, Expr]:
    """One step of a transposition: `first` gives its lanes with that bit for `second`'s without."""
    lanes = range(count := first.lanes)
    low = [n - bit + count if n & bit else n for n in lanes]
    return shuffled(first, second, low), shuffled(first, second, [n + bit for n in low])


def transposed(rows: Sequence[Expr]) -> list[Expr]:
    """Of as many vectors as each has lanes."""
    rows, bit = list(rows), 1
    while bit < len(rows):
        for n in (n for n in range(len(rows)) if not n & bit):
            rows[n], rows[n + bit] = exchanged(rows[n], rows[n + bit], bit)
        bit *= 2
    return rows


class Lanes:
    """Each of the loops in `starts` advances by one from lane to lane."""

    def __init__(self, starts: Mapping[Expr, Expr], count: int) -> None:
        self._starts, self.count = starts, count
        self._first = substitution(starts)
        self.known: dict[Expr, Expr] = {}

    def __call__(self, node: Expr) -> Expr:
        if node not in self.known:
            is_uniform = node.free.isdisjoint(self._starts)
            self.known[node] = broadcast(node, self.count) if is_uniform else self._varying(node)
        return self.known[node]

    def stride(self, index: Expr) -> int | None:
        strides = [stride_along(index, loop) for loop in self._starts]
        return (
            sum(x.known for x in strides if x)
            if all(x and x.known is not None for x in strides)
            else None
        )

    def _each(self, node: Expr) -> list[Expr]:
        places = ({x: start + n for x, start in self._starts.items()} for n in range(self.count))
        return [substitution(place)(node) for place in places]

    def _of_elements(self, elements: Sequence[Expr]) -> Expr:
        return make("vector.from_elements", elements[0].dtype, *elements, lanes=self.count)

    def _varying(self, node: Expr) -> Expr:
        op, args = node.op, node.args
        if op == "load":
            return self._load(node)
        if op == "loop":
            return self._of_elements([*map(constant, range(self.count))]) + self._starts[node]
        if op == "polynomial":
            total = self(ZERO)
            for factors, coefficient in terms(node).items():
                term = self(constant(coefficient))
                for factor in factors:
                    term *= self(factor)
                total += term
            return total
        scalars = {"if": (0,), "check": (1,), "reduce": range(2, len(args))}.get(op, ())
        operands = tuple(x if place in scalars else self(x) for place, x in enumerate(args))
        return interned(op, node.dtype, self.count, operands, node.attr)

    def _load(self, node: Expr) -> Expr:
        (source, index), count = node.args, self.count
        stride, start = self.stride(index), self._first(index)
        if stride == 1:
            return load(source, [start], count)
        if stride == -1:
            backward = load(source, [start - (count - 1)], count)
            return shuffled(backward, backward, range(count)[::-1])
        if stride == 2:  # The second vector ends at the last element that is wanted.
            low, high = (load(source, [start + n], count) for n in (0, count - 1))
            return shuffled(low, high, [2 * n + (2 * n >= count) for n in range(count)])
        gathered = self._of_elements(self._each(node))
        for limited in (x for x in unknowns(index) if x.op == "arith.minsi"):
            loop, limit = sorted(limited.args, key=lambda x: x not in self._starts)
            factor, rest = around(index, limited)
            if (
                loop in self._starts
                and factor is ONE
                and (limit.free | rest.free).isdisjoint(self._starts)
            ):
                # As for an axis that may be broadcast, and seldom is.
                is_within = (self._starts[loop] + (count - 1)).compare("sle", limit)
                return branch(is_within, load(source, [rest + self._starts[loop]], count), gathered)
        return gathered

    def store(self, b: Emitter, value: Expr, target: Expr, index: Expr) -> None:
        if self.stride(index) == 1:
            b.store(self(value), target, [self._first(index)])
            return
        for lane, place in enumerate(self._each(index)):
            b.store(lane_of(self(value), lane), target, [place])


class _TwinLanes(Lanes):
    """Two vectors as one. Their instructions then alternate, and neither waits for its last."""

    def __init__(self, column: Expr, first: Expr, second: Expr, count: int) -> None:
        super().__init__({column: first}, 2 * count)
        self._halves = [Lanes({column: start}, count) for start in (first, second)]

    def _varying(self, node: Expr) -> Expr:
        if node.op in ("load", "loop"):
            return shuffled(self._halves[0](node), self._halves[1](node), range(self.count))
        return super()._varying(node)

    def store(self, b: Emitter, value: Expr, target: Expr, index: Expr) -> None:
        for half, start in zip(self._halves, (0, self.count // 2)):
            half.known[value] = shuffled(self(value), self(value), range(start, start + half.count))
            half.store(b, value, target, index)


def in_twos(column: Expr, starts: Sequence[Expr], lanes: int) -> list[Lanes]:
    """The vectors at `starts`, joined two by two."""
    if len(starts) < 2 or lanes & lanes - 1:
        return [Lanes({column: start}, lanes) for start in starts]
    first, second, *rest = starts
    is_one_run = second is first + lanes
    both = (
        Lanes({column: first}, 2 * lanes)
        if is_one_run
        else _TwinLanes(column, first, second, lanes)
    )
    return [both, *in_twos(column, rest, lanes)]
