"""Small changes to torch ops that are in a block already."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from xdsl.ir import Operation, SSAValue
from xdsl.traits import Pure

from ..dialects import torch_types
from ..dialects.base import Op
from ..dialects.torch import literals, structural
from ..dialects.torch.aten import AtenOp
from ..dialects.torch.literals import CONSTANT_OPS

UNKNOWN: Any = object()


def may_be_changed(values: SSAValue) -> bool:
    """An op outside our set may append to a list. A widely shared one is asked only once."""
    known = vars(values)
    if known.get("checked_use") is not values.first_use:
        known["checked_use"] = values.first_use
        known["may_be_changed"] = any(not isinstance(x.operation, AtenOp) for x in values.uses)
    return known.get("may_be_changed", False)


def constant_of(value: SSAValue) -> Any:
    """A scalar constant or a list of them as a Python value, or else `UNKNOWN`."""
    owner = value.owner
    if isinstance(owner, literals.ScalarConstant):
        return owner.value
    if isinstance(owner, structural.ListConstruct) and not may_be_changed(value):
        items = [constant_of(item) for item in owner.args]
        return UNKNOWN if any(item is UNKNOWN for item in items) else items
    return UNKNOWN


def insert_before(anchor: Operation, value: Any) -> SSAValue:
    """An op's result, a constant or a list of ints. An SSA value is given back as it is."""
    if isinstance(value, SSAValue):
        return value  # pyright: ignore[reportUnknownVariableType]
    if isinstance(value, list):
        items = [insert_before(anchor, item) for item in value]  # pyright: ignore[reportUnknownVariableType]
        value = structural.ListConstruct(items, [torch_types.ListType(torch_types.INT)])
    op = value if isinstance(value, Op) else CONSTANT_OPS[type(value)].of(value)
    assert anchor.parent is not None
    anchor.parent.insert_op_before(op, anchor)
    return op.result


def set_operands(op: AtenOp, changes: Mapping[str, Any]) -> None:
    for index, (name, _) in enumerate(op.parameters):
        if name in changes:
            old = op.args[index]
            op.operands[index] = insert_before(op, changes[name])
            erase_if_unused(old.owner)


def erase_if_unused(op: object) -> None:
    """Also erases what only that op used."""
    pending = [op]
    while pending:
        op = pending.pop()
        if not (isinstance(op, Op) and op.parent and op.results and op.has_trait(Pure)):
            continue
        if all(result.first_use is None for result in op.results):
            pending += [operand.owner for operand in op.args]
            op.parent.erase_op(op)
