"""Types as TypeProto."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from onnx import TypeProto
from xdsl.dialects.builtin import TupleType
from xdsl.ir import Attribute, SSAValue

from ..dialects import onnx_types
from ..dialects.attributes import to_python
from ..dialects.diagnostics import Unsupported
from ..dialects.dtypes import F32, I64, STRING
from ..dialects.onnx.maps import column_keys
from ..dialects.specs import (
    SequenceSpec,
    Spec,
    TensorSpec,
    dtype_of,
    element_type,
    onnx_type,
    spec_of,
)


def write_type(proto: TypeProto, type_: Attribute, dim_names: Mapping[int, str] = {}) -> None:
    """An axis in `dim_names` is written by its name."""
    if spec := spec_of(type_):
        _write_spec(proto, spec, dim_names)
    elif isinstance(type_, onnx_types.SequenceType):
        write_type(proto.sequence_type.elem_type, type_.data)
    elif isinstance(type_, onnx_types.OptionalType):
        write_type(proto.optional_type.elem_type, type_.data)
    else:
        _write_map(proto, type_)


def maps_type(value: SSAValue) -> Attribute | None:
    """ONNX's type for a result of ZipMap, which is stored as a matrix."""
    if (keys := column_keys(value)) is None:
        return None
    has_texts = any(isinstance(key, str) for key in to_python(keys))
    parts: Any = (element_type(STRING if has_texts else I64), onnx_type(TensorSpec(F32)))
    return onnx_types.SequenceType(TupleType(parts))


def _write_map(proto: TypeProto, type_: Attribute) -> None:
    parts: tuple[Attribute, ...] = type_.types.data if isinstance(type_, TupleType) else ()
    if len(parts) != 2 or (key := dtype_of(parts[0])) is None:
        raise Unsupported(f"has type {type_}, which ONNX lacks")
    proto.map_type.key_type = key.onnx_code
    write_type(proto.map_type.value_type, parts[1])


def _write_spec(proto: TypeProto, spec: Spec, dim_names: Mapping[int, str]) -> None:
    if not isinstance(spec, TensorSpec):
        container = proto.sequence_type if isinstance(spec, SequenceSpec) else proto.optional_type
        container.elem_type.SetInParent()
        _write_spec(container.elem_type, spec.element, {})
        return
    if spec.dtype is None:
        return
    proto.tensor_type.elem_type = spec.dtype.onnx_code
    if spec.shape is None:
        return
    proto.tensor_type.shape.SetInParent()  # A scalar's is empty, and yet it is there.
    for axis, size in enumerate(spec.shape):
        dim = proto.tensor_type.shape.dim.add()
        if axis in dim_names:
            dim.dim_param = dim_names[axis]
        elif size is not None:
            dim.dim_value = size


def innermost_tensor(type_: TypeProto) -> TypeProto.Tensor:
    match type_.WhichOneof("value"):
        case "sequence_type":
            return innermost_tensor(type_.sequence_type.elem_type)
        case "optional_type":
            return innermost_tensor(type_.optional_type.elem_type)
        case "map_type":
            return innermost_tensor(type_.map_type.value_type)
        case _:
            return type_.tensor_type
