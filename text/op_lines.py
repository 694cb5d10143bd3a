"""A module's text, with the lines that each op takes up in it."""

from __future__ import annotations

from io import StringIO

from xdsl.ir import Operation

from .printer import ModulePrinter
from .value_names import ValueNames

Lines = tuple[int, int]
"""The first, counted from 0, and the one after the last."""


def text_with_lines(module: Operation, elide_above: int) -> tuple[str, dict[Operation, Lines]]:
    printer = _LinePrinter(stream := _CountingStream(), elide_above)
    printer.print_op(module)
    return stream.getvalue(), printer.lines


class _CountingStream(StringIO):
    line = 0

    def write(self, text: str, /) -> int:
        self.line += text.count("\n")
        return super().write(text)


class _LinePrinter(ModulePrinter):
    def __init__(self, stream: _CountingStream, elide_above: int) -> None:
        super().__init__(stream, False, False, elide_above, ValueNames())
        self._counting = stream
        self.lines: dict[Operation, Lines] = {}

    def print_op(self, op: Operation) -> None:
        self.flush()
        start = self._counting.line
        super().print_op(op)
        self.flush()
        self.lines[op] = start, self._counting.line + 1
