"""Put ops in blocks, and turn Python values into operands, sharing what can be shared."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Any, TypeVar

from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ....dialects import torch_types
from ....dialects.base import Op
from ....dialects.constants import TensorAttr
from ....dialects.diagnostics import Invalid, Unsupported
from ....dialects.dtypes import DType
from ....dialects.specs import (
    Spec,
    TensorSpec,
    compatible,
    onnx_type,
    spec_of,
    torch_type,
    without_shape,
)
from ....dialects.torch import ATEN_OPS, literals, structural
from ....dialects.torch.literals import CONSTANT_OPS
from ....dialects.xdsl_internals import append_new
from ...sizes import INT64_MAX, INT64_MIN, Flag, IntList, Real, RuntimeValue, Symbol
from .values import OptionalValue, Tensor, TensorList, Value

_O = TypeVar("_O", bound=Operation)
_LIST_TYPES = {
    "int": torch_types.ListType(torch_types.INT),
    "float": torch_types.ListType(torch_types.FLOAT),
    "Tensor": torch_types.ListType(torch_types.ANY_TENSOR),
}
_RUNTIME_TYPES: dict[type, Attribute] = {
    Symbol: torch_types.INT,
    Flag: torch_types.BOOL,
    Real: torch_types.FLOAT,
    IntList: _LIST_TYPES["int"],
}


def ir_type(spec: Spec) -> Attribute:
    """See `TensorList` for why a container's type has no shape."""
    return torch_type(spec if isinstance(spec, TensorSpec) else without_shape(spec))


