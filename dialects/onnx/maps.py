"""ZipMap's sequence of maps is stored as a matrix, with a column for each key."""

from __future__ import annotations

from xdsl.ir import Attribute, SSAValue

from . import ops
from .base import OnnxOp


def column_keys(value: SSAValue) -> Attribute | None:
    """The strings or integers that are the keys, if `value` stands for such maps."""
    while isinstance(value.owner, ops.Identity):
        value = value.owner.args[0]
    if not isinstance(op := value.owner, OnnxOp) or op.key != ("ai.onnx.ml", "ZipMap"):
        return None
    has_texts = bool(op.attribute("classlabels_strings"))
    return op.attributes.get("classlabels_strings" if has_texts else "classlabels_int64s")
