"""The torch dialect's lists, casts and control flow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from xdsl.ir import Attribute, Block, Operation, Region
from xdsl.traits import Pure, RecursiveMemoryEffect

from .. import torch_types
from ..attributes import string, to_python
from ..base import traits
from ..diagnostics import Invalid
from ..onnx.structural import Terminator
from ..specs import TensorSpec, compatible, spec_of
from ..torch_types import BOOL, INT, ListType
from .base import TorchOp, parse_operands, parse_types, print_operands

if TYPE_CHECKING:
    from xdsl.parser import Parser, UnresolvedOperand
    from xdsl.printer import Printer


def is_subtype(given: Attribute, wanted: Attribute) -> bool:
    if given is wanted or given == wanted or wanted.name in ("torch.any", "torch.union"):
        return True
    if isinstance(wanted, torch_types.OptionalType):
        return given == torch_types.NONE or is_subtype(given, wanted.data)
    if isinstance(wanted, torch_types.NumberType):
        return given in (INT, torch_types.FLOAT)
    is_tensor = isinstance(wanted, torch_types.ValueTensorType | torch_types.MutableTensorType)
    if not is_tensor or type(given) is not type(wanted):
        return False
    narrow, wide = spec_of(given), spec_of(wanted)
    return not (narrow and wide) or compatible(narrow, wide)


def _expect_types(what: str, given: Sequence[Attribute], wanted: Sequence[Attribute]) -> None:
    if tuple(given) != tuple(wanted):
        shown = [", ".join(map(str, types)) for types in (wanted, given)]
        raise Invalid(f"needs ({shown[0]}) as {what}, not ({shown[1]})")


def _body(region: Region, terminator: type[Operation]) -> tuple[Block, Operation]:
    block = region.first_block
    if block is None or block.next_block or not isinstance(block.last_op, terminator):
        raise Invalid(f"needs one block that ends in {terminator.name} in each region")
    return block, block.last_op


class ListConstruct(TorchOp):
    name = "torch.prim.ListConstruct"
    traits = traits(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, operands = parser.pos, parse_operands(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        signature = parser.parse_function_type()
        resolved = parser.resolve_operands(operands, signature.inputs.data, start)
        return cls(resolved, signature.outputs.data, attributes)

    def print(self, printer: Printer) -> None:
        print_operands(printer, self.args)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_function_type(self.operand_types, self.result_types)

    def verify_(self) -> None:
        self.expect_counts(None, 1)
        if not isinstance(list_type := self.result.type, ListType):
            raise Invalid(f"gives a list, not {list_type}")
        for item in self.args:
            if not is_subtype(item.type, list_type.data):
                raise Invalid(f"cannot put {item.type} in {list_type}")


class ListUnpack(TorchOp):
    name = "torch.prim.ListUnpack"
    traits = traits(Pure())

    def verify_(self) -> None:
        self.expect_counts(1, None)
        if not isinstance(self.args[0].type, ListType):
            raise Invalid(f"takes a list, not {self.args[0].type}")


class ToList(TorchOp):
    name = "torch.prim.tolist"
    traits = traits(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, operands = parser.pos, parser.parse_op_args_list()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        resolved = parser.resolve_operands(operands, parse_types(parser), start)
        parser.parse_punctuation("->")
        return cls(resolved, parse_types(parser), attributes)

    def print(self, printer: Printer) -> None:
        printer.print_operands(self.args)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_list(self.operand_types, printer.print_attribute)
        printer.print_string(" -> ")
        printer.print_list(self.result_types, printer.print_attribute)

    def verify_(self) -> None:
        if not self.args or not self.results:
            raise Invalid("needs an operand and a result")


class Cast(TorchOp):
    """Gives its operand another static type. At run time it is the same value."""

    traits = traits(Pure())

    def verify_(self) -> None:
        self.expect_counts(1, 1)


class StaticInfoCast(Cast):
    name = "torch.tensor_static_info_cast"
    ARROW = "to"

    def verify_(self) -> None:
        super().verify_()
        before, after = self.args[0].type, self.result.type
        is_tensor = isinstance(spec_of(before), TensorSpec) or before.name == "torch.tensor"
        if not is_tensor or not is_subtype(before, after):
            raise Invalid(f"cannot cast {before} to {after}")


class Derefine(Cast):
    name = "torch.derefine"
    ARROW = "to"

    def verify_(self) -> None:
        super().verify_()
        if not is_subtype(self.args[0].type, self.result.type):
            raise Invalid(f"cannot widen {self.args[0].type} to {self.result.type}")


class UncheckedCast(Cast):
    name = "torch.prim.unchecked_cast"


class RuntimeAssert(TorchOp):
    name = "torch.runtime.assert"

    @property
    def message(self) -> str:
        return to_python(self.attributes["message"])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition = parser.resolve_operand(parser.parse_unresolved_operand(), BOOL)
        parser.parse_punctuation(",")
        message = string(parser.parse_str_literal())
        return cls([condition], (), {"message": message, **parser.parse_optional_attr_dict()})

    def print(self, printer: Printer) -> None:
        print_operands(printer, self.args)
        printer.print_string(", ")
        printer.print_attribute(self.attributes["message"])
        printer.print_op_attributes(self.attributes, reserved_attr_names=["message"])

    def verify_(self) -> None:
        if self.operand_types != (BOOL,) or self.results or "message" not in self.attributes:
            raise Invalid("takes a !torch.bool and a message")


class IfYield(Terminator):
    name = "torch.prim.If.yield"


class If(TorchOp):
    name = "torch.prim.If"
    traits = traits(RecursiveMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition = parser.resolve_operand(parser.parse_unresolved_operand(), BOOL)
        parser.parse_punctuation("->")
        types = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
        then = parser.parse_region()
        parser.parse_keyword("else")
        regions = [then, parser.parse_region()]
        return cls([condition], types, parser.parse_optional_attr_dict(), regions)

    def print(self, printer: Printer) -> None:
        print_operands(printer, self.args)
        printer.print_string(" -> (")
        printer.print_list(self.result_types, printer.print_attribute)
        printer.print_string(") ")
        printer.print_list(self.regions, printer.print_region, " else ")
        printer.print_op_attributes(self.attributes)

    def verify_(self) -> None:
        self.expect_counts(1, None, regions=2)
        _expect_types("its operands", self.operand_types, [BOOL])
        for region in self.regions:
            block, end = _body(region, IfYield)
            _expect_types("a branch's arguments", block.arg_types, [])
            _expect_types("what each branch yields", end.operand_types, self.result_types)


class LoopCondition(Terminator):
    """Ends a trip, with whether to go on and then the carried values."""

    name = "torch.prim.Loop.condition"

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        go_on = parser.resolve_operand(parser.parse_unresolved_operand(), BOOL)
        parser.parse_punctuation(",")
        parser.parse_keyword("iter")
        with parser.in_parens():
            carried = parse_operands(parser)
            types = parse_types(parser) if parser.parse_optional_punctuation(":") else ()
        operands = [go_on, *parser.resolve_operands(carried, types, start)]
        return cls(operands, attributes=parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        go_on, *carried = self.args
        print_operands(printer, [go_on])
        printer.print_string(", iter(")
        if carried:
            printer.print_list(carried, printer.print_operand)
            printer.print_string(" : ")
            printer.print_list([value.type for value in carried], printer.print_attribute)
        printer.print_string(")")
        printer.print_op_attributes(self.attributes)

    def verify_(self) -> None:
        super().verify_()
        _expect_types("its first operand", self.operand_types[:1], [BOOL])


class Loop(TorchOp):
    """Its operands are the most trips, whether to start, and the carried values."""

    name = "torch.prim.Loop"
    traits = traits(RecursiveMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        operands: list[UnresolvedOperand] = []
        for _ in ("trips", "condition"):
            operands.append(parser.parse_unresolved_operand())
            parser.parse_punctuation(",")
        parser.parse_keyword("init")
        operands += parser.parse_op_args_list()
        body, attributes = parser.parse_region(), parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        signature = parser.parse_function_type()
        resolved = parser.resolve_operands(operands, signature.inputs.data, start)
        return cls(resolved, signature.outputs.data, attributes, [body])

    def print(self, printer: Printer) -> None:
        print_operands(printer, self.args[:2])
        printer.print_string(", init")
        printer.print_operands(self.args[2:])
        printer.print_string(" ")
        printer.print_region(self.regions[0])
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_function_type(self.operand_types, self.result_types)

    def verify_(self) -> None:
        self.expect_counts(None, None, regions=1)
        block, end = _body(self.regions[0], LoopCondition)
        _expect_types("its operands", self.operand_types, [INT, BOOL, *self.result_types])
        _expect_types("its body's arguments", block.arg_types, [INT, *self.result_types])
        _expect_types("what its body yields", end.operand_types, [BOOL, *self.result_types])
