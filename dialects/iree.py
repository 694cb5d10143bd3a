"""The few ops with which IREE's text refers to weights in another file."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Data, Dialect
from xdsl.traits import Pure

from .attributes import string
from .base import Op, traits
from .diagnostics import Invalid
from .specs import TensorSpec, spec_of
from .torch.base import TorchOp

if TYPE_CHECKING:
    from xdsl.parser import AttrParser, Parser
    from xdsl.printer import Printer


class NamedParameter(Data[tuple[str, str]]):
    """The scope that stands for a file, and a tensor's name in it."""

    name = "stream.parameter.named"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[str, str]:
        with parser.in_angle_brackets():
            first = parser.parse_str_literal()
            if not parser.parse_optional_punctuation(":"):
                return "", first
            parser.parse_punctuation(":")
            return first, parser.parse_str_literal()

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            parts = self.data if self.data[0] else self.data[1:]
            printer.print_list(parts, printer.print_string_literal, "::")


class Global(Op):
    """`util.global private @w = #stream.parameter.named<"model"::"w"> : tensor<2xf32>`."""

    name = "util.global"

    @classmethod
    def of(cls, symbol: str, parameter: Attribute, type_: Attribute) -> Self:
        named = {"sym_name": string(symbol), "sym_visibility": string("private")}
        return cls(attributes={**named, "initial_value": parameter, "type": type_})

    @property
    def symbol(self) -> str:
        name = self.attributes["sym_name"]
        assert isinstance(name, StringAttr)
        return name.data

    @property
    def key(self) -> str:
        parameter = self.attributes["initial_value"]
        assert isinstance(parameter, NamedParameter)
        return parameter.data[1]

    @property
    def type(self) -> Attribute:
        return self.attributes["type"]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.parse_keyword("private")
        symbol = parser.parse_symbol_name().data
        parser.parse_punctuation("=")
        parameter = parser.parse_attribute()
        parser.parse_punctuation(":")
        return cls.of(symbol, parameter, parser.parse_type())

    def print(self, printer: Printer) -> None:
        printer.print_string(" private ")
        printer.print_symbol_name(self.symbol)
        printer.print_string(" = ")
        printer.print_list(
            (self.attributes["initial_value"], self.type), printer.print_attribute, " : "
        )

    def verify_(self) -> None:
        given = self.attributes
        if self.args or self.results or not isinstance(self.parent_op(), ModuleOp):
            raise Invalid("stands directly in a module, with no operands or results")
        if not isinstance(given.get("sym_name"), StringAttr) or "type" not in given:
            raise Invalid("needs a name and a type")
        if not isinstance(given.get("initial_value"), NamedParameter):
            raise Invalid("needs a #stream.parameter.named as its value")
        spec = spec_of(self.type)
        if not isinstance(spec, TensorSpec) or spec.shape is None or None in spec.shape:
            raise Invalid(f"needs a tensor type with known sizes, not {self.type}")


class GlobalLoad(TorchOp):
    name = "util.global.load"
    traits = traits(Pure())

    @classmethod
    def of(cls, symbol: str, type_: Attribute) -> Self:
        return cls((), [type_], {"global": SymbolRefAttr(symbol)})

    @property
    def symbol(self) -> str:
        reference = self.attributes["global"]
        assert isinstance(reference, SymbolRefAttr)
        return reference.root_reference.data

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parser.parse_optional_keyword("immutable")
        symbol, attributes = parser.parse_symbol_name().data, parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        load = cls.of(symbol, parser.parse_type())
        load.attributes |= attributes
        return load

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_symbol_name(self.symbol)
        printer.print_op_attributes(self.attributes, reserved_attr_names=["global"])
        printer.print_string(" : ")
        printer.print_attribute(self.result.type)

    def verify_(self) -> None:
        self.expect_counts(0, 1)
        if not isinstance(self.attributes.get("global"), SymbolRefAttr):
            raise Invalid("needs the name of a global")


UTIL = Dialect("util", [Global, GlobalLoad])
STREAM = Dialect("stream", [], [NamedParameter])
