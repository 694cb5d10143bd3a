"""Rebuild one function in the torch dialect, op by op."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.traits import SymbolTable

from ...dialects.captures import needed_values
from ...dialects.diagnostics import Diagnostic, Error, Invalid, Unsupported, warn
from ...dialects.functions import inputs_of
from ...dialects.onnx import Custom, NoValue, OnnxOp
from ...dialects.onnx.base import ConstantBase
from ...dialects.onnx.hints import stored_spec
from ...dialects.specs import (
    OptionalSpec,
    compatible,
    innermost,
    is_absent,
    onnx_type,
    spec_of,
    storage_spec,
)
from ...dialects.torch import literals
from ...support.progress import track
from ..copying import copy_of, has_ops_to_lower
from ..shape_rules import result_shapes
from ..sizes import Size, equate_by_name
from .builder import Aten, Tensor, Value
from .builder.aten import Decomposition
from .builder.control import SubgraphFailed
from .builder.emitter import ir_type
from .builder.lists import content_of, without_item_shapes
from .case_split import apply_in_cases
from .foreign import from_builtin, to_builtin, with_sizes
from .rank_forks import RankForks
from .rules.registry import rule_for
from .rules.storage import storage_constant
from .storage_types import check_strings, own_spec

_MAX_WARNINGS = 3


def converted_type(type_: Attribute) -> Attribute:
    spec = None if type_.name.startswith("torch.") else spec_of(type_)
    return ir_type(storage_spec(spec)) if spec else type_


def holds_onnx(function: FuncOp) -> bool:
    """Whether it has ONNX ops, or is a graph that only passes values on."""
    if any(op.name.startswith("onnx.") for op in function.walk()):
        return True
    types = (*function.function_type.inputs, *function.function_type.outputs)
    return all(isinstance(op, ReturnOp | CallOp) for op in function.body.walk()) and any(
        converted_type(type_) is not type_ for type_ in types
    )


class FunctionConversion:
    """Goes on after an op is refused, so that one run lists all that it cannot lower."""

    lowers_every_op = True

    def __init__(
        self, function: FuncOp, decompositions: Mapping[str, Decomposition] | None = None
    ) -> None:
        self.function = function
        self.aten = Aten(Block(), decompositions)
        self.aten.lower_region = self.lower_region
        self.values: dict[SSAValue, Value | SSAValue | None] = {}
        """What each value became. One that follows from a refused op is missing."""
        self.errors: dict[Diagnostic, Exception] = {}
        self.kept: set[Operation] = set()
        """The copies of the ops that were not ONNX's."""
        self._stale: dict[Operation, Diagnostic] = {}
        self._forks: RankForks | None = None
        """Only for `run`. Inference needs each value's one type that holds on every path."""

    def run(self, keep_result_types: bool) -> Block:
        """The new body. A function that others call keeps the result types that they expect."""
        if self.lowers_every_op:
            self._forks = RankForks(self.function, self.aten, self.values, self._lower_on_one_path)
        self.lower_body()
        source, aten = self.function.body.block, self.aten
        if not self.errors and (end := source.last_op):
            aten.location = end.location
            try:
                declared = self.function.function_type.outputs.data
                results = [
                    self._as_type(value, converted_type(type_))
                    if keep_result_types
                    else aten.operand(self.values[value])
                    for value, type_ in zip(end.operands, declared)
                ]
                aten.append(ReturnOp(*results))
            except (Invalid, Unsupported) as error:
                self.refuse(self.function, error)
        self.raise_errors()
        return aten.entry

    def lower_body(self) -> None:
        if len(self.function.body.blocks) != 1:
            raise Error(Diagnostic.at(self.function, "must have one block to be lowered"))
        source = self.function.body.block
        self._bind_arguments(source, self.aten.entry)
        self._equate_named_sizes(source)
        self._lower_ops(source, track(source.ops, "lower", source.ops.__len__))
        self.report_warnings()

    def report_warnings(self) -> None:
        for kind in (self._stale.values(), dict.fromkeys(self.aten.warnings)):
            for diagnostic in islice(kind, _MAX_WARNINGS):
                warn(diagnostic)

    def raise_errors(self) -> None:
        if self.errors:
            raise Error(*self.errors) from next(iter(self.errors.values()))

    def lower_region(self, region: Region, arguments: Sequence[Value | None]) -> list[Any]:
        block, location = region.block, self.aten.location
        self.values.update(zip(block.args, arguments, strict=True))
        outer, self.errors = self.errors, {}
        succeeded = self._lower_ops(block, block.ops)
        errors, self.errors, self.aten.location = self.errors, outer, location
        assert block.last_op is not None
        if not succeeded or any(value not in self.values for value in block.last_op.operands):
            raise SubgraphFailed(errors)
        return [self.values[value] for value in block.last_op.operands]

    def refuse(self, op: Operation, error: Exception) -> None:
        known = isinstance(error, Invalid | Unsupported)
        reason = str(error) if known else f"cannot be lowered ({type(error).__name__}: {error})"
        self.errors.setdefault(Diagnostic.at(op, reason[:400]), error)

    def argument_type(self, type_: Attribute) -> Attribute:
        return converted_type(type_)

    def _bind_arguments(self, source: Block, target: Block) -> None:
        for argument in source.args:
            ssa = target.insert_arg(
                self.argument_type(argument.type), argument.index, argument.location
            )
            ssa.name_hint = argument.name_hint
            try:
                self.values[argument] = self._wrapped(ssa, argument.type)
            except Unsupported as error:
                self.refuse(self.function, Unsupported(f"input {argument.index} {error}"))

    def _equate_named_sizes(self, source: Block) -> None:
        first_named: dict[str, Size] = {}
        has_regions = any(op.regions for op in source.ops)
        for argument, port in zip(source.args, inputs_of(self.function)):
            if isinstance(value := self.values.get(argument), Tensor):
                equate_by_name(value.sizes or (), port.shared_names, first_named)
                for axis, size in enumerate(value.sizes or ()) if has_regions else ():
                    if name := port.shared_names.get(axis):
                        self.aten.decomposed("named_size", name, size, first_named[name])

    def _wrapped(self, ssa: SSAValue, source_type: Attribute) -> Value | SSAValue | None:
        spec = spec_of(source_type)
        if is_absent(source_type):
            return None
        is_foreign = source_type.name.startswith("torch.") and spec and not innermost(spec).dtype
        if spec is None or is_foreign:
            return ssa
        if not ssa.type.name.startswith("torch."):
            return from_builtin(self.aten, ssa)
        spec = storage_spec(spec)
        if ssa.type != ir_type(spec):  # A list whose type has a shape, as torch-mlir writes it.
            return without_item_shapes(self.aten, ssa, spec)
        return self.aten.wrap(ssa, spec)

    def _lower_ops(self, block: Block, ops: Any) -> bool:
        succeeded, values = True, self.values
        for op in self._forks.remaining(block, ops) if self._forks else ops:
            if op is block.last_op:
                break
            self.aten.location = op.location
            try:
                results = self._lower_op(op)
            except SubgraphFailed as failure:
                self.errors.update(failure.errors)
                results = None
            except Exception as error:  # An invalid model can trip a rule in any way.
                self.refuse(op, error)
                results = None
            results = self.stand_ins(op) if results is None else results
            if results is None:
                succeeded = False
                for result in op.results:
                    values.pop(result, None)
            else:
                values.update(zip(op.results, results))
        return succeeded

    def _lower_on_one_path(self, op: Operation) -> Sequence[Value | SSAValue | None] | None:
        """A stored type need not hold on every path."""
        stale, self._stale = self._stale, {}
        try:
            return self._lower_op(op)
        finally:
            self._stale = stale

    def stand_ins(self, op: Operation) -> Sequence[Value | None] | None:
        """Values to go on with in place of a refused op's results."""
        return None

    def _lower_op(self, op: Operation) -> Sequence[Value | SSAValue | None] | None:
        if isinstance(op, ConstantBase | literals.TensorLiteral):
            return [storage_constant(self.aten, op.elements)]
        if isinstance(op, NoValue | literals.ConstantNone):
            return [None]
        if not isinstance(op, OnnxOp):
            return self._copy(op) if all(x in self.values for x in needed_values(op)) else None
        check_strings(op)
        if not all(value in self.values for value in op.args):
            self._check_without_operands(op)
            return None
        operands = [self.values[value] for value in op.args]
        for value, operand in zip(op.args, operands):
            if isinstance(operand, SSAValue):
                raise Unsupported(f"has an operand of type {value.type} that is not from ONNX")
        results = apply_in_cases(self.aten, op, operands)
        results += [None] * (len(op.results) - len(results))
        return [self._checked(op, old, new) for old, new in zip(op.results, results)]

    def _check_without_operands(self, op: OnnxOp | Custom) -> None:
        for inner in op.walk():
            try:
                if isinstance(inner, OnnxOp | Custom) and not isinstance(inner, ConstantBase):
                    rule_for(inner)
            except Unsupported as error:
                self.refuse(inner, error)

    def _checked(self, op: Operation, result: SSAValue, value: Value | None) -> Value | None:
        if (declared := spec_of(result.type)) is None:
            return None
        if value is None:
            raise Unsupported("has a result that its rule does not give")
        if not isinstance(declared, OptionalSpec):
            value = content_of(self.aten, value)
        spec = own_spec(value.spec, onnx_type(declared))
        if innermost(declared).dtype not in (None, innermost(spec).dtype):
            raise Invalid(f"gives {spec}, but its result is declared as {declared}")
        if (stored := stored_spec(result)) and not compatible(spec, stored):
            message = f"gives {spec}, so its stored type {stored} is stale and was ignored"
            self._stale[op] = Diagnostic.at(op, message)
        return value

    def _as_type(self, source: SSAValue, type_: Attribute) -> SSAValue:
        value, spec = self.values[source], spec_of(type_)
        if isinstance(value, Value) and not type_.name.startswith("torch."):
            return to_builtin(self.aten, value, type_)
        if isinstance(value, Value) and not isinstance(value, Tensor) and spec:
            return self.aten.cast(self.aten.typed(value, spec), type_)
        return self.aten.cast(self.aten.operand(value), type_)

    def _copy(self, op: Operation) -> list[Value | SSAValue | None]:
        """An op of another dialect stays as it is. A call's types change with its callee's."""
        if _calls_lowered_function(op):
            operands = [self._as_type(x, converted_type(x.type)) for x in op.operands]
            types = [converted_type(type_) for type_ in op.result_types]
            copy = op.create(
                operands=operands,
                result_types=types,
                properties=op.properties,
                attributes=op.attributes,
            )
        elif has_ops_to_lower(op):
            copy = op.clone_without_regions({x: self._as_type(x, x.type) for x in op.operands})
            for old, new in zip(op.regions, copy.regions):
                new.add_block([self._copy_block(block) for block in old.blocks])
        else:
            copy = copy_of(op, lambda value: self._as_type(value, value.type))
            self.kept.update(copy.walk())
        self.aten.location = op.location
        self.kept.add(self.aten.append(copy))
        for old, new in zip(op.results, copy.results):
            new.name_hint = old.name_hint
        results = [self._wrapped(new, old.type) for old, new in zip(op.results, copy.results)]
        given = (self.values[operand] for operand in op.operands)
        shapes = result_shapes(op, [x.sizes if isinstance(x, Tensor) else None for x in given])
        return [with_sizes(self.aten, *each) for each in zip(results, shapes)]

    def _copy_block(self, source: Block) -> Block:
        block = Block(arg_types=source.arg_types)
        with self.aten.inside(block):
            for old, new in zip(source.args, block.args):
                self.values[old] = self._wrapped(new, old.type)
            if not self._lower_ops(source, source.ops):
                raise SubgraphFailed({})
            if source.last_op is not None and self._lower_op(source.last_op) is None:
                raise SubgraphFailed({})
        return block


def _calls_lowered_function(op: Operation) -> bool:
    callee = SymbolTable.lookup_symbol(op, op.callee) if isinstance(op, CallOp) else None
    return isinstance(callee, FuncOp) and holds_onnx(callee)
