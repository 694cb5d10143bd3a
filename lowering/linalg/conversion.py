"""Rebuild one function of the torch dialect in linalg, op by op."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from functools import partial
from typing import Any

from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ...dialects import dtypes, torch_types
from ...dialects.diagnostics import Diagnostic, Error, Invalid, Unsupported
from ...dialects.functions import NEEDS_WEIGHTS, inputs_of, seed_of
from ...dialects.specs import TensorSpec, spec_of
from ...dialects.torch import ATEN_OPS, literals, structural
from ...dialects.torch.aten import AtenOp
from ...dialects.torch.operator import Operator
from ...support.progress import track
from ..sizes import Condition, Flag, Size, Symbol, as_int, equal
from .builder import Linalg, Tensor
from .builder.control import Unranked, branch, loop
from .case_split import apply_in_cases, rule_for
from .foreign import ForeignOps
from .rules import numbers
from .signatures import builtin_type, entering, leaving


def _key_of(op: Operation) -> str | None:
    if isinstance(op, Operator):
        key = op.operator_name.removeprefix("torch.").removeprefix("aten.")
        return key if key in ATEN_OPS else None
    return op.key if isinstance(op, AtenOp) else None


def _has_torch_types(op: Operation) -> bool:
    return any(value.type.name.startswith("torch.") for value in (*op.operands, *op.results))


class FunctionConversion:
    """Goes on after an op is refused, so that one run lists all that it cannot lower.

    The ops in `strict` are known to broadcast no size that is only known at run time.
    A target that needs work-arounds gives its own subclass as the `builder`.
    """

    def __init__(
        self, function: FuncOp, strict: Container[Operation], builder: type[Linalg]
    ) -> None:
        self.function, self.strict = function, strict
        self.b = builder(Block())
        self.values: dict[SSAValue, Any] = {}
        """What each value became. One that follows from a refused op is missing."""
        self.foreign = ForeignOps(self.b, self.values, self._lower)
        self._errors: dict[Diagnostic, Exception] = {}
        self._current: Operation = function
        """The innermost op that is being lowered, or on which that failed."""

    def run(self, is_called: bool) -> Block:
        """The new body. A function that others call keeps the result types that they expect."""
        if len(self.function.body.blocks) != 1:
            raise Error(Diagnostic.at(self.function, "must have one block to be lowered"))
        source, self.b.is_called = self.function.body.block, is_called
        self._bind_arguments(source)
        *body, end = source.ops
        for op in track(body, "lower to linalg", body.__len__):
            try:
                self._lower_if_ready(op)
            except Exception as error:  # Invalid IR can trip a rule in any way.
                self._refuse(self._current, error)
        if not self._errors:
            self._return(end, exact=is_called)
        if self._errors:
            raise Error(*self._errors) from next(iter(self._errors.values()))
        return self.b.entry

    def origins(self) -> dict[SSAValue, SSAValue]:
        """What the tensors became. An unsigned one has lost its type, and cannot be compared."""
        return {
            source: value.ssa
            for source, value in self.values.items()
            if isinstance(value, Tensor)
            and value.dtype.kind != "uint"
            and self.b.entry.is_ancestor(value.ssa.owner)
        }

    def _refuse(self, op: Operation, error: Exception, subject: str = "") -> None:
        known = isinstance(error, Invalid | Unsupported)
        reason = str(error) if known else f"cannot be lowered ({type(error).__name__}: {error})"
        self._errors.setdefault(Diagnostic.at(op, subject + reason[:400]), error)

    def _bind_arguments(self, source: Block) -> None:
        b, first_named = self.b, dict[str, tuple[Size, str]]()
        b.location = self.function.location
        for argument, port in zip(source.args, inputs_of(self.function)):
            try:
                type_ = builtin_type(argument.type)
                ssa = b.entry.insert_arg(type_, len(b.entry.args), argument.location)
                ssa.name_hint = argument.name_hint
                value = self.values[argument] = entering(b, ssa, argument.type)
            except Unsupported as error:
                self._refuse(self.function, error, f"input {port.name!r} ")
                continue
            if not isinstance(value, Tensor):
                continue
            shape = list(value.shape)
            for axis, name in port.shared_names.items():
                if axis < len(shape) and isinstance(own := shape[axis], Symbol):
                    place = f"axis {axis} of input {port.name!r}"
                    shape[axis], first = first_named.setdefault(name, (own, place))
                    message = f"size {name!r} on {first} and on {place} must agree"
                    b.require(equal(shape[axis], own), message)
            self.values[argument] = value.with_shape(shape)
            if b.input_size is None:
                b.input_size = next((size for size in shape if isinstance(size, Symbol)), None)

    def _return(self, end: Operation, exact: bool) -> None:
        self.b.location, results = end.location, list[SSAValue]()
        for index, value in enumerate(end.operands):
            try:
                results.append(leaving(self.b, self.values[value], value.type, exact))
            except Unsupported as error:
                self._refuse(self.function, error, f"output {index} ")
        self.b.entry.add_op(op := ReturnOp(*results))
        op.location = end.location

    def _lower_if_ready(self, op: Operation) -> None:
        used = (value for inner in op.walk() for value in inner.operands)
        if not self._errors or all(x in self.values or op.is_ancestor(x.owner) for x in used):
            self._lower([op])
            return
        for inner in op.walk():
            if key := _key_of(inner):
                self._current = inner
                rule_for(key)

    def _lower(self, ops: Iterable[Operation]) -> None:
        b, values, outer = self.b, self.values, self._current
        for op in ops:
            self._current, b.location = op, op.location
            results = self._results(op, [values[value] for value in op.operands])
            for old, new in zip(op.results, results, strict=True):
                values[old] = self._as_declared(new, old.type)
        self._current = outer

    def _lower_region(self, region: Region, arguments: Sequence[Any] = ()) -> list[Any]:
        self.values.update(zip(region.block.args, arguments))
        *body, end = region.block.ops
        self._lower(body)
        return [self.values[value] for value in end.operands]

    def _results(self, op: Operation, operands: list[Any]) -> Sequence[Any]:
        b = self.b
        if key := _key_of(op):
            return self._apply(op, key, operands)
        if isinstance(op, literals.ScalarConstant):
            return [op.value]
        if isinstance(op, literals.TensorLiteral):
            return [b.literal(op.elements)]
        if isinstance(op, structural.ListConstruct):
            return [operands]
        if isinstance(op, structural.ListUnpack):
            return operands[0]
        if isinstance(op, structural.Cast):
            return operands
        if isinstance(op, structural.ToList):
            return [numbers.to_list(b, operands[0])]
        if isinstance(op, structural.RuntimeAssert):
            b.require(operands[0], op.message)
            return []
        if isinstance(op, structural.If):
            return branch(b, operands[0], *(partial(self._lower_region, r) for r in op.regions))
        if isinstance(op, structural.Loop):
            trips, start, *carried = operands
            return loop(b, trips, carried, partial(self._trip, op.regions[0]), start, key=op)
        if isinstance(op, CallOp) and _has_torch_types(op):
            return self._call(op, operands)
        if op.name == "util.global.load":
            raise Unsupported(NEEDS_WEIGHTS)
        if op.name.startswith("torch."):
            raise Unsupported("is not lowered to linalg")
        return self.foreign.results(op)

    def _apply(self, op: Operation, key: str, operands: list[Any]) -> Sequence[Any]:
        if key == "prim.NumToTensor.Scalar":  # torch-mlir lets the declared type decide.
            spec = spec_of(op.results[0].type)
            operands.append(spec.dtype if isinstance(spec, TensorSpec) else None)
            return [rule_for(key)(self.b, *operands)]
        for index, (_, kind) in enumerate(ATEN_OPS[key].parameters):
            if kind.startswith("ScalarType") and (code := operands[index]) is not None:
                if code not in dtypes.BY_TORCH_CODE:
                    raise Unsupported("needs a known element type")
                operands[index] = dtypes.BY_TORCH_CODE[code]
        self.b.strict, self.b.seed = op in self.strict, seed_of(op) or 0
        return apply_in_cases(self.b, key, operands)

    def _trip(self, body: Region, trip: Size, carried: list[Any]) -> tuple[Condition, list[Any]]:
        go_on, *values = self._lower_region(body, [trip, *carried])
        return go_on, values

    def _call(self, op: CallOp, operands: list[Any]) -> list[Any]:
        b = self.b
        arguments = [leaving(b, x, old.type, exact=True) for x, old in zip(operands, op.operands)]
        b.block.add_op(call := CallOp(op.callee, arguments, [*map(builtin_type, op.result_types)]))
        call.location, call.attributes = op.location, dict(op.attributes)
        return [entering(b, new, old.type) for new, old in zip(call.results, op.results)]

    def _as_declared(self, value: Any, type_: Attribute) -> Any:
        """`value`, with what its torch type knows beyond what its rule did."""
        if type_ == torch_types.INT and isinstance(value, bool | Flag):
            return as_int(value)
        if type_ == torch_types.FLOAT:
            return numbers.as_float(self.b, value)
        spec = spec_of(type_)
        if not isinstance(spec, TensorSpec) or spec.shape is None:
            return value
        if isinstance(value, Unranked):
            self.b.require(equal(value.rank, len(spec.shape)), f"a tensor must be {spec}")
            value = value.at_rank(len(spec.shape))
        if not isinstance(value, Tensor):
            return value
        if value.rank != len(spec.shape) or spec.dtype not in (None, value.dtype):
            raise Invalid(f"gives {value.dtype} of rank {value.rank}, but its type is {spec}")
        shape = [own if size is None else size for own, size in zip(value.shape, spec.shape)]
        if tuple(shape) == value.shape:
            return value
        self.b.require_shape(value, shape, f"a tensor must be {spec}")
        return value.with_shape(shape)
