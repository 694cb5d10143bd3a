"""The right factor of a product as panels: for each column tile, its columns side by side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ....lowering.loops.program.expressions import Expr, load, loop, parts, rewriting, substituted
from ....lowering.loops.program.indices import ZERO, ceil_div, flattened, stride_along, strides_of
from ....lowering.loops.program.values import reduction
from .building import KernelBuilder, Packing
from .nests import Nest, extent, merged
from .products import Product
from .vectors import Lanes, vector_starts


def position_in(loops: Sequence[Expr]) -> Expr:
    return flattened(loops, strides_of([*map(extent, loops)]))


class Panels:
    def __init__(self, product: Product, vectors: int) -> None:
        self._column, self.lanes = product.column, product.lanes
        self.width = vectors * product.lanes
        self.tile = loop(ceil_div(extent(product.column), self.width))
        self.place = loop(self.width)
        self._starts = vector_starts(
            self.tile * self.width, vectors, self.lanes, extent(product.column)
        )

    def vectors(self) -> list[Lanes]:
        """Those of one row of the tile."""
        return [
            Lanes({self._column: start, self.place: ZERO + number * self.lanes}, self.lanes)
            for number, start in enumerate(self._starts)
        ]

    def packed(self, b: KernelBuilder, product: Product, depth: Sequence[Expr], nest: Nest) -> Expr:
        """The right factor, which reads each of its constants in the order of `depth`."""
        place, lanes = self.place, self.lanes
        start = (self.tile * self.width + place // lanes * lanes).min(extent(self._column) - lanes)
        column = start + place % lanes

        def rule(node: Expr) -> Expr | None:
            if node.op != "load" or self._column not in node.free:
                return None
            source, index = node.args
            batch = [x for x in nest.loops if x in node.free and x is not self._column]
            loops = [*batch, self.tile, *(x for x in depth if x in node.free), place]
            order = tuple(x for x in loops if x is not ZERO)
            packing = Packing(source, substituted(index, {self._column: column}), order)
            return load(b.packed(packing), [position_in(order)])

        return rewriting(rule)(product.right)


def with_panels(b: KernelBuilder, nest: Nest, product: Product, panels: Panels) -> Product:
    """The sum runs in the order of the left factor in memory, in as few loops as it can."""
    reads = [x.args[1] for x in parts(product.left) if x.op == "load"]

    def stride(over: Expr) -> float:
        found = stride_along(reads[0], over) if reads else None
        return abs(found.known) if found and found.known is not None else float("inf")

    depth = sorted(product.depth, key=stride, reverse=True) if product.is_packed else product.depth
    right = panels.packed(b, product, depth, nest) if product.is_packed else product.right
    node = reduction(product.node.attr, product.node.args[0], product.left * right, depth)
    node = merged(Nest(nest.target, ZERO, (), node)).value
    return replace(product, node=node, left=node.args[1].args[0], right=node.args[1].args[1])
