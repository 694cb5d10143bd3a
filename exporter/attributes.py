"""An op's attributes as AttributeProto, but for its subgraphs."""

from __future__ import annotations

from typing import Any, cast

from onnx import AttributeProto, NodeProto
from xdsl.ir import Attribute, TypeAttribute

from ..dialects.constants import Elements, TensorAttr
from ..dialects.diagnostics import Unsupported
from ..dialects.onnx import Custom, OnnxOp
from ..dialects.onnx.base import OPSET, STORED_TYPES, decode_attribute
from .tensors import write_tensor
from .types import write_type

_NOT_THE_NODES = frozenset((*Custom.OWN_ATTRIBUTES, OPSET, STORED_TYPES, "onnx_node_name"))
_KINDS: dict[Any, str] = {
    int: "INT",
    float: "FLOAT",
    str | bytes: "STRING",
    Elements | TensorAttr: "TENSOR",
    TypeAttribute: "TYPE_PROTO",
}


def write_attributes(node: NodeProto, op: OnnxOp) -> None:
    known = op.schema.attributes
    # Beyond a schema are only other dialects' attributes, and later versions' defaults.
    is_open = isinstance(op, Custom) and not op.has_schema
    for name, attribute in op.attributes.items():
        if name in known or (is_open and name not in _NOT_THE_NODES):
            value = decode_attribute(attribute)
            kind = known[name].kind if name in known else _kind_of(name, value)
            proto = node.attribute.add(name=name, type=getattr(AttributeProto, kind))
            _write_value(proto, kind, value)


def _kind_of(name: str, value: Any) -> str:
    is_list = isinstance(value, list)
    items = cast("list[Any]", value if is_list else [value])
    for python_type, kind in _KINDS.items():
        if all(isinstance(item, python_type) for item in items):
            return f"{kind}S" if is_list else kind
    raise Unsupported(f"has attribute '{name}' of a kind that ONNX lacks")


def _write_value(proto: AttributeProto, kind: str, value: Any) -> None:
    match kind:
        case "INT":
            proto.i = int(value)
        case "INTS":
            proto.ints.extend(map(int, value))
        case "FLOAT":
            proto.f = value
        case "FLOATS":
            proto.floats.extend(value)
        case "STRING":
            proto.s = _encoded(value)
        case "STRINGS":
            proto.strings.extend(map(_encoded, value))
        case "TENSOR":
            write_tensor(proto.t, value)
        case "TENSORS":
            for item in cast("list[TensorAttr]", value):
                write_tensor(proto.tensors.add(), item.elements)
        case "TYPE_PROTO":
            write_type(proto.tp, value)
        case "TYPE_PROTOS":
            for item in cast("list[Attribute]", value):
                write_type(proto.type_protos.add(), item)
        case _:
            raise Unsupported(f"has attribute '{proto.name}' of kind {kind}, which is not written")


def _encoded(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
