"""Upstream MLIR's ops on vectors that xDSL lacks, or allows only on scalars."""

from __future__ import annotations

from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    BoolAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    VectorType,
    i1,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from .xdsl_internals import set_type


def _lanes(value: SSAValue) -> tuple[int, ...] | None:
    type_: Any = value.type
    return type_.get_shape() if isinstance(value.type, VectorType) else None


def _also_on_vectors(stock: Any, **methods: Any) -> type[Operation]:
    """A subclass, so that xDSL's own passes still know the op."""

    def verify_(op: Operation) -> None:
        shapes = {_lanes(x) for x in (*op.operands[-2:], *op.results)}
        if shapes == {None}:
            stock.verify_(op)
        elif len(shapes) > 1:
            raise VerifyException("the operands and the result must have the same shape")

    return type(stock.__name__, (stock,), {"verify_": verify_, **methods})


def _parse_cast(cls: type[Operation], parser: Parser) -> Operation:
    given, attributes = parser.parse_unresolved_operand(), parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    operand = parser.resolve_operand(given, parser.parse_type())
    parser.parse_keyword("to")
    return cls.create(operands=[operand], result_types=[parser.parse_type()], attributes=attributes)


def _comparison(stock: Any) -> type[Operation]:
    def parse(cls: Any, parser: Parser) -> Operation:
        op: Operation = stock.parse.__func__(cls, parser)
        if (shape := _lanes(op.operands[0])) is not None:
            set_type(op.results[0], VectorType(i1, shape))
        return op

    return _also_on_vectors(stock, parse=classmethod(parse))


def _parse_select(cls: type[Operation], parser: Parser) -> Operation:
    given = parser.parse_comma_separated_list(
        parser.Delimiter.NONE, parser.parse_unresolved_operand
    )
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    *flags, type_ = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    operands = parser.resolve_operands(given, [*(flags or [i1]), type_, type_], parser.pos)
    return cls.create(operands=operands, result_types=[type_], attributes=attributes)


def _print_select(op: Operation, printer: Printer) -> None:
    printer.print_string(" ")
    printer.print_list(op.operands, printer.print_ssa_value)
    printer.print_op_attributes(op.attributes)
    printer.print_string(" : ")
    types: list[Attribute] = [op.operands[0].type] * (op.operands[0].type != i1)
    printer.print_list([*types, op.results[0].type], printer.print_attribute)


_CASTS = (
    arith.IndexCastOp,
    arith.TruncIOp,
    arith.ExtSIOp,
    arith.ExtUIOp,
    arith.FPToSIOp,
    arith.FPToUIOp,
    arith.SIToFPOp,
    arith.UIToFPOp,
)
ARITH_OPS = [
    *(_also_on_vectors(cast, parse=classmethod(_parse_cast)) for cast in _CASTS),
    _comparison(arith.CmpiOp),
    _comparison(arith.CmpfOp),
    _also_on_vectors(arith.SelectOp, parse=classmethod(_parse_select), print=_print_select),
]


@irdl_op_definition
class FromElementsOp(IRDLOperation):
    name = "vector.from_elements"
    elements = var_operand_def()
    dest = result_def(VectorType)
    traits = traits_def(Pure())


@irdl_op_definition
class PrefetchOp(IRDLOperation):
    name = "memref.prefetch"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    isWrite = prop_def(BoolAttr)
    localityHint = prop_def(IntegerAttr)
    isDataCache = prop_def(BoolAttr)
