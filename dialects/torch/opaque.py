"""Torch ops outside our set. They are read, printed and kept, but not lowered further or run."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, ClassVar, Self, cast

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import NoTerminator

from ..attributes import integer, to_python
from ..base import traits
from ..diagnostics import Invalid
from .base import TorchOp, parse_operands, parse_types

if TYPE_CHECKING:
    from xdsl.parser import Parser, UnresolvedOperand
    from xdsl.printer import Printer

_USUAL_SYNTAX = re.compile(
    r"torch\.(?:aten|prims|quantized|quantized_decomposed|torchvision|valsem)\..+"
    r"|torch\.prim\.(?:[a-z].*|Tuple\w+|NumToTensor\.Scalar|RaiseException|Uninitialized)"
)
_FORMATS = {
    "torch.symbolic_int": " $symbol_name {min_val = #min_val, max_val = #max_val}{} : R",
    "torch.bind_symbolic_shape": " %, [*], $shape_expressions{} : F",
    "torch.copy.to_tensor": " %{} : R",
    "torch.copy.to_vtensor": " %{} : R",
    "torch.overwrite.tensor.contents": " % overwrites %{} : T",
    "torch.tensor.literal": "($value){} : R",
    "torch.aten.format": "(*){} : T -> R",
    "torch.prim.Print": "(*){} : T",
    "torch.prim.GetAttr": " %[$name]{} : T -> R",
    "torch.prim.SetAttr": " %[$name] = %{} : T",
}
"""`%` is an operand, `*` the remaining ones, `$x` an attribute, `#x` an integer attribute and `{}`
the remaining ones. `T` are the operands' types, `F` the first's type, and `R` the result's."""
_WORD = re.compile(r"[$#]\w+|\{\}|->|\w+|.")


class OpaqueOp(TorchOp):
    def verify_(self) -> None:
        self.expect_counts(None, None)
        if not self.args and not self.results:
            raise Invalid("needs an operand or a result")


class _Generic(OpaqueOp):
    """Only torch-mlir knows its custom syntax, so it is printed in the generic one."""

    traits = traits(NoTerminator())
    print = Operation.print  # pyright: ignore[reportAssignmentType]

    def verify_(self) -> None:
        pass


class _Formatted(OpaqueOp):
    WORDS: ClassVar[list[str]]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands: list[UnresolvedOperand] = []
        attributes: dict[str, Attribute] = {}
        types: list[Attribute] = []
        results: list[Attribute] = []
        for word in cls.WORDS:
            if word == "%":
                operands.append(parser.parse_unresolved_operand())
            elif word == "*":
                operands += parse_operands(parser)
            elif word == "{}":
                attributes |= parser.parse_optional_attr_dict()
            elif word[0] == "$":
                attributes[word[1:]] = parser.parse_attribute()
            elif word[0] == "#":
                attributes[word[1:]] = integer(parser.parse_integer())
            elif word in ("T", "F"):
                types += parse_types(parser)
            elif word == "R":
                results.append(parser.parse_type())
            elif word != " ":
                parser.parse_characters(word)
        if len(types) > len(operands):
            parser.raise_error(f"expected {len(operands)} operand types")
        typed = [parser.resolve_operand(*pair) for pair in zip(operands, types)]
        return cls(
            typed + [_defined(parser, x) for x in operands[len(types) :]], results, attributes
        )

    def print(self, printer: Printer) -> None:
        operands = iter(self.args)
        for word in self.WORDS:
            if word in ("%", "*"):
                printer.print_list(
                    operands if word == "*" else [next(operands)], printer.print_operand
                )
            elif word == "{}":
                printer.print_op_attributes(self.attributes, reserved_attr_names=self._named())
            elif word[0] == "$":
                printer.print_attribute(self.attributes[word[1:]])
            elif word[0] == "#":
                printer.print_string(str(to_python(self.attributes[word[1:]])))
            elif word in ("T", "F", "R"):
                types = self.result_types if word == "R" else self.operand_types
                printer.print_list(types[:1] if word == "F" else types, printer.print_attribute)
            else:
                printer.print_string(word)

    def _named(self) -> list[str]:
        return [word[1:] for word in self.WORDS if word[0] in "$#"]

    def verify_(self) -> None:
        is_variadic = "*" in self.WORDS
        self.expect_counts(None if is_variadic else self.WORDS.count("%"), self.WORDS.count("R"))
        if is_variadic and not self.args:
            raise Invalid("needs an operand")
        for name in self._named():
            if name not in self.attributes:
                raise Invalid(f"needs attribute '{name}'")


def _defined(parser: Parser, operand: UnresolvedOperand) -> SSAValue:
    """An operand whose type the syntax leaves out."""
    values = parser.ssa_values.get(operand.operand_name, ())
    if operand.index >= len(values):
        parser.raise_error(f"use of undeclared SSA value name '{operand.span.text}'", operand.span)
    return values[operand.index]


@lru_cache(maxsize=4096)
def opaque_op(name: str) -> type[OpaqueOp]:
    base = OpaqueOp if _USUAL_SYNTAX.fullmatch(name) else _Generic
    members = {"name": name, "WORDS": _WORD.findall(_FORMATS.get(name, ""))}
    bases: tuple[type, ...] = (_Formatted if name in _FORMATS else base,)
    return cast("type[OpaqueOp]", type("OpaqueOp", bases, members))
