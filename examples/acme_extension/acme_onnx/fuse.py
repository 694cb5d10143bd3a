"""A pass that brings the operator into a model."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from xdsl_onnx.extension import Custom

NAMES = {"domain_name": StringAttr("com.acme"), "function_name": StringAttr("SquaredRelu")}


@dataclass(frozen=True)
class FuseSquaredRelu(ModulePass):
    """Replace Mul(r, r), where r is Relu(x), with com.acme.SquaredRelu(x)."""

    name = "acme-fuse-squared-relu"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for mul in list(op.walk()):
            if mul.name != "onnx.Mul" or mul.operands[0] is not mul.operands[1]:
                continue
            relu = mul.operands[0].owner
            if isinstance(relu, Operation) and relu.name == "onnx.Relu":
                fused = Custom(relu.operands, mul.result_types, NAMES, location=mul.location)
                Rewriter.replace_op(mul, fused)
