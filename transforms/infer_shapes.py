"""Shape inference for the onnx dialect: lower it, and keep only the types."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ..dialects.attributes import array
from ..dialects.diagnostics import Unsupported
from ..dialects.dtypes import BOOL
from ..dialects.functions import TAKE_ANY_SHAPE
from ..dialects.onnx import Custom, OnnxOp, Yield
from ..dialects.onnx.base import STORED_TYPES
from ..dialects.onnx.defaults import is_default
from ..dialects.onnx.hints import hinted_types, stored_spec, unlowered_spec
from ..dialects.specs import (
    Spec,
    TensorSpec,
    innermost,
    is_absent,
    onnx_type,
    refined,
    spec_of,
    storage_spec,
    with_innermost,
)
from ..dialects.xdsl_internals import set_type
from ..lowering.passes import called_functions
from ..lowering.sizes import Condition
from ..lowering.torch.builder import Tensor, Value
from ..lowering.torch.builder.emitter import ir_type
from ..lowering.torch.conversion import FunctionConversion
from ..lowering.torch.passes import holds_onnx
from ..lowering.torch.rules.registry import preferring_own_rules
from ..lowering.torch.storage_types import own_spec


class Inference(FunctionConversion):
    """An op that is valid but cannot be lowered has the results that the file gives it."""

    def lower_body(self) -> None:
        self.aten.ignored_condition = self._unknown_condition
        with preferring_own_rules():
            super().lower_body()

    def _lower_op(self, op: Operation) -> Sequence[Value | SSAValue | None] | None:
        if is_default(op) and (spec := spec_of(op.results[0].type)):
            return [self._stand_in(storage_spec(spec))]
        return super()._lower_op(op)

    def _unknown_condition(self) -> Condition:
        flag = self._stand_in(TensorSpec(BOOL, ()))
        assert isinstance(flag, Tensor)
        return flag.as_condition()

    def refuse(self, op: Operation, error: Exception) -> None:
        is_misspelled = isinstance(op, Custom) and not op.domain and not op.has_schema
        if not isinstance(error, Unsupported) or is_misspelled:  # A rule's crash is a bug.
            super().refuse(op, error)

    def report_warnings(self) -> None:
        """Those about the lowering are left to it. The stored types are gone by then."""
        self.aten.warnings.clear()
        super().report_warnings()

    def stand_ins(self, op: Operation) -> Sequence[Value | None] | None:
        specs = [self.kept_spec(result) for result in op.results]
        is_typed = [spec or is_absent(type_) for spec, type_ in zip(specs, op.result_types)]
        if self.errors or not all(is_typed):
            return None
        return [spec and self._stand_in(storage_spec(spec)) for spec in specs]

    def _stand_in(self, spec: Spec) -> Value:
        entry = self.aten.entry
        return self.aten.wrap(entry.insert_arg(ir_type(spec), len(entry.args)), spec)

    def kept_spec(self, result: SSAValue) -> Spec | None:
        return unlowered_spec(result)


class TolerantInference(Inference):
    """Goes on past an invalid op."""

    def stand_ins(self, op: Operation) -> Sequence[Value | None] | None:
        if op.parent is self.function.body.block:
            self.errors.clear()
        return super().stand_ins(op)


def inferred_specs(function: FuncOp) -> dict[SSAValue, Spec]:
    """The true types of the function's values, but for those in branches that are never taken."""
    inference = Inference(function)
    inference.lower_body()
    inference.raise_errors()
    inference.aten.close()
    values = inference.values.items()
    return {old: own_spec(new.spec, old.type) for old, new in values if isinstance(new, Value)}


def onnx_functions(module: ModuleOp) -> list[FuncOp]:
    functions = [op for op in module.walk() if isinstance(op, FuncOp)]
    return [
        function for function in functions if not function.is_declaration and holds_onnx(function)
    ]


def _needs_hint(value: SSAValue) -> bool:
    """A loop with no trips takes the unknown sizes of its scan outputs from the stored ones."""
    stored, inferred = stored_spec(value), spec_of(value.type)
    return (
        any(use.operation.name == "onnx.Yield" for use in value.uses)
        and isinstance(stored, TensorSpec)
        and isinstance(inferred, TensorSpec)
        and refined(stored, inferred) != inferred
    )


def _drop_hints(function: FuncOp, end: Operation) -> None:
    """But for those that an export needs: what the file knows of its outputs and we do not."""
    outputs = hinted_types(end)
    for op in function.walk():
        is_hinted = STORED_TYPES in op.attributes and not isinstance(op, Yield)
        if is_hinted and not any(map(_needs_hint, op.results)):
            del op.attributes[STORED_TYPES]
    if list(map(spec_of, outputs)) != list(map(spec_of, end.operand_types)):
        end.attributes[STORED_TYPES] = array(outputs)


def infer_shapes(module: ModuleOp) -> None:
    called = called_functions(module)
    for function in onnx_functions(module):
        set_inferred_types(function, inferred_specs(function), function.sym_name.data in called)


def set_inferred_types(function: FuncOp, specs: Mapping[SSAValue, Spec], is_called: bool) -> None:
    block = function.body.block
    assert block.last_op is not None
    fixed = set(block.last_op.operands if is_called else ())
    for value, spec in specs.items():
        owner = value.owner
        parent = owner if isinstance(owner, Operation) else owner.parent_op()
        declared = None if value.type.name.startswith("torch.") else spec_of(value.type)
        users = (use.operation.name for use in value.uses)
        if (
            declared
            and isinstance(parent, OnnxOp)
            and value not in fixed
            and all(name.startswith(TAKE_ANY_SHAPE) for name in users)
        ):
            tensor = refined(innermost(declared), innermost(spec))
            set_type(value, onnx_type(with_innermost(declared, tensor)))
    _drop_hints(function, block.last_op)
    if not fixed:
        function.update_function_type()


@dataclass(frozen=True)
class InferShapes(ModulePass):
    """Give each ONNX op's results the ranks and sizes that follow from the function's inputs."""

    name = "onnx-infer-shapes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        infer_shapes(op)
