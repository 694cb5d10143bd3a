"""Several loops over rows as one, so that a tile may span the end of an image's line."""

from __future__ import annotations

from collections.abc import Sequence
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
from .nests import Nest, extent, is_one_run


class RowTable:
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
