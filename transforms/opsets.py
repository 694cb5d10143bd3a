"""The opset of a new op: its function's, or else the first later one at which it is valid."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.ir import Operation

from ..dialects.attributes import integer
from ..dialects.diagnostics import Invalid
from ..dialects.onnx import OnnxOp
from ..dialects.onnx.base import OPSET, opset_at
from ..dialects.onnx.schema import NEWEST_OPSET

_UNSETTLED = "opset_is_unsettled"


def opset_near(op: Operation) -> int:
    """The opset of the function that `op`, which is in no block yet, takes values from."""
    pending, seen = [op], {op}
    while pending:
        for operand in pending.pop().operands:
            owner = operand.owner
            holder = owner.parent_op()
            if holder is not None:
                return opset_at(holder)
            if isinstance(owner, Operation) and owner not in seen:
                seen.add(owner)
                pending.append(owner)
    return NEWEST_OPSET


def first_fitting(op: OnnxOp, start: int, attempt: Callable[[], object]) -> int:
    """The first opset from `start` at which `attempt` passes. Raises the last one's `Invalid`."""
    try:
        for opset in range(start, NEWEST_OPSET):
            op.attributes[OPSET] = integer(opset)
            try:
                attempt()
            except Invalid:
                continue
            return opset
        op.attributes[OPSET] = integer(NEWEST_OPSET)
        attempt()
        return NEWEST_OPSET
    finally:
        del op.attributes[OPSET]


def leave_unsettled(op: OnnxOp) -> None:
    setattr(op, _UNSETTLED, True)


def settle_opset(op: Operation) -> None:
    """Once an op that was made without an opset is in a function."""
    if not isinstance(op, OnnxOp) or not vars(op).pop(_UNSETTLED, False):
        return
    op.attributes.pop(OPSET, None)
    surrounding = opset_at(op)
    if (opset := first_fitting(op, surrounding, op.verify_)) != surrounding:
        op.attributes[OPSET] = integer(opset)
