"""A line that differs from an earlier one only in names, types or elements skips the parser."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue

from ..dialects.attributes import string
from ..dialects.base import Op
from ..dialects.constants import TensorAttr, as_tensor_attr
from ..dialects.dense_syntax import respelled
from .known_types import KnownTypes
from .lexer import SUFFIX

_NODE_NAME = "onnx_node_name"
# The next line must start another op or end the block, or it might continue this one.
_LINE = re.compile(
    rf"(?:%({SUFFIX}) = |(?=torch\.))(.{{1,2000}}+)\n\s*+(?=[%}}]|torch\.|return\b)", re.ASCII
)
_OPERAND = re.compile(rf"%({SUFFIX})")
_LOCATION = re.compile(r' loc\((?:"([^"\\]*+)"|#\w++|unknown|"[^"\\]*+":\d++:\d++)\)')
_ELEMENTS = re.compile(
    r'(?:torch\.vtensor\.literal\(|onnx\.Constant )dense<([^<>"/]++|"0x\w*+")>', re.ASCII
)
_BETWEEN_TYPES = re.compile(r"(^\(\) -> |^\(|, |\) -> | -> | to )")


class Line(NamedTuple):
    """A line `%result = op ... : types loc(...)`, taken apart into what varies and its form."""

    result: str | None
    operands: list[str]
    types: tuple[Attribute, ...] | None
    """Of the operands and then the result. None if they are a part of the form."""
    elements: str | None
    """Of a constant."""
    node_name: str | None
    form: Hashable
    op_start: int
    location_start: int | None
    location_name: str | None
    """Of a location that is only a name."""
    end: int


class _Template(NamedTuple):
    kind: type[Op]
    types: tuple[Attribute, ...]
    attributes: dict[str, Attribute]
    constants: dict[str, TensorAttr]
    """By the text of their elements."""


class Templates:
    def __init__(self, values: Mapping[str, tuple[SSAValue, ...]], types: KnownTypes) -> None:
        self._values, self._types = values, types
        self._known: dict[Hashable, _Template] = {}
        self._signatures: dict[str, tuple[str, tuple[Attribute, ...]]] = {}

    def split(self, text: str, start: int) -> Line | None:
        if (match := _LINE.match(text, start)) is None:
            return None
        result, rest, op_start = match[1], match[2].rstrip(), match.start(2)
        location_start = location_name = node_name = types = elements = None
        if rest[-1:] == ")" and (location := _LOCATION.fullmatch(rest, cut := rest.rfind(" loc("))):
            rest, location_start, location_name = rest[:cut], op_start + cut, location[1]
        if _NODE_NAME in rest:
            before, marker, after = rest.partition(f'{_NODE_NAME} = "')
            node_name, _, after = after.partition('"')
            if not marker or "\\" in node_name:
                return None
            rest = before + marker + after
        if "//" in rest:
            return None
        if (constant := _ELEMENTS.match(rest)) and "value" not in rest:  # Not given twice.
            rest, elements = rest[: constant.start(1)] + rest[constant.end(1) :], constant[1]
        head, colon, signature = rest.rpartition(" : ")
        if colon and _ends_in_plain_types(head) and (known := self._signature(signature)):
            rest, types = head + known[0], known[1]
        pieces = _OPERAND.split(rest)
        form = (result is None, types is None, elements is None, *pieces[::2])
        return Line(
            result,
            pieces[1::2],
            types,
            elements,
            node_name,
            form,
            op_start,
            location_start,
            location_name,
            match.end(),
        )

    def _signature(self, text: str) -> tuple[str, tuple[Attribute, ...]] | None:
        """Its punctuation and its types, if each is known."""
        if (known := self._signatures.get(text)) is None:
            pieces = _BETWEEN_TYPES.split(text)
            spellings = pieces[2::2] if text.startswith("(") else pieces[::2]
            types = tuple(filter(None, map(self._types.find, spellings)))
            if len(types) < len(spellings):
                return None
            known = self._signatures[text] = "\n".join(["", *pieces[1::2]]), types
        return known

    def _operands(self, line: Line) -> list[SSAValue] | None:
        try:
            return [value for (value,) in map(self._values.__getitem__, line.operands)]
        except (KeyError, ValueError):  # Not yet defined, or one of several results.
            return None

    def learn(self, line: Line, op: Operation) -> None:
        """Note that the parser made `op` of exactly this line."""
        if not isinstance(op, Op) or op.regions or op.successors:
            return
        if len(op.results) != (line.result is not None):
            return
        if line.node_name is not None and op.attributes.get(_NODE_NAME) != string(line.node_name):
            return
        if line.elements is not None and not isinstance(op.attributes.get("value"), TensorAttr):
            return
        types = tuple(value.type for value in (*op.args, *op.results))
        if self._operands(line) == list(op.args) and line.types in (None, types):
            self._known[line.form] = _Template(type(op), types, op.attributes, {})

    def build(self, line: Line) -> Op | None:
        """The op on this line, unless it is new in form or at fault: the parser has the words."""
        template = self._known.get(line.form)
        if template is None or (operands := self._operands(line)) is None:
            return None
        types, count = line.types or template.types, len(operands)
        if tuple([value.type for value in operands]) != types[:count]:
            return None
        attributes = template.attributes
        if line.elements is not None:
            if (value := _constant(template, line.elements)) is None:
                return None
            attributes = {**attributes, "value": value}
        op = template.kind(operands, types[count:], attributes)
        if line.node_name is not None:
            op.attributes[_NODE_NAME] = string(line.node_name)
        return op


def _constant(template: _Template, elements: str) -> TensorAttr | None:
    if elements not in template.constants:
        try:
            constant = respelled(as_tensor_attr(template.attributes["value"]), elements)
        except ValueError:
            return None
        template.constants[elements] = constant
    return template.constants[elements]


def _ends_in_plain_types(head: str) -> bool:
    """Whether what follows only declares types. After `onnx.Constant`, it shapes the value too."""
    return head.startswith(('"', "torch.aten.", "torch.prim.", "torch.operator ", "torch.tensor_s"))
