"""Operators that ONNX defines as functions, lowered from the body in their schema."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...dialects.diagnostics import Error, Unsupported
from ...dialects.functions import entry_function
from ...dialects.onnx import OnnxOp
from ...importer import import_model
from ..builder import Aten, Tensor, Value
from .registry import wants


def expand_body(aten: Aten, op: OnnxOp, operands: Sequence[Tensor | None]) -> list[Value | None]:
    """Imports `onnx`, which takes a second or two: a common operator deserves its own rule."""
    import onnx
    from onnx import helper

    schema: Any = onnx.defs.get_schema(op.op_type, op.opset)
    given = {name: op.attribute(name) for name in schema.attributes}
    inputs = ["" if x is None else f"input{i}" for i, x in enumerate(operands)]
    outputs = [f"output{i}" if wants(op, i) else "" for i in range(len(op.results))]
    node = helper.make_node(op.op_type, inputs, outputs)
    node.attribute.extend(
        helper.make_attribute(name, value, attr_type=int(schema.attributes[name].type))  # pyright: ignore[reportArgumentType]
        for name, value in given.items()
        if value is not None
    )
    types = [
        helper.make_tensor_type_proto(x.dtype.onnx_code, x.spec.shape) if x else onnx.TypeProto()
        for x in operands
    ]
    if schema.has_context_dependent_function:
        serialized = [type_.SerializeToString() for type_ in types]
        text = schema.get_context_dependent_function(node.SerializeToString(), serialized)
        body = onnx.FunctionProto.FromString(text)
    else:
        body = schema.function_body
    if not body.node:
        raise Unsupported("has no function body in ONNX for these attributes and operand types")
    node.domain = body.domain = "function"
    graph = helper.make_graph(
        [node],
        "body",
        [helper.make_value_info(name, type_) for name, type_ in zip(inputs, types) if name],
        [helper.make_empty_tensor_value_info(name) for name in outputs if name],
    )
    opsets = list(body.opset_import) or [helper.make_opsetid("", op.opset)]
    try:
        module = import_model(helper.make_model(graph, functions=[body], opset_imports=opsets))
    except Error as error:
        raise Unsupported(f"has a function body that cannot be read: {error}") from None
    function = entry_function(module)
    for inner in function.walk():
        inner.location = aten.location
    results = iter(aten.lower_region(function.body, [x for x in operands if x is not None]))
    return [next(results) if name else None for name in outputs]
