"""Remove the ops whose results nothing needs."""

from __future__ import annotations

from xdsl.ir import Block, Operation
from xdsl.transforms.dead_code_elimination import would_be_trivially_dead

from ..dialects.onnx.defaults import is_default


def erase_unused(block: Block) -> bool:
    """One sweep from the end. Says whether it erased any."""
    changed = False
    for op in reversed(block.ops):
        if op.results and all(x.first_use is None for x in op.results) and _has_no_effect(op):
            block.erase_op(op)
            changed = True
        else:
            for inner in (inner for region in op.regions for inner in region.blocks):
                changed |= erase_unused(inner)
    return changed


def _has_no_effect(op: Operation) -> bool:
    """No ONNX node has one, though a random or unknown operator is not marked pure."""
    if not op.name.startswith("onnx.") or is_default(op):
        return would_be_trivially_dead(op)
    return all(x.name.startswith("onnx.") or would_be_trivially_dead(x) for x in op.walk())
