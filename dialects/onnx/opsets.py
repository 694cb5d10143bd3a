"""The opset of a new op: its function's, or else the first later one at which it is valid."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.ir import Operation

from ..attributes import integer
from ..diagnostics import Invalid
from .base import OPSET, OnnxOp, opset_at
from .schema import NEWEST_OPSET


def opset_near(op: Operation) -> int:
    """The opset of the function that `op`, which is in no block yet, takes values from."""
    pending, seen = [op], {op}
    while pending:
        for operand in pending.pop().operands:
            owner = operand.owner
            if (parent := owner.parent_op()) is not None:
                return opset_at(parent)
            if isinstance(owner, Operation) and owner not in seen:
                seen.add(owner)
                pending.append(owner)
    return NEWEST_OPSET


def pin_first_fitting(op: OnnxOp, start: int, attempt: Callable[[], object]) -> None:
    """Give `op` the first opset from `start` at which `attempt` raises no `Invalid`."""
    for opset in range(start, NEWEST_OPSET):
        op.attributes[OPSET] = integer(opset)
        try:
            attempt()
        except Invalid:
            continue
        return
    op.attributes[OPSET] = integer(NEWEST_OPSET)
    attempt()


def settle_opset(op: OnnxOp) -> None:
    """Once an op that was made without an opset is in a function."""
    op.attributes.pop(OPSET, None)
    surrounding = opset_at(op)
    pin_first_fitting(op, surrounding, op.verify_)
    if opset_at(op) == surrounding:
        del op.attributes[OPSET]
