"""The parts of a ModelProto that carry meaning. The field numbers are those of onnx.proto."""

from __future__ import annotations

import struct
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from xdsl.dialects.builtin import TupleType
from xdsl.ir import Attribute

from ..dialects import onnx_types
from ..dialects.diagnostics import Diagnostic, Error, Invalid, warn
from ..dialects.specs import TensorSpec, element_type, onnx_type
from ..support.limits import MAX_NESTING
from .external_data import ExternalData
from .tensors import element_dtype, read_sparse_tensor, read_tensor
from .wire import Malformed, Message

_LONGEST_SHARED = 128
_ATTRIBUTE_KINDS = {  # AttributeType: its name, and the field that holds the value.
    1: ("FLOAT", 2),
    2: ("INT", 3),
    3: ("STRING", 4),
    4: ("TENSOR", 5),
    5: ("GRAPH", 6),
    6: ("FLOATS", 7),
    7: ("INTS", 8),
    8: ("STRINGS", 9),
    9: ("TENSORS", 10),
    10: ("GRAPHS", 11),
    11: ("SPARSE_TENSOR", 22),
    12: ("SPARSE_TENSORS", 23),
    13: ("TYPE_PROTO", 14),
    14: ("TYPE_PROTOS", 15),
}


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _opsets(entries: list[Message]) -> dict[str, int]:
    """Of a domain that is imported twice the highest version counts, as onnx.proto says."""
    listed = [(_domain(entry.string(1)), entry.integer(2)) for entry in entries]
    highest = dict(sorted(listed))
    for domain, last in dict(listed).items():
        if last != highest[domain]:
            choice = f"version {highest[domain]} counts, though onnxruntime takes {last}"
            warn(Diagnostic(f"domain {domain or 'ai.onnx'!r} is imported twice: {choice}"))
    return highest


def _floats(data: memoryview) -> list[float]:
    if len(data) % 4:
        raise Malformed
    return list(struct.unpack(f"<{len(data) // 4}f", data))


def _text_or_bytes(data: bytes | memoryview) -> str | bytes:
    """Some domains keep a binary file in a string attribute."""
    try:
        return str(data, "utf-8")
    except UnicodeDecodeError:
        return bytes(data)


def read_type(proto: Message, depth: int = 0) -> Attribute:
    if depth > MAX_NESTING:
        raise Invalid(f"has a type nested more than {MAX_NESTING} deep")
    if 4 in proto:
        return onnx_types.SequenceType(read_type(proto.message(4).message(1), depth + 1))
    if 9 in proto:
        return onnx_types.OptionalType(read_type(proto.message(9).message(1), depth + 1))
    if 5 in proto:
        key, value = proto.message(5).integer(1), proto.message(5).message(2)
        parts: Any = (element_type(element_dtype(key)), read_type(value, depth + 1))
        return TupleType(parts)
    tensor = proto.message(8 if 8 in proto else 1)
    dtype = element_dtype(code) if (code := tensor.integer(1)) else None
    if 2 not in tensor:
        return onnx_type(TensorSpec(dtype))
    # Some exporters store an unknown size as -1.
    sizes = [dim.integer(1) if 1 in dim else -1 for dim in tensor.message(2).messages(1)]
    return onnx_type(TensorSpec(dtype, tuple(None if size < 0 else size for size in sizes)))


class ValueInfo:
    def __init__(self, proto: Message) -> None:
        self.name = proto.string(1)
        self._type = proto.message(2)

    @property
    def type(self) -> Attribute:
        return read_type(self._type)

    @property
    def dim_names(self) -> dict[int, str]:
        dims = self._type.message(1).message(2).messages(1)
        return {axis: name for axis, dim in enumerate(dims) if (name := dim.string(2))}

    @property
    def denotation(self) -> str:
        return self._type.string(6)

    @property
    def innermost_dims(self) -> list[Message]:
        """Those of the tensors in it, if it is a sequence, a map or an optional."""
        type_ = self._type
        while field := next((field for field in (4, 5, 9) if field in type_), None):
            type_ = type_.message(field).message(2 if field == 5 else 1)
        return type_.message(1).message(2).messages(1)


