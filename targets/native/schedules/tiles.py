"""The register tile, for matrix products and convolutions.

    for each block of rows, and each panel of columns:     shared out among threads
        for each tile of rows in the block:
            for k: totals[r][v] += left[r, k] * right[k, v]     in registers
            for each row of the tile: the tail, from `totals` to the result

A block of the left factor stays in the second-level cache while all panels pass by it.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import reduce

from ....lowering.linalg.builder.types import INDEX
from ....lowering.loops.program.expressions import (
    Expr,
    constant,
    load,
    loop,
    make,
    parts,
    substitution,
)
from ....lowering.loops.program.indices import ZERO, ceil_div, product, stride_along
from ....lowering.loops.program.values import accumulated
from .building import KernelBuilder
from .costs import usual
from .nests import Nest, extent
from .panels import Panels, position_in, with_panels
from .products import Product
from .row_tables import RowTable
from .sums import nothing_yet, step_of, unrolled

_BLOCK_TILES = range(4, 33)
_TOTALS_IN_FLIGHT = 8
_WORTH_A_TABLE, _LONG_LINE = 1024, 24
"""In multiply-adds for each row, and in rows."""


def register_tile(b: KernelBuilder, nest: Nest, found: Product) -> None:
    height, vectors = found.tile_shape(b.machine)
    panels = Panels(found, vectors)
    block_tiles = _tiles_in_a_block(b, found, height)
    with _one_loop_over_rows(b, nest, found) as (nest, found):
        _Tiling(b, nest, found, panels, height).write(block_tiles)


def _tiles_in_a_block(b: KernelBuilder, found: Product, height: int) -> int:
    """Rows that overlap, as windows do, take only their stride."""
    size = usual(product(map(extent, found.depth)))
    for node in parts(found.left) if found.rows else ():
        if node.op == "load" and (stride := stride_along(node.args[1], found.rows[-1])):
            size = (
                stride.known
                if found.column in node.free and stride.known
                else min(size, stride.known or size)
            )
    fitting = b.machine.l2_bytes // 2 // (max(abs(size), 1) * 4 * height)
    return min(max(fitting, _BLOCK_TILES[0]), _BLOCK_TILES[-1])


@contextmanager
def _one_loop_over_rows(
    b: KernelBuilder, nest: Nest, found: Product
) -> Generator[tuple[Nest, Product]]:
    table = RowTable(found.rows)
    work = usual(product(map(extent, (*found.depth, found.column))))
    is_worth_it = len(found.rows) > 1 and (
        work >= _WORTH_A_TABLE or extent(found.rows[-1]).high < _LONG_LINE
    )
    if not is_worth_it or not table.can_replace(nest):
        yield nest, replace(found, rows=found.rows[-1:])
        return
    loops = (*(x for x in nest.loops if x not in found.rows), table.row)
    nest = Nest(nest.target, table(nest.index), loops, table(nest.value))
    found = replace(found, node=table(found.node), left=table(found.left), rows=(table.row,))
    with b.scratch(INDEX, table.count * max(len(table.offsets), 1)) as buffer:
        with b.loops(*table.rows, never_empty=True):
            for number, offset in enumerate(table.offsets):
                b.store(offset, buffer, [table.count * number + position_in(table.rows)])
        b.written(buffer, table.table)
        yield nest, found


class _Tiling:
    def __init__(self, b: KernelBuilder, nest: Nest, found: Product, panels: Panels, height: int):
        self.b, self._nest, self._panels, self._height = b, nest, panels, height
        self._node, self._is_gathered = found.node, found.is_gathered
        self._is_streamed = found.is_packed and self._right_bytes(found) > b.machine.l2_bytes // 2
        self._product = with_panels(b, nest, found, panels)
        self._row = found.rows[0] if found.rows else ZERO
        self._depth = product(map(extent, found.depth))
        self._step = step_of(found.node.attr, b.machine)

    @staticmethod
    def _right_bytes(found: Product) -> float:
        loops = [x for x in found.right.free if x.op == "loop"]
        return product(map(extent, loops)).high * 4

    def write(self, most_tiles: int) -> None:
        b, height, rows, panels = self.b, self._height, extent(self._row), self._panels
        all_tiles = ceil_div(rows, height)
        tiles = ceil_div(all_tiles, ceil_div(all_tiles, most_tiles))
        block = loop(ceil_div(all_tiles, tiles))
        first = block * tiles * height
        count = (rows - first).min(tiles * height)
        batch = [x for x in self._nest.loops if x not in (self._row, self._product.column)]
        work = tiles * (self._depth + 4) * (height * panels.width // panels.lanes // 2 or 1)
        with b.shared_out([*batch, block, panels.tile], work), ExitStack() as stack:
            totals = stack.enter_context(
                b.scratch(self._node.dtype, constant(height * panels.width))
            )
            right = self._right_vectors(stack, count)
            tile = loop(ceil_div(count, height))
            with b.loops(tile, never_empty=True):
                top, left = first + tile * height, (count - tile * height).min(height)
                b.branch(
                    left.compare("sgt", self._few_rows()),
                    lambda: self._whole_tile(totals, top, right, self._upcoming(tile, tiles)),
                    lambda: self._row_by_row(totals, top, left),
                )
                self._tail(b.written(totals), top, left)

    def _few_rows(self) -> int:
        """So many are faster one by one than as a tile with rows to spare."""
        rows = extent(self._row).known
        is_whole = rows is not None and rows % self._height == 0 and self._height > 1
        if self._is_gathered or is_whole or self._depth.high < 64:
            return -(2**63)
        return max(self._height // 2 - 1, 1)

    def _right_vectors(self, stack: ExitStack, count: Expr) -> list[Expr]:
        """What takes work to get is put in scratch memory once, for all tiles of the block."""
        b, found, width = self.b, self._product, self._panels.width
        vectors = [each(found.right) for each in self._panels.vectors()]
        if all(x.op == "load" for x in vectors) or extent(self._row).high <= self._height:
            return vectors
        staged = stack.enter_context(b.scratch(found.right.dtype, self._depth * width))
        places = [position_in(found.depth) * width + n for n in range(0, width, self._panels.lanes)]

        def stage() -> None:
            loops, trips = unrolled(found.depth, 2 if extent(found.depth[-1]).known == 2 else 1)
            with b.loops(*loops):
                for placed in map(substitution, trips):
                    for vector, place in zip(vectors, places):
                        b.store(placed(vector), staged, [placed(place)])

        b.branch(count.compare("sgt", self._few_rows()), stage)
        ready = b.written(staged)
        return [load(ready, [place], self._panels.lanes) for place in places]

    def _upcoming(self, tile: Expr, tiles: Expr) -> Expr | None:
        """While a panel of large weights is in use, each tile fetches its share of the next."""
        depth, width = self._product.depth, self._panels.width
        loads = [x for x in parts(self._product.right) if x.op == "load" and x.free >= {*depth}]
        if not self._is_streamed or not loads or self._product.right.op != "load":
            return None
        source, index = loads[0].args
        start = substitution(
            {x: ZERO for x in index.free if x in depth or x is self._panels.place}
        )(index)
        share = ceil_div(constant(width), tiles)
        return load(
            source,
            [start + self._depth * width + (tile * self._depth + position_in(depth)) * share],
        )

    def _whole_tile(
        self, totals: Expr, top: Expr, right: Sequence[Expr], upcoming: Expr | None
    ) -> None:
        """Rows past the end repeat the last one."""
        last, terms = extent(self._row) - 1, list[Expr]()
        lefts = [each(self._product.left) for each in self._panels.vectors()]
        for number in range(self._height):
            row = (top + number).min(last) if number else top
            placed = substitution({self._row: row} if self._row is not ZERO else {})
            terms += [placed(x) * y for x, y in zip(lefts, right)]

        def step(total: Expr, term: Expr) -> Expr:
            total = self._step(total, term)
            if upcoming is None or term is not terms[-1]:
                return total
            return make("prefetch", total.dtype, total, upcoming, lanes=total.lanes)

        initial = [nothing_yet(self._node.attr, terms[0])] * len(terms)
        for number, total in enumerate(accumulated(step, initial, terms, self._product.depth)):
            self.b.store(total, totals, [constant(number * self._panels.lanes)])

    def _row_by_row(self, totals: Expr, top: Expr, count: Expr) -> None:
        """A row has too few totals to keep the adders busy, so each is taken in several parts."""
        found, combiner, vectors = self._product, self._node.attr, self._panels.vectors()
        loops, trips = unrolled(found.depth, max(_TOTALS_IN_FLIGHT // len(vectors), 2))
        terms = [
            substitution(at)(each(found.left * found.right)) for each in vectors for at in trips
        ]
        sums = accumulated(self._step, [nothing_yet(combiner, x) for x in terms], terms, loops)
        with self._each_row(top, count) as offset:
            for number in range(len(vectors)):
                own = sums[number * len(trips) : (number + 1) * len(trips)]
                total = reduce(lambda x, y: x.apply(combiner, y), own)
                self.b.store(total, totals, [offset + number * self._panels.lanes])

    def _tail(self, totals: Expr, top: Expr, count: Expr) -> None:
        nest, node, lanes = self._nest, self._node, self._panels.lanes
        with self._each_row(top, count) as offset:
            for number, each in enumerate(self._panels.vectors()):
                total = load(totals, [offset + number * lanes], lanes)
                each.known[node] = each(node.args[0]).apply(node.attr, total)
                each.store(self.b, nest.value, nest.target, nest.index)

    @contextmanager
    def _each_row(self, top: Expr, count: Expr) -> Generator[Expr]:
        """Gives where the row's totals are."""
        row = loop(count)
        with self.b.loops(row, never_empty=True):
            if self._row is not ZERO:
                self.b.bind(self._row, self.b.value(top + row))
            yield row * self._panels.width