class Emitter:
    """Constants go in the entry block, where every region sees them."""

    def __init__(self, entry: Block) -> None:
        self.entry = self.block = entry
        self.location: LocationAttr = UNKNOWN_LOC
        self._constants: dict[Any, SSAValue] = {}
        self._scopes: list[dict[Any, Any]] = [{}]

    @contextmanager
    def inside(self, block: Block, scope: dict[Any, Any] | None = None) -> Generator[None]:
        """Build in a nested block. Add the op that holds it afterwards.

        To go on with a block later, give the same `scope` each time.
        """
        outer, location, self.block = self.block, self.location, block
        self._scopes.append({} if scope is None else scope)
        try:
            yield
        finally:
            self._scopes.pop()
            self.block, self.location = outer, location

    def recall(self, key: Any) -> Any:
        """What was remembered under `key` in this block or one around it."""
        for scope in self._scopes:
            if key in scope:
                return scope[key]
        return None

    def remember(self, key: Any, value: Any) -> Any:
        self._scopes[-1][key] = value
        return value

    def mark(self) -> tuple[Operation | None, int]:
        return self.block.last_op, len(self._scopes[-1])

    def abandon(self, mark: tuple[Operation | None, int]) -> None:
        """Take back the assertions made since `mark`. The other ops go once nothing uses them."""
        last, remembered = mark
        while len(self._scopes[-1]) > remembered:
            self._scopes[-1].popitem()
        for op in takewhile(lambda op: op is not last, reversed(self.block.ops)):
            if not op.results:
                self.block.erase_op(op)

    def append(self, op: _O) -> _O:
        op.location = self.location
        append_new(self.block, op)
        return op

    def shared(self, cls: type[Op], operands: Sequence[SSAValue], type_: Attribute) -> SSAValue:
        """The result of a pure op, which is added unless the same one is in scope."""
        key = (cls, id(type_), *operands)
        return self.recall(key) or self.remember(key, self.append(cls(operands, [type_])).result)

    def operands(self, key: str, values: Sequence[Any]) -> list[SSAValue]:
        parameters = ATEN_OPS[key].parameters
        return [self.operand(x, kind) for x, (_, kind) in zip(values, parameters, strict=True)]

    def operand(self, value: Any, kind: str = "Any") -> SSAValue:
        """`value` in the IR. `kind` is its type in the op's signature."""
        cls: type = type(value)  # pyright: ignore[reportUnknownVariableType]
        if cls is Tensor:
            return value.ssa or self._tensor(value)
        if cls in CONSTANT_OPS:
            return self._constant(value, kind)
        if cls is list or cls is tuple:
            return self._list(value, kind.removesuffix("?")[:-2].removesuffix("?"))
        if isinstance(value, RuntimeValue):
            ssa = self.recall(value) or self.remember(value, self._runtime(value))
            if kind.startswith("float") and cls is Symbol:
                return self.shared(ATEN_OPS["Float.Scalar"], [ssa], torch_types.FLOAT)
            return ssa
        if isinstance(value, DType):
            return self._constant(value.torch_code, "int")
        if isinstance(value, TensorList | OptionalValue):
            return self.typed(value, value.spec)
        if isinstance(value, SSAValue):
            return value  # pyright: ignore[reportUnknownVariableType]
        return self.operand(value.tolist(), kind)  # A NumPy scalar.

    def typed(self, value: Value, spec: Spec) -> SSAValue:
        """`value` as a value of exactly the type `ir_type(spec)`."""
        type_ = ir_type(spec)
        if isinstance(value, OptionalValue) and value.ssa is None:
            return self._optional(value.content, spec)
        if isinstance(type_, torch_types.OptionalType) and not isinstance(value, OptionalValue):
            return self._optional(value, spec)
        if isinstance(value, Tensor):
            return self.cast(self.operand(value), type_)
        if not compatible(without_shape(value.spec), spec):
            raise Invalid(f"has {value.spec} where {spec} is needed")
        if value.ssa is not None:
            return value.ssa
        assert isinstance(value, TensorList)
        items = [self.typed(item, TensorSpec(item.dtype)) for item in value.items or ()]
        return self.shared(structural.ListConstruct, items, type_)

    def cast(self, ssa: SSAValue, type_: Attribute) -> SSAValue:
        if ssa.type is type_ or ssa.type == type_:
            return ssa
        given, wanted = spec_of(ssa.type), spec_of(type_)
        if not (isinstance(given, TensorSpec) and wanted and compatible(given, wanted)):
            raise Invalid(f"has {given or ssa.type} where {wanted or type_} is needed")
        return self.shared(structural.StaticInfoCast, [ssa], type_)

    def _optional(self, content: Value | None, spec: Spec) -> SSAValue:
        assert not isinstance(spec, TensorSpec)
        inner = self.typed(content, without_shape(spec.element)) if content else self.operand(None)
        return self.shared(structural.Derefine, [inner], ir_type(spec))

    def _constant(self, given: Any, kind: str) -> SSAValue:
        cls: type = type(given)  # pyright: ignore[reportUnknownVariableType]
        if given is not None and kind.startswith(("float", "bool")):
            cls = float if kind[0] == "f" else bool
        elif cls is bool and kind.startswith(("Scalar", "int")):
            cls = int
        value: Any = None if given is None else cls(given)
        key = (cls, repr(value) if cls is float else value)  # As floats, 0.0 == -0.0.
        if key not in self._constants:
            if cls is int and not INT64_MIN <= value <= INT64_MAX:
                raise Unsupported(f"needs the integer {value}, which does not fit in 64 bits")
            self.entry.add_op(op := CONSTANT_OPS[cls].of(value))
            self._constants[key] = op.result
        return self._constants[key]

    def _list(self, items: Sequence[Any], kind: str) -> SSAValue:
        operands = tuple([self.operand(item, kind) for item in items])
        if kind == "Tensor" or any(isinstance(item, RuntimeValue) for item in items):
            return self.shared(structural.ListConstruct, operands, _LIST_TYPES[kind])
        if (kind, operands) not in self._constants:
            self.entry.add_op(op := structural.ListConstruct(operands, [_LIST_TYPES[kind]]))
            self._constants[kind, operands] = op.result
        return self._constants[kind, operands]

    def _runtime(self, value: RuntimeValue) -> SSAValue:
        type_ = _RUNTIME_TYPES[type(value)]
        if not value.key:
            return self.operand(value.operands[0])
        if value.key == "prim.tolist":
            return self.shared(structural.ToList, [self.operand(value.operands[0])], type_)
        return self.shared(ATEN_OPS[value.key], self.operands(value.key, value.operands), type_)

    def _tensor(self, tensor: Tensor) -> SSAValue:
        if (literal := tensor.literal) is None:
            return self.recall(tensor) or self.remember(tensor, self.from_items(tensor))
        spec = tensor.spec
        if tensor.dtype.torch_code is None:
            raise Unsupported(f"has element type {tensor.dtype}, which PyTorch lacks")
        # Equal weights stay apart, as parameters that training may change differently.
        is_weight = tensor.dtype.is_float and literal.shape
        key = tensor if is_weight or literal.count > 64 else literal
        if (ssa := self._constants.get(key)) is None:
            value = TensorAttr.of(literal, onnx_type(spec, True))
            op = literals.TensorLiteral(
                (), [torch_type(spec)], {"value": value}, (), tensor.location
            )
            self.entry.add_op(op)
            ssa = self._constants[key] = op.result
        tensor.ssa = ssa
        return ssa

    def from_items(self, tensor: Tensor) -> SSAValue:
        raise NotImplementedError
