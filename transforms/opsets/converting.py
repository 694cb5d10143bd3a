"""The pass that changes a model's opset."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass

from ...dialects.attributes import integer
from ...dialects.diagnostics import Diagnostic, Error, Invalid, Unsupported
from ...dialects.onnx import Custom, OnnxOp
from ...dialects.onnx.base import OPSET, TORCH_FUNCTION_OPSET
from ...dialects.onnx.metadata import METADATA, metadata_of
from ...dialects.onnx.schema import NEWEST_OPSET
from ...dialects.onnx.torch_form import adopt_torch_form
from ...exporter.versions import default_domain_ops, least_ir_version
from ..infer_shapes import onnx_functions
from ..rewriting import replace
from . import experimental, meanings, spellings  # noqa: F401  # pyright: ignore[reportUnusedImport]
from .registry import Step, move_unchanged, upgrades_of


@dataclass(frozen=True)
class ConvertOpset(ModulePass):
    """Move the model to the opset that the option version gives, and rewrite the ops that have
    changed since. An earlier opset works only if it has the same version of each op."""

    name = "onnx-convert-opset"

    version: int

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        convert_opset(op, self.version)


def convert_opset(module: ModuleOp, goal: int) -> None:
    if not 1 <= goal <= NEWEST_OPSET:
        raise Error(f"there is no opset {goal}: the known ones are 1 to {NEWEST_OPSET}")
    adopt_torch_form(module)
    for function in onnx_functions(module):
        _convert_function(function, goal)
    if 0 < (metadata := metadata_of(module)).ir_version < least_ir_version(goal):
        raised = metadata._replace(ir_version=least_ir_version(goal))
        module.attributes[METADATA] = raised.as_attribute()


def _convert_function(function: FuncOp, goal: int) -> None:
    """Each op has its own opset meanwhile."""
    for op in default_domain_ops(function):
        op.attributes[OPSET] = integer(op.opset)
    function.attributes[OPSET] = integer(goal)
    function.attributes.pop(TORCH_FUNCTION_OPSET, None)
    done: set[OnnxOp] = set()
    while pending := [op for op in default_domain_ops(function) if op not in done]:
        for op in pending:
            try:
                if op.parent is not None:
                    _advance(op, goal)
            except (Invalid, Unsupported) as error:
                message = f"cannot be converted to opset {goal}: it {error}"
                raise Error(Diagnostic.at(op, message)) from None
        done.update(pending)
    for op in function.body.walk():
        if isinstance(op, OnnxOp):
            op.attributes.pop(OPSET, None)


def _advance(op: OnnxOp, goal: int) -> None:
    """To the goal, or else replace it with ops that are a step nearer."""
    if op.version > goal:
        raise Unsupported(f"changed in opset {op.version}, and is not converted back")
    for step, upgrade in upgrades_of(op, op.version, goal):
        if (new := upgrade(op, step)) is not None:
            replace(op, new)
            return
    if op.fixed_opset:
        replace(op, Step(op.fixed_opset, goal).remake(op))
    elif not isinstance(op, Custom):
        move_unchanged(op, goal)
        op.verify_()
