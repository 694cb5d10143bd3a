"""The register tile, for matrix products and convolutions.

    for each block of rows, and each panel of columns:     shared out among threads
        for each tile of rows in the block:
            for k: totals[r][v] += left[r, k] * right[k, v]     in registers
            for each row of the tile: the tail, from `totals` to the result

A block of the left factor stays in the second-level cache while all panels pass by it.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial, reduce

from ....dialects.dtypes import BOOL
from ....lowering.loops.program.expressions import (
    Expr,
    broadcast,
    constant,
    load,
    loop,
    make,
    substitution,
)
from ....lowering.loops.program.indices import ZERO, ceil_div
from ....lowering.loops.program.values import accumulated, neutral
from .building import KernelBuilder
from .nests import Nest, extent
from .panels import Panels, position_in
from .products import Product
from .row_tables import one_loop_over_rows
from .sums import in_parts, step_of, unrolled

_FEWEST_BLOCK_TILES, _MOST_BLOCK_TILES = 4, 32
_TOTALS_IN_FLIGHT = 8
_LONGEST_RUN, _RUN = 1 << 15, 1 << 11
"""A sum that may have more terms is taken in runs, to keep its precision."""
_LONG_SUM, _DEEP_CONVOLUTION = 64, 2048


def register_tile(b: KernelBuilder, nest: Nest, found: Product) -> None:
    height, vectors = found.tile_shape(b.machine)
    fitting = b.machine.l2_bytes // 2 // (found.row_bytes() * height)
    tiles = max(fitting, _FEWEST_BLOCK_TILES)
    if is_interleaved := found.interleaves(nest.loops):
        # Few rows are few streams to prefetch, but each block reads all the weights again.
        tiles = math.ceil(found.weight_bytes() / b.machine.l2_bytes)
    with one_loop_over_rows(b, nest, found) as (nest, found):
        tiling = _Tiling(b, nest, found, Panels(b, nest, found, vectors), height)
        tiling.write(min(tiles, _MOST_BLOCK_TILES), is_interleaved)


class _Tiling:
    def __init__(self, b: KernelBuilder, nest: Nest, found: Product, panels: Panels, height: int):
        self.b, self._nest, self._found, self._panels, self._height = b, nest, found, panels, height
        self._row = found.rows[0] if found.rows else ZERO
        initial = found.node.args[0]
        self._start = initial if initial.known == 0 else neutral(found.node.attr, initial.dtype)

    def write(self, most_tiles: int, is_interleaved: bool) -> None:
        b, height, rows, panels = self.b, self._height, extent(self._row), self._panels
        all_tiles = ceil_div(rows, height)
        tiles = ceil_div(all_tiles, ceil_div(all_tiles, most_tiles))
        block = loop(ceil_div(all_tiles, tiles))
        first = block * tiles * height
        count = (rows - first).min(tiles * height)
        batch = [x for x in self._nest.loops if x not in (self._row, self._found.column)]
        work = tiles * (panels.steps + 4) * (height * panels.width // panels.lanes // 2 or 1)
        outer = [block, *batch] if is_interleaved else [*batch, block]
        with b.shared_out([*outer, panels.panel], work), ExitStack() as stack:
            totals = stack.enter_context(
                b.scratch(self._start.dtype, constant(height * panels.width))
            )
            ready = panels if panels.is_ready else self._staged(stack, count)
            tile = loop(ceil_div(count, height))
            is_large = self._found.weight_bytes() > b.machine.l2_bytes // 2
            upcoming = panels.upcoming(tile, tiles, position_in(ready.depth)) if is_large else None
            with b.loops(tile, never_empty=True):
                top, left = first + tile * height, (count - tile * height).min(height)
                b.branch(
                    self._fill_a_tile(left),
                    lambda: self._fitting_tile(totals, top, left, ready, upcoming),
                    lambda: self._row_by_row(totals, top, left),
                )
                self._tail(b.written(totals), top, left)

    def _fill_a_tile(self, rows: Expr) -> Expr:
        """A few rows are faster one by one than as a tile with rows to spare."""
        known = extent(self._row).known
        is_whole = known is not None and known % self._height == 0 and self._height > 1
        steps = self._panels.steps.high
        is_image = (
            len(self._panels.depth) > 1 and self._panels.is_ready and steps < _DEEP_CONVOLUTION
        )
        if self._found.is_gathered or is_whole or is_image or steps < _LONG_SUM:
            return constant(1, BOOL)
        return rows.compare("sgt", max(self._height // 2 - 1, 1))

    def _staged(self, stack: ExitStack, count: Expr) -> Panels:
        """A right factor that takes work is put in scratch memory once, for the whole block."""
        b, panels = self.b, self._panels
        if extent(self._row).high <= self._height and not self._found.is_gathered:
            return panels
        staged = stack.enter_context(b.scratch(self._start.dtype, panels.steps * panels.width))
        b.branch(self._fill_a_tile(count), lambda: panels.stage(b, staged))
        return panels.reading(b.written(staged))

    def _totals(
        self, terms: Sequence[Expr], loops: Sequence[Expr], upcoming: Expr | None = None
    ) -> list[Expr]:
        def step(total: Expr, term: Expr) -> Expr:
            total = self._panels.added(self.b.machine, total, term)
            if upcoming is None or term is not terms[-1]:
                return total
            return make("prefetch", total.dtype, total, upcoming, lanes=total.lanes)

        initial = [broadcast(self._start, self._panels.lanes)] * len(terms)
        if self._start.dtype.is_float and self._panels.steps.high > _LONGEST_RUN and loops:
            return in_parts(step_of("arith.addf", self.b.machine), initial, terms, loops, _RUN)
        return accumulated(step, initial, terms, loops)

    def _fitting_tile(
        self, totals: Expr, top: Expr, rows: Expr, panels: Panels, upcoming: Expr | None
    ) -> None:
        """A tile of integers is as efficient with two rows fewer, so the last one may be lower."""
        lower, tile = self._height - 2, partial(self._tile, totals, top, panels, upcoming)
        has_lower = self._start.dtype.is_integer and lower >= 4
        is_whole = rows.compare("sgt", lower) if has_lower else constant(1, BOOL)
        self.b.branch(is_whole, partial(tile, self._height), partial(tile, lower))

    def _tile(
        self, totals: Expr, top: Expr, panels: Panels, upcoming: Expr | None, height: int
    ) -> None:
        """Rows past the end repeat the last one."""
        lefts, rights, terms = panels.lefts(), panels.rights(), list[Expr]()
        for number in range(height):
            row = (top + number).min(extent(self._row) - 1) if number else top
            placed = substitution({self._row: row} if self._row is not ZERO else {})
            terms += map(operator.mul, map(placed, lefts), rights)
        for number, total in enumerate(self._totals(terms, panels.depth, upcoming)):
            self.b.store(total, totals, [constant(number * panels.lanes)])

    def _row_by_row(self, totals: Expr, top: Expr, count: Expr) -> None:
        """A row has too few totals to keep the adders busy, so each is taken in several parts."""
        panels = self._panels
        terms = [*map(operator.mul, panels.lefts(), panels.rights())]
        loops, trips = unrolled(panels.depth, max(_TOTALS_IN_FLIGHT // len(terms), 2))
        placings = [*map(substitution, trips)]
        sums = self._totals([placed(term) for placed in placings for term in terms], loops)
        with self._each_row(top, count) as offset:
            for number in range(len(terms)):
                total = reduce(operator.add, sums[number :: len(terms)])
                self.b.store(total, totals, [offset + number * panels.lanes])

    def _tail(self, totals: Expr, top: Expr, count: Expr) -> None:
        nest, node = self._nest, self._found.node
        with self._each_row(top, count) as offset:
            for each in self._panels.columns():
                total = load(totals, [offset], each.count)
                offset += each.count
                is_complete = node.args[0] is self._start
                each.known[node] = total if is_complete else each(node.args[0]) + total
                each.store(self.b, nest.value, nest.target, nest.index)

    @contextmanager
    def _each_row(self, top: Expr, count: Expr) -> Generator[Expr]:
        """Gives where the row's totals are."""
        row = loop(count)
        with self.b.loops(row, never_empty=True):
            if self._row is not ZERO:
                self.b.bind(self._row, self.b.value(top + row))
            yield row * self._panels.width
