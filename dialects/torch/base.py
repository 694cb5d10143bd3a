"""The syntax that most torch ops share: `name %a, %b : type, type -> type`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Self

from xdsl.ir import Attribute, SSAValue

from ..base import Op
from ..diagnostics import Invalid

if TYPE_CHECKING:
    from xdsl.parser import Parser, UnresolvedOperand
    from xdsl.printer import Printer


def parse_operands(parser: Parser) -> list[UnresolvedOperand]:
    first, rest = parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
    return parser.parse_optional_undelimited_comma_separated_list(first, rest) or []


def parse_types(parser: Parser) -> Sequence[Attribute]:
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)


def print_operands(printer: Printer, operands: Sequence[SSAValue]) -> None:
    if operands:
        printer.print_string(" ")
        printer.print_list(operands, printer.print_operand)


class TorchOp(Op):
    ARROW: ClassVar[str] = "->"
    """What stands between the operand types and the result types."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        operands = parse_operands(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parse_types(parser) if operands else ()
        has_results = not operands or parser.parse_optional_characters(cls.ARROW)
        results = parse_types(parser) if has_results else ()
        return cls(parser.resolve_operands(operands, types, start), results, attributes)

    def print(self, printer: Printer) -> None:
        print_operands(printer, self.args)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_list(self.operand_types, printer.print_attribute)
        if self.args and self.results:
            printer.print_string(f" {self.ARROW} ")
        printer.print_list(self.result_types, printer.print_attribute)

    def expect_counts(self, operands: int | None, results: int | None, regions: int = 0) -> None:
        counts = (
            ("operands", operands, self.args),
            ("results", results, self.results),
            ("regions", regions, self.regions),
        )
        for role, wanted, given in counts:
            if wanted is not None and len(given) != wanted:
                raise Invalid(f"has {len(given)} {role}, but needs {wanted}")
