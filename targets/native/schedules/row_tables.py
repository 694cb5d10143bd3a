"""Several loops over rows as one, so that a tile may span the end of an image's line."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise

from ....lowering.linalg.builder.types import INDEX
from ....lowering.loops.program.expressions import (
    Expr,
    load,
    loop,
    rebuilt,
    tensor,
)
from ....lowering.loops.program.indices import ZERO, around, product
from .building import KernelBuilder
from .costs import usual
from .nests import Nest, extent, is_one_run
from .panels import position_in
from .products import Product

_WORTH_A_TABLE, _LONG_LINE = 1024, 24
"""In multiply-adds for each row, and in rows."""


@contextmanager
def one_loop_over_rows(
    b: KernelBuilder, nest: Nest, found: Product
) -> Generator[tuple[Nest, Product]]:
    """Where a table does not pay, the rows are those of one line."""
    table = _RowTable(found.rows)
    is_heavy = usual(product(map(extent, (*found.depth, found.column)))) >= _WORTH_A_TABLE
    is_worth_it = len(found.rows) > 1 and (is_heavy or extent(found.rows[-1]).high < _LONG_LINE)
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


class _RowTable:
    """What each row adds to each index. An index with one stride needs no entry."""

    def __init__(self, rows: Sequence[Expr]) -> None:
        self.rows, self.row = rows, loop(count := product(map(extent, rows)))
        self.count = count
        self.offsets: list[Expr] = []
        self.table = tensor(INDEX, ())
        self._done: dict[Expr, Expr] = {}

    def can_replace(self, nest: Nest) -> bool:
        """Each index must be linear in the rows."""
        factors = (around(index, row)[0] for index in nest.indices() for row in self.rows)
        return all(x.op == "variable" for factor in factors for x in factor.free)

    def __call__(self, node: Expr) -> Expr:
        """`node` with one loop over rows."""
        if node.free.isdisjoint(self.rows):
            return node
        if node not in self._done:
            if node.op in ("polynomial", "loop"):
                offset = sum((around(node, row)[0] * row for row in self.rows), ZERO)
                rest = node - offset
                rest = (
                    rebuilt(rest, [*map(self, rest.args)])
                    if rest.op == "polynomial"
                    else self(rest)
                )
                self._done[node] = rest + self._looked_up(offset)
            else:
                self._done[node] = rebuilt(node, [*map(self, node.args)])
        return self._done[node]

    def _looked_up(self, offset: Expr) -> Expr:
        if all(is_one_run(offset, *pair) for pair in pairwise(self.rows)):
            return around(offset, self.rows[-1])[0] * self.row
        if offset not in self.offsets:
            self.offsets.append(offset)
        return load(self.table, [self.count * self.offsets.index(offset) + self.row])
