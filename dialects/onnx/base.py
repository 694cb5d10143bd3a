"""What all ONNX operators share: an opset, a schema, and attributes as Python values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from xdsl.dialects.builtin import BytesAttr
from xdsl.ir import Attribute, Operation, OpTraits, TypeAttribute
from xdsl.traits import ConstantLike, Pure, RecursiveMemoryEffect

from .. import attributes as attrs
from ..base import Op, traits
from ..constants import Elements, TensorAttr, as_tensor_attr
from ..diagnostics import Diagnostic, Error, Invalid
from ..dtypes import BY_ONNX_CODE, F32, I64, STRING
from ..specs import dtype_of, element_type
from .folding import Canonicalizes, Folds
from .python_values import kind_of, plain_value
from .schema import NEWEST_OPSET, NO_SCHEMA, Key, Schema, newest_opset, schema_of

if TYPE_CHECKING:
    from xdsl.parser import Parser
    from xdsl.printer import Printer

OPSET = "onnx.opset"
"""On an op, or on the function or module around it. Without one, the opset is the newest."""

TORCH_FUNCTION_OPSET = "torch.onnx_meta.opset_version"

STORED_TYPES = "onnx.stored_types"
"""The result types that a model file gave. They may be stale, so they are only hints."""

DEFAULT_OF = "onnx.default_of"
"""On a constant: the name of the input whose default value it is."""

_T = TypeVar("_T")


class Accessor(Generic[_T]):
    """An attribute of an op as a Python value, or its default. Setting None takes it away."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, op: OnnxOp | None, owner: object = None) -> _T:
        return self if op is None else op.attribute(self.name)  # pyright: ignore[reportReturnType]

    def __set__(self, op: OnnxOp, value: _T | None) -> None:
        op.set_attribute(self.name, value)


def _with_rewrites(own: OpTraits) -> OpTraits:
    return traits(*own, Folds(), Canonicalizes())


class OnnxOp(Op):
    """An operator of any domain. An absent operand or result has type `none`."""

    traits = OpTraits(lambda: (Pure(),))
    domain: ClassVar[str] = ""
    op_type: ClassVar[str]
    """The operator's name in ONNX, which onnx-mlir's other spellings of it inherit."""
    fixed_opset: ClassVar[int | None] = None
    """The opset that a name such as `onnx.SoftmaxV11` gives."""
    checks: ClassVar[tuple[Callable[[OnnxOp], None], ...]] = ()
    """The verifier. It needs the op classes, so the dialect sets it once they exist."""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls) and not any("op_type" in vars(base) for base in cls.__mro__):
            cls.op_type = cls.name.removeprefix("onnx.")
            cls.traits = _with_rewrites(cls.traits)

    @classmethod
    def newest_schema(cls) -> Schema:
        return schema_of(cls.op_type, newest_opset(cls.op_type, cls.domain), cls.domain)

    @property
    def key(self) -> Key:
        """Which operator it is. `op_type` alone does not say: domains reuse names."""
        return self.domain, self.op_type

    @property
    def title(self) -> str:
        """What messages call it."""
        return self.name

    @property
    def opset(self) -> int:
        return self.fixed_opset or opset_at(self)

    @property
    def schema(self) -> Schema:
        return schema_of(self.op_type, self.opset)

    @property
    def version(self) -> int:
        """The opset in which this op's meaning was last changed."""
        return self.schema.since

    def attribute(self, name: str) -> Any:
        """One that this version lacks has the newest version's default."""
        if (given := self.attributes.get(name)) is not None:
            return decode_attribute(given)
        known = self.schema.attributes.get(name) or self.newest_schema().attributes.get(name)
        return known and known.default

    def set_attribute(self, name: str, value: Any) -> None:
        """By its ONNX name. None takes it away, so that the default holds."""
        if value is None:
            self.attributes.pop(name, None)
            return
        try:
            self.attributes |= encode_attributes(self.schema, {name: value})
        except Invalid as error:
            raise Error(Diagnostic.at(self, str(error))) from None

    def verify_(self) -> None:
        for check in self.checks:
            check(self)


class RandomOp(OnnxOp):
    """Two of these with the same operands differ, so they are not merged."""

    traits = traits()


class RegionOp(OnnxOp):
    """Its graph attributes are regions, `then_branch` before `else_branch`."""

    traits = traits(RecursiveMemoryEffect())


