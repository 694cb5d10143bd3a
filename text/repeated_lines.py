"""Most lines of a large module differ from an earlier one only in names. Those skip the parser."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue

from ..dialects.attributes import string
from ..dialects.base import Op
from .lexer import SUFFIX

_NODE_NAME = "onnx_node_name"
# The next line must start another op, or it might continue this one.
_LINE = re.compile(rf"%({SUFFIX}) = (.{{1,2000}}+)\n\s*+(?=%)", re.ASCII)
_OPERAND = re.compile(rf"%({SUFFIX})")
_LOCATION = re.compile(r' loc\((?:#\w++|unknown|"[^"\\]*+"(?::\d++:\d++)?)\)')


class Line(NamedTuple):
    """A line `%result = ...`, taken apart into its names and the rest."""

    result: str
    operands: list[str]
    node_name: str | None
    form: Hashable
    location_start: int | None
    end: int


def split_line(text: str, start: int) -> Line | None:
    if (match := _LINE.match(text, start)) is None:
        return None
    rest, location_start, node_name = match[2].rstrip(), None, None
    if rest.endswith(")") and _LOCATION.fullmatch(rest, cut := rest.rfind(" loc(")):
        rest, location_start = rest[:cut], match.start(2) + cut
    before, marker, after = rest.partition(f'{_NODE_NAME} = "')
    if marker:
        node_name, _, after = after.partition('"')
        if "\\" in node_name:
            return None
        rest = before + marker + after
    if "//" in rest:
        return None
    pieces = _OPERAND.split(rest)
    return Line(match[1], pieces[1::2], node_name, tuple(pieces[::2]), location_start, match.end())


class _Template(NamedTuple):
    kind: type[Op]
    operand_types: list[Attribute]
    result_type: Attribute
    attributes: dict[str, Attribute]


class Templates:
    def __init__(self, values: Mapping[str, tuple[SSAValue, ...]]) -> None:
        self._values = values
        self._known: dict[Hashable, _Template] = {}

    def _operands(self, line: Line) -> list[SSAValue] | None:
        groups = [self._values.get(name, ()) for name in line.operands]
        operands = [value for group in groups if len(group) == 1 for value in group]
        return operands if len(operands) == len(groups) else None

    def learn(self, line: Line, op: Operation) -> None:
        """Note that the parser made `op` of exactly this line."""
        if not isinstance(op, Op) or op.regions or op.successors or len(op.results) != 1:
            return
        if line.node_name is not None and op.attributes.get(_NODE_NAME) != string(line.node_name):
            return
        if self._operands(line) == list(op.args):
            types = [value.type for value in op.args]
            self._known[line.form] = _Template(type(op), types, op.result.type, op.attributes)

    def build(self, line: Line) -> Op | None:
        """The op on this line, unless it is new in form or at fault: the parser has the words."""
        template = self._known.get(line.form)
        if template is None or (operands := self._operands(line)) is None:
            return None
        if [value.type for value in operands] != template.operand_types:
            return None
        op = template.kind(operands, (template.result_type,), template.attributes)
        if line.node_name is not None:
            op.attributes[_NODE_NAME] = string(line.node_name)
        return op
