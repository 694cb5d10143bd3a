"""The fields of a ModelProto that carry no meaning. Their numbers are those of onnx.proto."""

from __future__ import annotations

from xdsl.dialects.func import FuncOp

from ..dialects.onnx.metadata import Metadata, Pairs
from .protos import Model
from .wire import Message


def read_metadata(source: Model, function: FuncOp) -> Metadata:
    model, graph = source.proto, source.graph.proto
    ports = [*source.graph.inputs, *source.graph.outputs]
    axes = [
        (f"{axis}:{port.name}", port, dim)
        for port in ports
        for axis, dim in enumerate(port.innermost_dims)
    ]
    return Metadata(
        ir_version=model.integer(1),
        producer_name=model.string(2),
        producer_version=model.string(3),
        domain=model.string(4),
        model_version=model.integer(5),
        doc_string=model.string(6),
        metadata_props=_pairs(model.messages(14)),
        graph_name="" if graph.string(2) == function.sym_name.data else graph.string(2),
        graph_doc_string=graph.string(10),
        graph_metadata_props=_pairs(graph.messages(16)),
        other_opsets=tuple(entry for entry in source.opsets.items() if entry[0]),
        denotations=_given(
            {f":{port.name}": port.denotation for port in ports}
            | {key: dim.string(3) for key, _, dim in axes}
        ),
        item_dim_params=_given(
            {key: dim.string(2) for key, port, dim in axes if not port.dim_names}
        ),
    )


def _pairs(entries: list[Message]) -> Pairs:
    return tuple((entry.string(1), entry.string(2)) for entry in entries)


def _given(texts: dict[str, str]) -> Pairs:
    return tuple(entry for entry in texts.items() if entry[1])