class _PureUnlessAnInput(Pure):
    """A default value must outlast its uses, since callers may still give that input."""

    @classmethod
    def get_effects(cls, op: Operation) -> Any:
        return None if DEFAULT_OF in op.attributes else super().get_effects(op)


class ConstantBase(OnnxOp):
    """`onnx.Constant dense<...> : type`, the one op with a custom form."""

    traits = traits(_PureUnlessAnInput(), ConstantLike())

    @property
    def elements(self) -> Elements:
        """The value, whichever attribute holds it."""
        if "value" in self.attributes:
            return as_tensor_attr(self.attributes["value"]).elements
        import numpy as np

        for kind, dtype in (("float", F32), ("int", I64), ("string", STRING)):
            for name in (f"value_{kind}", f"value_{kind}s"):
                if name in self.attributes:
                    return Elements.from_array(np.array(self.attribute(name), dtype.numpy))
        raise Invalid("has no value")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        from ..dense_syntax import parse_optional_dense

        attributes = parser.parse_optional_attr_dict()
        if (value := parse_optional_dense(parser)) is not None:
            return cls.create(result_types=[value.type], attributes={"value": value, **attributes})
        parser.parse_punctuation(":")
        return cls.create(result_types=[parser.parse_type()], attributes=attributes)

    def print(self, printer: Printer) -> None:
        value = self.attributes.get("value")
        if isinstance(value, TensorAttr) and value.type == self.result.type:
            printer.print_op_attributes(self.attributes, reserved_attr_names=["value"])
            printer.print_string(" ")
            printer.print_attribute(value)
        else:
            printer.print_op_attributes(self.attributes)
            printer.print_string(" : ")
            printer.print_attribute(self.result.type)


def opset_at(op: Operation) -> int:
    """The default domain's opset at `op`."""
    declared = declared_opset(op)
    return NEWEST_OPSET if declared is None else declared


def declared_opset(op: Operation) -> int | None:
    """That of `op` or an op around it. torch-mlir's importer has its own name for it."""
    parent: Operation | None = op
    while parent is not None:
        given = parent.attributes
        if (opset := given.get(OPSET, given.get(TORCH_FUNCTION_OPSET))) is not None:
            if not isinstance(number := attrs.to_python(opset), int):
                raise Invalid(f"has opset {opset}, which is no integer")
            return number
        region = parent.parent and parent.parent.parent
        parent = region and region.parent
    return None


def decode_attribute(attribute: Attribute) -> Any:
    """An element type, as in `to = f32`, gives its ONNX code."""
    if (value := attrs.to_python(attribute)) is not attribute:
        return value
    if isinstance(attribute, TensorAttr):
        return attribute.elements
    if isinstance(attribute, TypeAttribute) and (dtype := dtype_of(attribute)):
        return dtype.onnx_code
    return attribute


def encode_attribute(kind: str, value: Any) -> Attribute:
    """`value` as the attribute that stands for an ONNX attribute of that kind."""
    match kind:
        case "INT":
            return attrs.integer(int(value), signed=True)
        case "INTS":
            return attrs.array([attrs.integer(int(item)) for item in value])
        case "FLOAT":
            return attrs.float32(value)
        case "STRING":
            return BytesAttr(value) if isinstance(value, bytes) else attrs.string(value)
        case "TENSOR" | "SPARSE_TENSOR":
            return TensorAttr.of(value)
        case "TYPE_PROTO":
            return value
        case _:
            return attrs.array([encode_attribute(kind.removesuffix("S"), item) for item in value])


def encode_attributes(schema: Schema, values: Mapping[str, Any]) -> dict[str, Attribute]:
    """Python values as an operator's attributes. Those that are None are left out."""
    encoded: dict[str, Attribute] = {}
    for name, value in values.items():
        if value is None:
            continue
        if schema is not NO_SCHEMA and name not in schema.attributes:
            raise Invalid(f"has no attribute '{name}' in version {schema.since}")
        kind = kind_of(value) if schema is NO_SCHEMA else schema.attributes[name].kind
        try:
            plain = plain_value(kind, value)
        except (TypeError, ValueError, KeyError):
            raise Invalid(f"needs {kind.lower()} as attribute '{name}', not {value!r}") from None
        is_type = name == "to" and schema is not NO_SCHEMA and plain in BY_ONNX_CODE
        encoded[name] = (
            element_type(BY_ONNX_CODE[plain]) if is_type else encode_attribute(kind, plain)
        )
    return encoded
