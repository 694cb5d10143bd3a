"""The names of SSA values in printed text, chosen as MLIR and torch-mlir choose them."""

from __future__ import annotations

import re
from itertools import count

from xdsl.ir import BlockArgument, Operation, SSAValue

from ..dialects.attributes import to_python
from ..dialects.names import onnx_name

_CONSTANT = "torch.constant."
_NOT_IN_A_NAME = re.compile(r"[^\w$.]+", re.ASCII)


class ValueNames:
    """The names in one isolated scope, such as a function."""

    def __init__(self, outer: ValueNames | None = None, *, onnx_names: bool = False) -> None:
        self._onnx_names: bool = outer._onnx_names if outer else onnx_names
        self.known: dict[SSAValue, str] = {}
        # xDSL's parser lets no name hide one from outside, even in an isolated region.
        self._taken: set[str] = set(outer._taken) if outer else set()
        self._next_number: int = outer._next_number if outer else 0
        self._suffixes, self._arguments = count(), count()

    def of(self, value: SSAValue) -> str:
        if value not in self.known:
            if isinstance(value.owner, Operation):
                self.define(value.owner)
            if value not in self.known:
                self.known[value] = self._unique(self._hint(value) or self._argument_name(value))
        return self.known[value]

    def define(self, op: Operation) -> str:
        """What stands before the op's `=`."""
        results, known = op.results, self.known
        if len(results) > 1 and not all(map(self._hint, results)):
            first, *_ = results
            name = known[first].partition("#")[0] if first in known else self._number()
            known.update((result, f"{name}#{i}") for i, result in enumerate(results))
            return f"{name}:{len(results)}"
        name = ""
        for result in results:
            if result not in known:
                hint = self._hint(result) or _constant_name(op)
                known[result] = self._unique(hint) if hint else self._number()
            name = f"{name}, {known[result]}" if name else known[result]
        return name

    def _hint(self, value: SSAValue) -> str | None:
        if not self._onnx_names or not (name := onnx_name(value)):
            return value.name_hint
        spelled = _NOT_IN_A_NAME.sub("_", name.lstrip("/")) or "_"
        return f"_{spelled}" if spelled[0].isdigit() else spelled

    def _argument_name(self, value: SSAValue) -> str:
        return f"arg{next(self._arguments)}" if isinstance(value, BlockArgument) else "erased"

    def _number(self) -> str:
        self._next_number += 1
        return f"%{self._next_number - 1}"

    def _unique(self, hint: str) -> str:
        name = hint
        while name in self._taken:
            name = f"{hint}_{next(self._suffixes)}"
        self._taken.add(name)
        return f"%{name}"


def _constant_name(op: Operation) -> str | None:
    if not op.name.startswith(_CONSTANT):
        return None
    kind = op.name.removeprefix(_CONSTANT)
    value = to_python(op.attributes["value"]) if "value" in op.attributes else None
    if kind == "int" and isinstance(value, int):
        return f"int{value}"
    if kind == "float" and isinstance(value, float):
        return f"float{value:e}".replace("+", "")
    if kind == "bool":
        return "true" if value else "false"
    return kind if kind in ("none", "str") else None
