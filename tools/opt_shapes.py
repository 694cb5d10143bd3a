"""xDSL's shape-inference, which by itself would pass over our ops in silence."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.transforms.shape_inference import ShapeInferencePass

from ..dialects.diagnostics import Diagnostic, warn
from ..transforms.infer_shapes import infer_shapes


@dataclass(frozen=True)
class ShapeInference(ShapeInferencePass):
    """xDSL's shape inference, and then onnx-infer-shapes."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        super().apply(ctx, op)
        infer_shapes(op)
        prefixes = ("torch.aten.", "torch.operator")
        if torch_op := next((x for x in op.walk() if x.name.startswith(prefixes)), None):
            message = "keeps its type, as every torch op does: infer shapes in the onnx dialect"
            warn(Diagnostic.at(torch_op, message))
