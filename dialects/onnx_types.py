"""The onnx dialect's own types, spelled as onnx-mlir spells them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from xdsl.ir import Attribute, Data, TypeAttribute

if TYPE_CHECKING:
    from xdsl.parser import AttrParser
    from xdsl.printer import Printer


class PlainType(Data[None], TypeAttribute):
    """A type that is only a name."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> None:
        return None

    def print_parameter(self, printer: Printer) -> None:
        pass


class StringType(PlainType):
    name = "onnx.String"


class _Container(Data[Attribute], TypeAttribute):
    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Attribute:
        with parser.in_angle_brackets():
            return parser.parse_type()

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_attribute(self.data)


class SequenceType(_Container):
    name = "onnx.Seq"


class OptionalType(_Container):
    name = "onnx.Opt"


STRING = StringType(None)
TYPES: list[type[Attribute]] = [StringType, SequenceType, OptionalType]
