"""onnxruntime's operators gain options with each release. A rule names those that it lacks."""

from __future__ import annotations

from .....dialects.diagnostics import Unsupported
from .....dialects.onnx import OnnxOp
from .....dialects.specs import is_absent


def refuse_if_given(op: OnnxOp, *names: str) -> None:
    """Each name is an operand, or an attribute that must be 0 or left at its default."""
    operands = zip(op.schema.inputs, op.args)
    given = {formal.name for formal, value in operands if not is_absent(value.type)}
    for name in names:
        if name in given:
            raise Unsupported(f"has operand '{name}', which is not handled")
        if name in op.attributes and op.attribute(name) not in (
            0,
            op.schema.attributes[name].default,
        ):
            raise Unsupported(f"has '{name}' {op.attribute(name)!r}, which is not handled")
