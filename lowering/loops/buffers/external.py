"""Calls of functions that have no body. Their tensor results become their last arguments."""

from __future__ import annotations

from xdsl.dialects.func import CallOp, FuncOp
from xdsl.traits import SymbolTable

from ....dialects.attributes import to_python
from ....dialects.functions import RESULTS_LIKE


def is_external(call: CallOp) -> bool:
    callee = SymbolTable.lookup_symbol(call, call.callee)
    return isinstance(callee, FuncOp) and callee.is_declaration


def shape_operands(call: CallOp) -> list[int]:
    return to_python(call.attributes[RESULTS_LIKE]) if RESULTS_LIKE in call.attributes else []
