"""The torch dialect's constants."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, Any, ClassVar, Self

from xdsl.dialects.builtin import BoolAttr, f64
from xdsl.ir import Attribute
from xdsl.traits import Pure

from .. import attributes as attrs
from .. import torch_types
from ..base import traits
from ..constants import Elements, as_tensor_attr
from ..diagnostics import Invalid
from ..specs import TensorSpec, spec_of
from .base import TorchOp

if TYPE_CHECKING:
    from xdsl.parser import Parser
    from xdsl.printer import Printer


class ScalarConstant(TorchOp):
    """`torch.constant.KIND value`."""

    traits = traits(Pure())
    TYPE: ClassVar[Attribute]
    PYTHON_TYPE: ClassVar[Any]

    @property
    def value(self) -> Any:
        return attrs.to_python(self.attributes["value"])

    @classmethod
    def of(cls, value: Any) -> Self:
        return cls((), (cls.TYPE,), {"value": cls.encode(value)})

    @staticmethod
    def encode(value: Any) -> Attribute:
        raise NotImplementedError

    @staticmethod
    def parse_value(parser: Parser) -> Any:
        raise NotImplementedError

    def print_value(self, printer: Printer) -> None:
        printer.print_attribute(self.attributes["value"])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls.of(cls.parse_value(parser))
        op.attributes.update(parser.parse_optional_attr_dict())
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        self.print_value(printer)
        if len(self.attributes) > 1:
            printer.print_op_attributes(self.attributes, reserved_attr_names=["value"])

    def verify_(self) -> None:
        self.expect_counts(0, 1)
        has_value = "value" in self.attributes and isinstance(self.value, self.PYTHON_TYPE)
        if not has_value or self.result.type != self.TYPE:
            raise Invalid(f"needs a value and a result of type {self.TYPE}")


class ConstantInt(ScalarConstant):
    name = "torch.constant.int"
    TYPE, PYTHON_TYPE = torch_types.INT, int

    @staticmethod
    def encode(value: Any) -> Attribute:
        return attrs.integer(value)

    @staticmethod
    def parse_value(parser: Parser) -> int:
        start, value = parser.pos, parser.parse_integer(allow_boolean=False)
        if not -(2**63) <= value < 2**63:
            parser.raise_error("integer does not fit in 64 bits", start)
        return value

    def print_value(self, printer: Printer) -> None:
        printer.print_string(str(self.value))


class ConstantFloat(ScalarConstant):
    name = "torch.constant.float"
    TYPE, PYTHON_TYPE = torch_types.FLOAT, float

    @staticmethod
    def encode(value: Any) -> Attribute:
        return attrs.float64(value)

    @staticmethod
    def parse_value(parser: Parser) -> float:
        start, number = parser.pos, parser.parse_number()
        if isinstance(number, float):
            return number
        if not parser.lexer.input.content.startswith("0x", start) or number >> 64:
            parser.raise_error("expected a float, or its 64 bits in hexadecimal", start)
        return struct.unpack("<d", number.to_bytes(8, "little"))[0]

    def print_value(self, printer: Printer) -> None:
        printer.print_float(self.value, f64)


class ConstantBool(ScalarConstant):
    name = "torch.constant.bool"
    TYPE, PYTHON_TYPE = torch_types.BOOL, int

    @property
    def value(self) -> bool:
        return bool(super().value)

    @staticmethod
    def encode(value: Any) -> Attribute:
        return BoolAttr.from_bool(value)

    @staticmethod
    def parse_value(parser: Parser) -> bool:
        return parser.parse_boolean()


class ConstantStr(ScalarConstant):
    name = "torch.constant.str"
    TYPE, PYTHON_TYPE = torch_types.STR, str

    @staticmethod
    def encode(value: Any) -> Attribute:
        return attrs.string(value)

    @staticmethod
    def parse_value(parser: Parser) -> str:
        return parser.parse_str_literal()


class ConstantDevice(ConstantStr):
    name = "torch.constant.device"
    TYPE = torch_types.DeviceType(None)


class ConstantNone(ScalarConstant):
    name = "torch.constant.none"
    TYPE = torch_types.NONE

    @property
    def value(self) -> None:
        return None

    @classmethod
    def of(cls, value: None = None) -> Self:
        return cls((), (cls.TYPE,))

    @staticmethod
    def parse_value(parser: Parser) -> None:
        return None

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)

    def verify_(self) -> None:
        if self.args or self.regions or self.result_types != (self.TYPE,):
            raise Invalid(f"takes no operands and gives one {self.TYPE}")


class TensorLiteral(TorchOp):
    """A constant tensor. Its location is the weight's name, if it has one."""

    name = "torch.vtensor.literal"
    traits = traits(Pure())

    @property
    def elements(self) -> Elements:
        return as_tensor_attr(self.attributes.get("value")).elements

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        from ..dense_syntax import parse_optional_dense

        with parser.in_parens():
            value = parser.expect(lambda: parse_optional_dense(parser), "expected dense<...>")
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        return cls((), [parser.parse_type()], {"value": value, **attributes})

    def print(self, printer: Printer) -> None:
        printer.print_string("(")
        printer.print_attribute(self.attributes["value"])
        printer.print_string(")")
        printer.print_op_attributes(self.attributes, reserved_attr_names=["value"])
        printer.print_string(" : ")
        printer.print_attribute(self.result.type)

    def verify_(self) -> None:
        self.expect_counts(0, 1)
        actual = TensorSpec(self.elements.dtype, self.elements.shape)
        if spec_of(self.result.type) != actual:
            raise Invalid(f"holds {actual}, but is declared as {self.result.type}")


CONSTANT_OPS: dict[type, type[ScalarConstant]] = {
    int: ConstantInt,
    float: ConstantFloat,
    bool: ConstantBool,
    str: ConstantStr,
    type(None): ConstantNone,
}
