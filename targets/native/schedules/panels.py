"""A product's factors as vectors. The right one is cut into panels, as wide as the tile."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

from ....lowering.loops.program.expressions import (
    Expr,
    load,
    loop,
    make,
    parts,
    rewriting,
    substituted,
    substitution,
)
from ....lowering.loops.program.indices import (
    ONE,
    ZERO,
    ceil_div,
    flattened,
    product,
    stride_along,
    strides_of,
)
from ....lowering.loops.program.values import reduction
from ..machine import Machine
from .building import KernelBuilder, Packing
from .integers import added_in_groups
from .nests import Nest, extent, merged
from .products import Product
from .sums import step_of, unrolled
from .vectors import Lanes, can_vectorize, in_twos, shuffled, transposed, vector_starts

_CLOSE = 4
"""In panel widths. Rows that are further apart crowd a few sets of the cache."""


def position_in(loops: Sequence[Expr]) -> Expr:
    return flattened(loops, strides_of([*map(extent, loops)]))


class Panels:
    """Constant weights are packed, so that the sum reads them from first to last.

    Narrow integers go in groups along the sum, which one instruction multiplies and adds.
    """

    def __init__(self, b: KernelBuilder, nest: Nest, found: Product, vectors: int) -> None:
        self._column, self.lanes = found.column, found.lanes
        self.width, columns = vectors * self.lanes, extent(found.column)
        self.panel = loop(ceil_div(columns, self.width))
        self._starts = vector_starts(self.panel * self.width, vectors, self.lanes, columns)
        left, right, depth = found.left, found.right, found.depth_in_memory_order()
        self._group = group = found.group_size()
        self._place, self._member = loop(self.width * self._group), loop(self._group)
        if group > 1:
            *depth, last = depth
            depth.append(fewer := loop(extent(last) // group))
            left = substituted(left, {last: fewer * group + self._member})
            right = substituted(right, {last: fewer * group + self._place % group})
        if found.is_packed:
            batch = [x for x in nest.loops if x is not found.column]
            right = rewriting(lambda x: self._packed(b, x, batch, depth))(right)
        self._combiner, self._has_small_pairs = found.node.attr, found.has_small_pairs()
        self._sum(left, right, depth)

    def stage(self, b: KernelBuilder, staged: Expr) -> None:
        """Works out one panel of the right factor."""
        if self._lies_along_the_sum():
            self._stage_transposed(b, staged)
            return
        is_packed_in_pairs = extent(self.depth[-1]).known == 2
        loops, trips = unrolled(self.depth, 2 if is_packed_in_pairs else 1)
        start, vectors = position_in(self.depth) * self.width, self.rights()
        with b.loops(*loops):
            for placed in map(substitution, trips):
                for number, vector in enumerate(vectors):
                    b.store(placed(vector), staged, [placed(start) + number * self.lanes])

    def _lies_along_the_sum(self) -> bool:
        """As the keys do in attention."""
        last, lanes = self.depth[-1], self.lanes
        loads = [x for x in parts(self._right) if x.op == "load" and {last, self._column} <= x.free]
        is_along = bool(loads) and all(stride_along(x.args[1], last) is ONE for x in loads)
        fits = (extent(last).known or 1) % lanes == 0 and lanes.bit_count() == 1
        return is_along and fits and can_vectorize(self._right, last)

    def _stage_transposed(self, b: KernelBuilder, staged: Expr) -> None:
        (*outer, last), lanes = self.depth, self.lanes
        block, number = loop(extent(last) // lanes), loop(len(self._starts))
        column = (self.panel * self.width + number * lanes).min(extent(self._column) - lanes)
        row = Lanes({last: block * lanes}, lanes)(self._right)
        rows = [substituted(row, {self._column: column + n}) for n in range(lanes)]
        start = substituted(position_in(self.depth), {last: block * lanes}) * self.width
        with b.loops(number, *outer, block):
            for n, vector in enumerate(transposed(rows)):
                b.store(vector, staged, [start + n * self.width + number * lanes])

    def reading(self, staged: Expr) -> Panels:
        """The same product, with the right factor taken from a panel that has been worked out."""
        other = copy(self)
        right = load(staged, [position_in([*self.depth, self._place])])
        other._sum(self._left, right, self.depth)
        return other

    def _sum(self, left: Expr, right: Expr, depth: Sequence[Expr]) -> None:
        """In as few loops as it can have."""
        if any(x is not ZERO for x in depth):
            node = reduction(self._combiner, left.like(0), left * right, depth)
            node = merged(Nest(ZERO, ZERO, (), node)).value
            (left, right), depth = node.args[1].args, node.args[2:]
        self._left, self._right = left, right
        self.depth: Sequence[Expr] = [x for x in depth if x is not ZERO]
        self.steps = product(map(extent, self.depth))

    def _packed(
        self, b: KernelBuilder, node: Expr, batch: Sequence[Expr], depth: Sequence[Expr]
    ) -> Expr | None:
        if node.op != "load" or self._column not in node.free:
            return None
        (source, index), place, lanes = node.args, self._place // self._group, self.lanes
        start = (self.panel * self.width + place // lanes * lanes).min(extent(self._column) - lanes)
        outer, inner = ([x for x in group if x in node.free] for group in (batch, depth))
        order = tuple(x for x in (*outer, self.panel, *inner, self._place) if x is not ZERO)
        packing = Packing(source, substituted(index, {self._column: start + place % lanes}), order)
        return load(b.packed(packing), [position_in(order)])

    def columns(self) -> list[Lanes]:
        """The vectors of one row of the tile, for its tail."""
        return in_twos(self._column, self._starts, self.lanes)

    def lefts(self) -> list[Expr]:
        if self._group == 1:
            return [Lanes({self._column: x}, self.lanes)(self._left) for x in self._starts]
        group = Lanes({self._member: ZERO}, self._group)(self._left.args[0])
        repeated = shuffled(group, group, [*range(self._group)] * self.lanes)
        return [make(self._left.op, self._left.dtype, repeated)] * len(self._starts)

    def rights(self) -> list[Expr]:
        count = self.lanes * self._group
        return [
            Lanes({self._column: start, self._place: ZERO + number * count}, count)(self._right)
            for number, start in enumerate(self._starts)
        ]

    def added(self, machine: Machine, total: Expr, term: Expr) -> Expr:
        """`term` is the product of a left and a right vector."""
        if self._group == 1:
            return step_of(self._combiner, machine)(total, term)
        return added_in_groups(machine, total, term, self._has_small_pairs)

    @property
    def is_ready(self) -> bool:
        """Whether the right factor is only loaded, and from rows that lie close together."""
        if self._group > 1 or not self.depth:
            return True
        stride = (
            stride_along(self._right.args[-1], self.depth[-1]) if self._right.op == "load" else None
        )
        is_close = stride is not None and (
            stride.high <= _CLOSE * self.width or self.steps.high < 32
        )
        return is_close and all(x.op == "load" for x in self.rights())

    def upcoming(self, tile: Expr, tiles: Expr, step: Expr) -> Expr | None:
        """While a panel is in use, each of the `tiles` fetches its share of the next."""
        loads = (x for x in parts(self._right) if x.op == "load" and self._place in x.free)
        if (node := max(loads, key=lambda x: len(x.free), default=None)) is None:
            return None
        (source, index), own = node.args, [x for x in self.depth if x in node.free]
        start = substituted(index, dict.fromkeys([*own, self._place], ZERO))
        size = product(map(extent, [*own, self._place]))
        share = ceil_div(ceil_div(size, self.steps), tiles)
        return load(source, [start + size + (tile * self.steps + step) * share])
