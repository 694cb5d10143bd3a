"""An If whose condition is known is the branch that it takes."""

from __future__ import annotations

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

from ...dialects.attributes import integer
from ...dialects.onnx import OnnxOp, ops
from ...dialects.onnx.base import OPSET
from ...dialects.specs import spec_of, without_shape
from ..rewriting import replace
from .operands import opset_around, scalar_of


class InlineConstantBranch(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not isinstance(op, ops.If) or (condition := scalar_of(op.args[0])) is None:
            return
        taken = op.regions[0 if condition else 1].block
        *body, end = taken.ops
        # The If may give an optional where this branch gives its content.
        kinds = [
            [(spec := spec_of(type_)) and without_shape(spec) for type_ in types]
            for types in (end.operand_types, op.result_types)
        ]
        if kinds[0] != kinds[1]:
            return
        for inner in body:
            if isinstance(inner, OnnxOp) and op.opset != opset_around(op):
                inner.attributes.setdefault(OPSET, integer(op.opset))
            inner.detach()
        rewriter.insert(body, InsertPoint.before(op))
        replace(op, list(end.operands), rewriter)
