"""Which schedule a loop nest gets. Only its structure decides."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from ....lowering.loops.program.expressions import Expr
from ....lowering.loops.program.indices import ONE, product
from .building import KernelBuilder
from .costs import access_cost, scalar_cost, usual, vector_cost
from .elementwise import elementwise, scalar, too_short
from .nests import Nest, extent, normalized
from .products import Product, find_product
from .rows import along_rows
from .tiles import register_tile
from .vectors import can_vectorize, lanes_for

_ACROSS_LANES = 8
_ROWS_WORTH_STAGING = 4


class _Option(NamedTuple):
    cycles: float
    """For one element of the result."""
    name: str
    write: Callable[[], None]


def schedule(b: KernelBuilder, nest: Nest) -> str:
    """Writes the body of the kernel's function, and gives the schedule's name."""
    shortest = reduce(Expr.min, map(extent, nest.loops), ONE)
    nest = normalized(nest)
    _, name, write = min(_without_tiles(b, nest), key=lambda option: option.cycles)
    if found := find_product(nest, b.machine):
        name, write = "product", partial(_product, b, nest, found, write)
    b.branch(shortest.compare("sgt", 0), write)
    return name


def _product(b: KernelBuilder, nest: Nest, found: Product, otherwise: Callable[[], None]) -> None:
    fits = extent(found.column).compare("sge", found.lanes)
    if found.is_gathered:
        fits &= found.row_count.compare("sge", _ROWS_WORTH_STAGING)
    else:
        otherwise = partial(too_short, b, nest)
    b.branch(fits, partial(register_tile, b, nest, found), otherwise)


def _without_tiles(b: KernelBuilder, nest: Nest) -> list[_Option]:
    value, most = nest.value, lanes_for(nest.value, b.machine)
    reductions = [
        (x, usual(product(map(extent, x.args[2:])))) for x in nest.unconditional_reductions()
    ]
    plain = scalar_cost(value) + 1 + sum(n * (scalar_cost(x.args[1]) + 1) for x, n in reductions)
    options = [_Option(plain, "scalar", partial(scalar, b, nest))]
    for column in reversed(nest.loops):
        if can_vectorize(value, column):
            lanes = min(most, usual(extent(column)))
            cycles = vector_cost(value, column, lanes) + access_cost(nest.index, column, lanes)
            cycles += sum(n * vector_cost(x.args[1], column, lanes) for x, n in reductions)
            options.append(
                _Option(cycles / lanes, "elementwise", partial(elementwise, b, nest, column, lanes))
            )
    for node, count in reductions:
        for along in (x for x in reversed(node.args[2:]) if can_vectorize(node.args[1], x)):
            size = usual(extent(along))
            lanes = min(most, 1 << size.bit_length() - 1)
            each = size // lanes * vector_cost(
                node.args[1], along, lanes
            ) + size % lanes * scalar_cost(node.args[1])
            cycles = scalar_cost(value) + _ACROSS_LANES + each * count / size
            options.append(
                _Option(cycles, "rows", partial(along_rows, b, nest, node, along, lanes))
            )
    return options
