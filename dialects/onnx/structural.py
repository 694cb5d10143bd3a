"""The ops of the onnx dialect that are no operators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.dialects.func import FuncOp
from xdsl.traits import IsTerminator, Pure

from ..base import Op, traits
from ..diagnostics import Invalid
from ..specs import compatible, is_absent, spec_of

if TYPE_CHECKING:
    from xdsl.parser import Parser
    from xdsl.printer import Printer


class NoValue(Op):
    """Stands for an optional operand that is left out."""

    name = "onnx.NoValue"
    traits = traits(Pure())

    def verify_(self) -> None:
        if self.args or len(self.results) != 1 or not is_absent(self.result.type):
            raise Invalid("takes no operands and gives one result of type none")


class Terminator(Op):
    """`name %a, %b : type, type`."""

    traits = traits(IsTerminator(), Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        start = parser.pos
        operands = parser.parse_optional_undelimited_comma_separated_list(
            parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
        )
        if operands is None:
            return cls(attributes=attributes)
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        return cls(parser.resolve_operands(operands, types, start), attributes=attributes)

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        if self.args:
            printer.print_string(" ")
            printer.print_list(self.args, printer.print_operand)
            printer.print_string(" : ")
            printer.print_list(self.operand_types, printer.print_attribute)

    def verify_(self) -> None:
        if self.results or self.regions or self.next_op is not None:
            raise Invalid("must end its block, and has no results or regions")


class Yield(Terminator):
    name = "onnx.Yield"


class Return(Terminator):
    """onnx-mlir's return, whose operands may be more or less precise than the signature."""

    name = "onnx.Return"

    def verify_(self) -> None:
        super().verify_()
        function = self.parent_op()
        if not isinstance(function, FuncOp):
            raise Invalid("must end a function")
        declared = function.function_type.outputs.data
        if len(declared) != len(self.args):
            raise Invalid(f"returns {len(self.args)} values, not {len(declared)}")
        for value, type_ in zip(self.args, declared):
            given, wanted = spec_of(value.type), spec_of(type_)
            if not (compatible(given, wanted) if given and wanted else value.type == type_):
                raise Invalid(f"returns {value.type}, but the function gives {type_}")


class EntryPoint(Op):
    name = "onnx.EntryPoint"

    def verify_(self) -> None:
        if not isinstance(self.attributes.get("func"), SymbolRefAttr):
            raise Invalid("needs a symbol as its 'func' attribute")
