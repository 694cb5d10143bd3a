"""Which schedule a loop nest gets. Only its structure decides."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

from ....lowering.loops.program.expressions import Expr
from ....lowering.loops.program.indices import ONE, product, stride_along
from ....lowering.loops.program.values import factors_of
from .blocks import in_blocks, switched_loops
from .building import KernelBuilder
from .costs import access_cost, scalar_cost, usual, vector_cost
from .elementwise import elementwise, scalar, too_short, unrolled_blocks
from .nests import Nest, extent, normalized
from .products import Product, find_product
from .rows import along_rows, dot_products
from .tiles import register_tile
from .vectors import can_vectorize, lanes_for

_ACROSS_LANES = 8
_ROWS_WORTH_STAGING = 4
_SHORT_ROW = 32


class _Option(NamedTuple):
    cycles: float
    """For one element of the result."""
    name: str
    write: Callable[[], None]


def schedule(b: KernelBuilder, nest: Nest) -> str:
    """Writes the body of the kernel's function, and gives the schedule's name."""
    name, write = _chosen(b, nest)
    b.branch(reduce(Expr.min, map(extent, nest.loops), ONE).compare("sgt", 0), write)
    return name


def _chosen(b: KernelBuilder, nest: Nest) -> tuple[str, Callable[[], None]]:
    if nest.value.op == "if" and nest.value.args[0].free.isdisjoint(nest.loops):
        condition, *sides = nest.value.args
        (name, then), (_, otherwise) = (_chosen(b, replace(nest, value=x)) for x in sides)
        return name, partial(b.branch, condition, then, otherwise)
    if write := _in_blocks(b, nest):
        return "block", write
    nest = normalized(nest)
    _, name, write = min(_without_tiles(b, nest), key=lambda option: option.cycles)
    if found := find_product(nest, b.machine):
        return "product", partial(_product, b, nest, found, write)
    return name, write


def _in_blocks(b: KernelBuilder, nest: Nest) -> Callable[[], None] | None:
    if not (sizes := switched_loops(nest)) or (column := nest.loops[-1]) in sizes:
        return None
    if not extent(column).known or stride_along(nest.index, column) is not ONE:
        return None
    lanes = min(lanes_for(nest.value, b.machine), extent(column).known)
    if not can_vectorize(nest.value, column):
        return None
    return partial(unrolled_blocks, b, nest.target, in_blocks(nest, sizes), lanes)


def _product(b: KernelBuilder, nest: Nest, found: Product, otherwise: Callable[[], None]) -> None:
    fits = extent(found.column).compare("sge", found.lanes)
    if found.is_gathered:
        fits &= found.row_count.compare("sge", _ROWS_WORTH_STAGING)
    else:
        otherwise = partial(too_short, b, nest)
    b.branch(fits, partial(register_tile, b, nest, found), otherwise)


def _without_tiles(b: KernelBuilder, nest: Nest) -> Iterator[_Option]:
    value, most = nest.value, lanes_for(nest.value, b.machine)
    counts = {x: usual(product(map(extent, x.args[2:]))) for x in nest.unconditional_reductions()}
    plain = (
        scalar_cost(value) + 1 + sum(n * (scalar_cost(x.args[1]) + 1) for x, n in counts.items())
    )
    yield _Option(plain, "scalar", partial(scalar, b, nest))
    for column in (x for x in reversed(nest.loops) if can_vectorize(value, x)):
        lanes = min(most, usual(extent(column)))
        cycles = vector_cost(value, column, lanes) + access_cost(nest.index, column, lanes)
        cycles += sum(n * vector_cost(x.args[1], column, lanes) for x, n in counts.items())
        yield _Option(cycles / lanes, "elementwise", partial(elementwise, b, nest, column, lanes))
    for node, count in counts.items():
        for along in (x for x in reversed(node.args[2:]) if can_vectorize(node.args[1], x)):
            yield from _along_rows(b, nest, node, along, count)


def _along_rows(
    b: KernelBuilder, nest: Nest, node: Expr, along: Expr, count: int
) -> Iterator[_Option]:
    term, size = node.args[1], usual(extent(along))
    lanes = min(lanes_for(nest.value, b.machine), 1 << size.bit_length() - 1)
    row = size // lanes * vector_cost(term, along, lanes) + size % lanes * scalar_cost(term)
    cycles, one_by_one = row * count / size, partial(along_rows, b, nest, node, along, lanes)
    yield _Option(cycles + scalar_cost(nest.value) + _ACROSS_LANES, "rows", one_by_one)
    if lanes < 4 or not extent(along).known or not (factors_of(node) or count <= _SHORT_ROW):
        return
    for column in reversed(nest.loops):
        if usual(extent(column)) >= lanes and can_vectorize(nest.value, column):
            tail = scalar_cost(nest.value) + access_cost(nest.index, column, lanes)
            side_by_side = partial(dot_products, b, nest, node, along, column, lanes)
            write = partial(
                b.branch, extent(column).compare("sge", lanes), side_by_side, one_by_one
            )
            yield _Option(0.75 * cycles + tail / lanes + 3, "dots", write)
