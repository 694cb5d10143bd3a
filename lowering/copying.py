"""Ops of other people's dialects, which each lowering copies with the types that they have."""

from __future__ import annotations

from collections.abc import Callable

from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsolatedFromAbove

from ..dialects.captures import needed_values
from ..dialects.diagnostics import Unsupported
from ..dialects.names import pass_on_name

_LOWERED = ("onnx.", "torch.", "torch_c.", "func.call")


def has_ops_to_lower(op: Operation) -> bool:
    """Whether its regions must be rebuilt op by op. Raises `Unsupported` if they cannot be."""
    if op.successors:
        raise Unsupported("branches between blocks, which the lowering does not follow")
    if not any(x.name.startswith(_LOWERED) for region in op.regions for x in region.walk()):
        return False
    if any(len(region.blocks) > 1 for region in op.regions):
        raise Unsupported("branches between blocks, which the lowering does not follow")
    if op.has_trait(IsolatedFromAbove, value_if_unregistered=False):
        raise Unsupported("is isolated from above, so the ops inside it cannot be lowered")
    return True


def copy_of(op: Operation, converted: Callable[[SSAValue], SSAValue]) -> Operation:
    """With its regions as they are. `converted` gives each value that it needs from outside."""
    copy = op.clone({value: converted(value) for value in needed_values(op)})
    for old, new in zip(op.results, copy.results):
        pass_on_name(old, new)
    return copy
