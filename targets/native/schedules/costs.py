"""Rough costs, in cycles, by which loops are chosen and work is shared out."""

from __future__ import annotations

from ....lowering.linalg.builder.types import INDEX
from ....lowering.loops.program.expressions import Expr, constant, parts
from ....lowering.loops.program.indices import product, stride_along
from .nests import extent

_USUAL_EXTENT = 64
_STRIDE_COSTS = {0: 0.0, 1: 1.0, -1: 2.0, 2: 3.0}


def usual(size: Expr) -> int:
    return _USUAL_EXTENT if size.known is None else size.known


def operations(value: Expr) -> int:
    """For one element, with each reduction's term counted once."""
    counted = (x for x in parts(value) if x.dtype is not INDEX and x.args)
    return 1 + sum(12 if x.op.startswith("math.") else 1 for x in counted)


def work(value: Expr) -> Expr:
    """For one element or vector."""
    total = constant(operations(value) // 2 + 1)
    for node in parts(value):
        if node.op == "reduce" and all(
            x.op != "loop" for n in node.args[2:] for x in extent(n).free
        ):
            total += product(map(extent, node.args[2:])) * (operations(node.args[1]) // 2 + 1)
    return total


def access_cost(index: Expr, loop: Expr, lanes: int) -> float:
    """Of one vector along `loop`."""
    if (stride := stride_along(index, loop)) is None:
        return 4.0 * lanes
    return _STRIDE_COSTS.get(stride.known, 1.5 * lanes)


def vector_cost(value: Expr, loop: Expr, lanes: int) -> float:
    """Of one vector along `loop`, with each reduction's term counted once."""
    loads = (x.args[1] for x in parts(value) if x.op == "load")
    return operations(value) / 2 + sum(access_cost(index, loop, lanes) for index in loads)


def scalar_cost(value: Expr) -> float:
    return operations(value) / 2 + sum(1.0 for x in parts(value) if x.op == "load")