class NodeAttribute(NamedTuple):
    kind: str
    proto: Message
    field: int
    reference: str
    """The attribute of the enclosing function that this one stands for, if any."""

    @staticmethod
    def read(proto: Message) -> NodeAttribute:
        # The first IR version had no type field.
        present = (kind for kind in _ATTRIBUTE_KINDS.values() if kind[1] in proto)
        kind, field = _ATTRIBUTE_KINDS.get(proto.integer(20)) or next(present, ("INTS", 8))
        return NodeAttribute(kind, proto, field, proto.string(21))

    def value(self, external: ExternalData) -> Any:
        """Anything but a graph."""
        proto, field = self.proto, self.field
        match self.kind:
            case "INT":
                return proto.integer(field)
            case "INTS":
                return proto.integers(field)
            case "FLOAT":
                return (_floats(proto.joined(field)) or [0.0])[-1]
            case "FLOATS":
                return _floats(proto.joined(field))
            case "STRING":
                return _text_or_bytes([b"", *proto.views(field)][-1])
            case "STRINGS":
                return [_text_or_bytes(view) for view in proto.views(field)]
            case _:
                readers: dict[str, Callable[[Message], Any]] = {
                    "TENSOR": lambda item: read_tensor(item, external),
                    "SPARSE_TENSOR": lambda item: read_sparse_tensor(item, external),
                    "TYPE_PROTO": read_type,
                }
                if self.kind in readers:
                    return readers[self.kind](proto.message(field))
                return [readers[self.kind[:-1]](item) for item in proto.messages(field)]

    def graphs(self, depth: int) -> list[Graph]:
        return [Graph(item, depth) for item in self.proto.messages(self.field)]


def _named_attribute(data: memoryview) -> tuple[str, NodeAttribute]:
    """Short ones that are equal are one object, by which like nodes are recognised."""
    if len(data) <= _LONGEST_SHARED:
        return _shared_attribute(bytes(data))
    return (proto := Message(data)).string(1), NodeAttribute.read(proto)


@lru_cache(maxsize=4096)
def _shared_attribute(data: bytes) -> tuple[str, NodeAttribute]:
    return (proto := Message(memoryview(data))).string(1), NodeAttribute.read(proto)


class Node:
    __slots__ = (
        "attributes",
        "domain",
        "inputs",
        "name",
        "op_type",
        "outputs",
        "overload",
        "subgraphs",
    )

    def __init__(self, proto: Message, depth: int) -> None:
        self.inputs, self.outputs = proto.strings(1), proto.strings(2)
        self.op_type, self.domain = proto.string(4), _domain(proto.string(7))
        self.overload = proto.string(8)
        self.name = proto.string(3) or next(filter(None, self.outputs), self.op_type)
        self.attributes = dict(map(_named_attribute, proto.views(5)))
        self.subgraphs = {
            name: attribute.graphs(depth + 1)
            for name, attribute in self.attributes.items()
            if attribute.kind.startswith("GRAPH")
        }

    @property
    def reads(self) -> list[str]:
        """Its inputs, and the outer values that its subgraphs use."""
        if not self.subgraphs:
            return self.inputs
        graphs = [graph for group in self.subgraphs.values() for graph in group]
        return [*self.inputs, *(name for graph in graphs for name in graph.captures)]


class Graph:
    def __init__(self, proto: Message, depth: int = 0) -> None:
        if depth > MAX_NESTING:
            raise Error(f"subgraphs are nested more than {MAX_NESTING} deep")
        self.proto, self.name = proto, proto.string(2)
        self.nodes = [Node(Message(view), depth) for view in proto.views(1)]
        self.initializers = [(t.string(8), t, read_tensor) for t in proto.messages(5)]
        self.initializers += [
            (t.message(1).string(8), t, read_sparse_tensor) for t in proto.messages(15)
        ]
        self.inputs = [ValueInfo(item) for item in proto.messages(11)]
        self.outputs = [ValueInfo(item) for item in proto.messages(12)]
        self.value_info = [ValueInfo(item) for item in proto.messages(13)]

    def drop_defaults(self, names: Collection[str], external: ExternalData) -> None:
        """Forget the initializers of these inputs."""
        dropped = {value.name for value in self.inputs if value.name in names}
        for name, proto, read in self.initializers:
            if name in dropped:
                with suppress(Invalid):  # Read, so that no output takes the place of its file.
                    read(proto, external)
        self.initializers = [entry for entry in self.initializers if entry[0] not in dropped]

    @cached_property
    def captures(self) -> list[str]:
        own = {name for node in self.nodes for name in node.outputs}
        own |= {value.name for value in self.inputs} | {entry[0] for entry in self.initializers}
        used = [name for node in self.nodes for name in node.reads]
        used += [value.name for value in self.outputs]
        return [name for name in dict.fromkeys(used) if name not in own]


class Function:
    def __init__(self, proto: Message) -> None:
        self.key = (_domain(proto.string(10)), proto.string(1), proto.string(13))
        self.inputs, self.outputs = proto.strings(4), proto.strings(5)
        self.defaults = {a.string(1): NodeAttribute.read(a) for a in proto.messages(11)}
        self.nodes = [Node(item, 0) for item in proto.messages(7)]
        self.opsets = _opsets(proto.messages(9))


class Model:
    def __init__(self, proto: Message) -> None:
        if 7 not in proto:
            raise Malformed
        self.proto, self.graph = proto, Graph(proto.message(7))
        self.opsets = _opsets(proto.messages(8))
        if 0 < proto.integer(1) < 3:  # Opsets came with the third IR version.
            self.opsets.setdefault("", 1)
        self.functions = {f.key: f for f in map(Function, proto.messages(25))}
