"""onnx infers other sizes than a few operators give, and rejects a model that has the true ones.

Among them are pools with `ceil_mode`, Resize by a scale, and ConvTranspose with `SAME_*`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress

from onnx import GraphProto, ModelProto, TypeProto, helper
from onnx.checker import ValidationError
from onnx.shape_inference import InferenceError, infer_shapes

from .tensors import is_weight
from .types import innermost_tensor


def drop_disputed_shapes(model: ModelProto) -> None:
    """If there are any, inner values lose their shapes, and outputs the sizes in dispute."""
    with suppress(InferenceError, ValidationError):  # onnx has other quarrels with this model.
        if not _is_disputed(outline := _without_weights(model)):
            return
        for graph in (*_graphs_in(model.graph), *_graphs_in(outline.graph)):
            for value in graph.value_info:
                _clear_shape(value.type)
        for type_ in _inferable_ports(outline.graph):
            _clear_shape(type_)
        inferred = infer_shapes(outline).graph
        for ours, theirs in zip(_inferable_ports(model.graph), _inferable_ports(inferred)):
            _keep_agreed(innermost_tensor(ours), innermost_tensor(theirs))


def _is_disputed(outline: ModelProto) -> bool:
    try:
        infer_shapes(outline, strict_mode=True)
    except InferenceError as error:
        return "differ" in str(error) or "between inferred and declared" in str(error)
    return False


def _without_weights(model: ModelProto) -> ModelProto:
    source = model.graph
    outline = ModelProto(ir_version=model.ir_version, opset_import=model.opset_import)
    for field in ("node", "input", "output", "value_info"):
        getattr(outline.graph, field).extend(getattr(source, field))
    inputs = {port.name for port in source.input}
    for tensor in source.initializer:
        code, shape = tensor.data_type, tensor.dims
        size = math.prod(shape) * helper.tensor_dtype_to_np_dtype(code).itemsize
        if not is_weight(code, shape, size):
            outline.graph.initializer.append(tensor)
        elif tensor.name not in inputs:
            outline.graph.input.append(helper.make_tensor_value_info(tensor.name, code, shape))
    return outline


def _graphs_in(graph: GraphProto) -> Iterator[GraphProto]:
    """But for those of other domains' operators, of which onnx infers nothing."""
    yield graph
    for node in graph.node:
        for attribute in () if node.domain else node.attribute:
            if attribute.HasField("g"):
                yield from _graphs_in(attribute.g)


def _inferable_ports(main: GraphProto) -> Iterator[TypeProto]:
    for graph in _graphs_in(main):
        yield from (port.type for port in graph.output)
        for node in graph.node:
            if node.op_type in ("Scan", "SequenceMap") and not node.domain:
                yield from (port.type for each in node.attribute for port in each.g.input)


def _clear_shape(type_: TypeProto) -> None:
    if (tensor := innermost_tensor(type_)).HasField("shape"):
        tensor.ClearField("shape")


def _keep_agreed(ours: TypeProto.Tensor, theirs: TypeProto.Tensor) -> None:
    if not ours.HasField("shape") or not theirs.HasField("shape"):
        return
    if len(ours.shape.dim) != len(theirs.shape.dim):
        ours.ClearField("shape")
    for dim, other in zip(ours.shape.dim, theirs.shape.dim):
        if other.HasField("dim_value") and dim.dim_value != other.dim_value:
            dim.ClearField("dim_value")
