"""A module's entry function as a ModelProto."""

from __future__ import annotations

import warnings
from collections.abc import Iterator

from onnx import GraphProto, ModelProto
from onnx.serialization import registry
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation

from ..dialects.constants import Elements, TensorAttr
from ..dialects.diagnostics import Diagnostic, Error
from ..dialects.functions import entry_function
from ..dialects.onnx import NoValue, OnnxOp, Return, Yield
from ..dialects.onnx.metadata import Metadata, metadata_of
from ..dialects.onnx.torch_form import in_onnx_dialect
from ..dialects.torch.literals import ConstantNone, TensorLiteral
from .disputed_shapes import drop_disputed_shapes
from .graphs import GraphWriter
from .tensors import DataFile
from .types import innermost_tensor
from .versions import ir_version_for, opsets_for

_MOST_TENSOR_BYTES = (2 << 30) - (64 << 20)
"""Protobuf reads no message of 2 GiB, and the nodes take some room too."""
_WRITTEN = (OnnxOp, NoValue, Yield, Return, ReturnOp, TensorLiteral, ConstantNone)


def export_model(module: ModuleOp, data_file: DataFile | None = None) -> ModelProto:
    """With a `data_file`, all but the smallest tensors go there."""
    module = in_onnx_dialect(module)
    function, metadata = entry_function(module), metadata_of(module)
    _check_all_is_onnx(function)
    model = ModelProto(
        producer_name=metadata.producer_name or None,
        producer_version=metadata.producer_version or None,
        domain=metadata.domain or None,
        model_version=metadata.model_version or None,
        doc_string=metadata.doc_string or None,
    )
    opsets = opsets_for(function, dict(metadata.other_opsets))
    for domain, version in opsets.items():
        model.opset_import.add(domain=domain, version=version)
    model.ir_version = ir_version_for(function, opsets[""], metadata.ir_version)
    model.graph.name = metadata.graph_name or function.sym_name.data
    if metadata.graph_doc_string:
        model.graph.doc_string = metadata.graph_doc_string
    for key, value in metadata.metadata_props:
        model.metadata_props.add(key=key, value=value)
    for key, value in metadata.graph_metadata_props:
        model.graph.metadata_props.add(key=key, value=value)
    GraphWriter(function, data_file).write_main(model.graph)
    _label_ports(model.graph, metadata)
    drop_disputed_shapes(model)
    return model


def _label_ports(graph: GraphProto, metadata: Metadata) -> None:
    denotations, dim_names = dict(metadata.denotations), dict(metadata.item_dim_params)
    for port in (*graph.input, *graph.output):
        if text := denotations.get(f":{port.name}"):
            port.type.denotation = text
        for axis, dim in enumerate(innermost_tensor(port.type).shape.dim):
            if text := denotations.get(f"{axis}:{port.name}"):
                dim.denotation = text
            if (text := dim_names.get(f"{axis}:{port.name}")) and not dim.HasField("dim_value"):
                dim.dim_param = text


def _check_all_is_onnx(function: FuncOp) -> None:
    if len(function.body.blocks) != 1:
        raise Error(Diagnostic.at(function, "must have one block to be written as ONNX"))
    for op in function.body.walk():
        if not isinstance(op, _WRITTEN):
            hint = " (run --inline first)" if op.name == "func.call" else ""
            raise Error(Diagnostic.at(op, f"is not in the onnx dialect, so ONNX lacks it{hint}"))


def _tensors_in(op: Operation) -> Iterator[Elements]:
    for inner in op.walk():
        yield from (x.elements for x in inner.attributes.values() if isinstance(x, TensorAttr))


def needs_data_file(module: ModuleOp) -> bool:
    return sum(x.stored_bytes for x in _tensors_in(entry_function(module))) > _MOST_TENSOR_BYTES


def serialized(model: ModelProto, text_format: str | None) -> bytes:
    try:
        with warnings.catch_warnings(action="ignore"):  # ONNX calls its own format experimental.
            serializer = registry.get(text_format or "protobuf")
            data = serializer.serialize_proto(model)
            if text_format == "onnxtxt":  # Its printer writes "..." for some element types.
                serializer.deserialize_proto(data, ModelProto())
            return data
    except Exception as error:  # Each format has its own exceptions.
        raise Error(
            f"cannot write the model as {text_format or 'protobuf'}: {str(error)[:300]}"
        ) from None
