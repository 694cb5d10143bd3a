"""`torch.operator`: an op that torch-mlir knows only by name, such as `"onnx.Relu"`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from xdsl.ir import Region

from ..attributes import string, to_python
from ..diagnostics import Invalid
from ..onnx.structural import Terminator
from .base import TorchOp

if TYPE_CHECKING:
    from xdsl.parser import Parser
    from xdsl.printer import Printer


class Operator(TorchOp):
    name = "torch.operator"

    @property
    def operator_name(self) -> str:
        return to_python(self.attributes["name"])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = string(parser.parse_str_literal())
        start, operands = parser.pos, parser.parse_op_args_list()
        attributes = {"name": name, **parser.parse_optional_attr_dict()}
        parser.parse_punctuation(":")
        signature = parser.parse_function_type()
        resolved = parser.resolve_operands(operands, signature.inputs.data, start)
        regions: list[Region] | None = parser.parse_optional_undelimited_comma_separated_list(
            parser.parse_optional_region, parser.parse_region
        )
        return cls(resolved, signature.outputs.data, attributes, regions or ())

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_attribute(self.attributes["name"])
        printer.print_operands(self.args)
        printer.print_op_attributes(self.attributes, reserved_attr_names=["name"])
        printer.print_string(" : ")
        printer.print_function_type(self.operand_types, self.result_types)
        if self.regions:
            printer.print_string(" ")
            printer.print_list(self.regions, printer.print_region)

    def verify_(self) -> None:
        if "name" not in self.attributes or type(self.operator_name) is not str:
            raise Invalid("needs a string as its 'name'")


class OperatorTerminator(Terminator):
    name = "torch.operator_terminator"
