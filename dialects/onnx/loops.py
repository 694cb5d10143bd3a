"""What the interpreter, the lowering and the passes all ask of a Loop's condition."""

from __future__ import annotations

from . import ops
from .defaults import is_default

IGNORED_CONDITION = (
    "has no condition operand, so its body's condition is ignored, as ONNX says; "
    "onnxruntime would obey it"
)


def keeps_going(loop: ops.Loop) -> bool:
    """Whether the body's condition is true whenever it runs."""
    block = loop.regions[0].block
    assert block.last_op is not None
    verdict = block.last_op.operands[0]
    while isinstance(verdict.owner, ops.Identity):
        verdict = verdict.owner.args[0]
    if isinstance(verdict.owner, ops.Constant) and not is_default(verdict.owner):
        return bool(verdict.owner.elements.to_array().all())
    return verdict is block.args[1]
