"""Finding the matrix product in a loop nest, and the shape of its register tile."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations

from ....dialects.dtypes import I8, I16, I32
from ....lowering.loops.byte_weights import GROUP
from ....lowering.loops.program.expressions import Expr, constant, parts, rewriting, variable
from ....lowering.loops.program.indices import ONE, ZERO, product, quotient, stride_along
from ....lowering.loops.program.values import factors_of, tensors_in
from ..machine import Machine
from .building import Packing
from .costs import usual
from .nests import Nest, extent, is_weights
from .vectors import can_vectorize, lanes_for

_MOST_ROWS = 8
"""Each takes a register for its address."""
_FEWEST_COLUMNS = _FEWEST_STAGED_ROWS = 4
_LATENCY, _PER_CYCLE = 4, 2
"""Of multiply-adds. As many loads can start in a cycle."""


@dataclass(frozen=True)
class Product:
    """A sum of `left * right`, where `right` is the same for all `rows`.

    In a convolution the rows are pixels, `right` is the weights and `column` runs over filters.
    In a depthwise one `left` depends on the column too.
    """

    node: Expr
    left: Expr
    right: Expr
    column: Expr
    rows: tuple[Expr, ...]
    lanes: int

    @property
    def depth(self) -> tuple[Expr, ...]:
        return self.node.args[2:]

    @property
    def is_packed(self) -> bool:
        indices = _indices_along(self.right, self.column)
        return is_weights(self.right) and all(map(Packing.is_possible, indices))

    @property
    def is_gathered(self) -> bool:
        """Whether a vector of `right` must be put together from single elements."""
        strides = (stride_along(x, self.column) for x in _indices_along(self.right, self.column))
        return not self.is_packed and any(x is not ONE for x in strides)

    @property
    def row_count(self) -> Expr:
        return product(map(extent, self.rows))

    def _left_stride(self, loop: Expr) -> float:
        """How far apart the left factor's elements are. One that is open counts as far."""
        indices = _indices_along(self.left, loop)
        stride = stride_along(indices[0], loop) if indices else ZERO
        return abs(stride.known) if stride and stride.known is not None else math.inf

    def depth_in_memory_order(self) -> list[Expr]:
        """Packed weights follow the left factor."""
        depth = list(self.depth)
        return sorted(depth, key=self._left_stride, reverse=True) if self.is_packed else depth

    def interleaves(self, loops: Iterable[Expr]) -> bool:
        """Whether each row of the left factor holds those of several products, as in Winograd's."""
        batch = (x for x in loops if x in self.left.free and x not in (*self.rows, self.column))
        row = self._left_stride(self.rows[-1]) if self.rows and self.is_packed else 0
        return any(self._left_stride(x) < row for x in batch)

    def group_size(self) -> int:
        """How many neighbours along the sum fill a lane: two 16-bit factors, or four bytes."""
        left, right, last = self.left, self.right, self.depth_in_memory_order()[-1]
        is_widened = left.op in ("arith.extsi", "arith.extui") and right.op == "arith.extsi"
        if not is_widened or self.node.dtype is not I32 or not self.is_packed:
            return 1
        source, count = left.args[0], {I16: 2, I8: 4}.get(right.args[0].dtype, 1)
        is_plain = source.op == "load" and source.dtype is right.args[0].dtype
        is_run = self._left_stride(last) == 1 and (extent(last).known or 1) % count == 0
        unpacked = rewriting(self._without_packed_loads)(right).free
        is_apart = self.column not in left.free and unpacked.isdisjoint((self.column, last))
        return count if is_plain and is_run and is_apart else 1

    def has_small_pairs(self) -> bool:
        """Whether the sum takes its weights in the pairs that are known not to saturate."""
        if self.group_size() != GROUP or (weights := self.right.args[0]).op != "load":
            return False
        (source, index), last = weights.args, self.depth_in_memory_order()[-1]
        is_aligned = stride_along(index, last) is ONE and quotient(index - last, constant(2))
        return bool(is_aligned) and source.attr.has_small_pairs

    def _without_packed_loads(self, node: Expr) -> Expr | None:
        return variable(node.dtype) if node.op == "load" and self.column in node.free else None

    def row_bytes(self) -> int:
        """Of the left factor. Rows that overlap, as windows do, take only their stride."""
        stride = self._left_stride(self.rows[-1]) if self.rows else math.inf
        is_depthwise = self.column in self.left.free and stride < math.inf
        count = stride if is_depthwise else min(usual(product(map(extent, self.depth))), stride)
        return max(int(count), 1) * max(
            (x.dtype.itemsize for x in tensors_in(self.left)), default=1
        )

    def weight_bytes(self) -> float:
        loads = (x for x in parts(self.right) if x.op == "load" and self.is_packed)
        sizes = (
            product(extent(n) for n in x.free if n.op == "loop").high * x.dtype.itemsize
            for x in loads
        )
        return sum(sizes)

    def tile_shape(self, machine: Machine) -> tuple[int, int]:
        """The rows and vectors that do the most useful work in a cycle."""
        needed = -(-usual(extent(self.column)) // self.lanes)
        height = self.row_count.known

        def cycles(shape: tuple[int, int]) -> float:
            rows, vectors = shape
            loads = vectors + rows * (vectors if self.column in self.left.free else 1)
            step = max(rows * vectors / _PER_CYCLE, loads / _PER_CYCLE, _LATENCY) + 0.1 * (
                loads + vectors
            )
            tiles = -(-height // rows) if height else 1 / rows
            wastes_lines = vectors * self.lanes < 16 and vectors < needed
            return step * tiles * -(-needed // vectors) * (1.1 if wastes_lines else 1)

        spare = self._spare_registers(machine)
        shapes = [
            (min(_MOST_ROWS, (machine.registers - spare - n) // n, height or _MOST_ROWS), n)
            for n in range(1, 7 if extent(self.column).known else 3)
        ]
        return min((shape for shape in shapes if shape[0]), key=cycles)

    def _spare_registers(self, machine: Machine) -> int:
        """For the left factor, for products on their way to a total, and for constants."""
        if machine.byte_products == "pairs" and self.has_small_pairs():
            return 5
        if self.node.dtype is I32:
            return 2 + any(x.op == "arith.subi" for x in parts(self.right))
        return 1 if machine.has_fma else 2


def _indices_along(factor: Expr, column: Expr) -> list[Expr]:
    return [x.args[1] for x in parts(factor) if x.op == "load" and column in x.free]


def find_product(nest: Nest, machine: Machine) -> Product | None:
    found: list[Product] = []
    for node in nest.unconditional_reductions():
        if any(x.op == "loop" for each in node.args[2:] for x in extent(each).free):
            continue
        for left, right in permutations(factors_of(node), 2):
            rows = tuple(x for x in nest.loops if x not in right.free)
            for column in (x for x in nest.loops if x in right.free):
                lanes = min(lanes_for(node, machine), usual(extent(column)))
                found.append(Product(node, left, right, column, rows, lanes))

    def merit(x: Product) -> tuple[bool, bool, int, bool, bool]:
        is_plain = x.column not in x.left.free
        return (
            x.is_packed,
            not x.is_gathered,
            x.lanes,
            is_plain,
            stride_along(nest.index, x.column) is ONE,
        )

    return max((x for x in found if _is_worth_a_tile(x, nest)), key=merit, default=None)


def _is_worth_a_tile(x: Product, nest: Nest) -> bool:
    if x.lanes < _FEWEST_COLUMNS or not can_vectorize(nest.value, x.column):
        return False
    if any(stride_along(i, x.column) not in (ZERO, ONE) for i in _indices_along(x.left, x.column)):
        return False
    return x.is_packed or usual(x.row_count) >= (_FEWEST_STAGED_ROWS if x.is_gathered else 2)
