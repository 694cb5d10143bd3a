"""Constant tensors as a module's globals."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.dialects.builtin import SymbolRefAttr, UnitAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation

from ....dialects.attributes import string, to_python
from ..program.expressions import Expr
from ..writing.emitter import Emitter
from ..writing.types import buffer_type


class Symbols:
    """The globals and functions that a pass adds to a module, under names that are not taken."""

    def __init__(self, present: Iterable[Operation]) -> None:
        self.added: list[Operation] = []
        self._taken = {
            to_python(x.properties["sym_name"]) for x in present if "sym_name" in x.properties
        }
        self._counts: dict[str, int] = {}
        self._globals: dict[Expr, str] = {}

    def new_name(self, stem: str) -> str:
        while True:
            self._counts[stem] = number = self._counts.get(stem, -1) + 1
            if (name := f"{stem}_{number}") not in self._taken:
                return name

    def declare(self, call: CallOp) -> None:
        """The function that it calls, unless the module has it."""
        if (name := call.callee.string_value()) not in self._taken:
            self._taken.add(name)
            self.added.append(FuncOp.external(name, call.operand_types, call.result_types))

    def get_global(self, b: Emitter, literal: Expr) -> Operation:
        type_ = buffer_type(literal.dtype, literal.args)
        if literal not in self._globals:
            self._globals[literal] = self.new_name("constant")
            properties = {
                "sym_name": string(self._globals[literal]),
                "sym_visibility": string("private"),
                "type": type_,
                "initial_value": literal.attr.attribute(),
                "constant": UnitAttr(),
            }
            self.added.append(b.create("memref.global", properties=properties))
            self.added[-1].location = literal.attr.location
        name = SymbolRefAttr(self._globals[literal])
        return b.create("memref.get_global", (), [type_], {"name": name})
