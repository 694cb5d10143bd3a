"""Keep onnxruntime's products of 8-bit integers exact on every CPU.

On x86 without VNNI its uint8 by int8 kernel adds pairs of products in 16 bits, which saturate.
Its uint8 by uint8 kernel does not, so 128 is added to signed weights and to their zero points.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import count
from typing import NamedTuple

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, shape_inference


class _Operands(NamedTuple):
    """The places of codes and of their zero point."""

    data: tuple[int, ...]
    weights: list[tuple[int, int]]


_DOMAINS = ("", "ai.onnx", "com.microsoft")
_INTEGER, _LINEAR = _Operands((0, 2), [(1, 3)]), _Operands((0, 2), [(3, 5)])
PRODUCTS = {
    "MatMulInteger": _INTEGER,
    "ConvInteger": _INTEGER,
    "QLinearMatMul": _LINEAR,
    "QLinearConv": _LINEAR,
    "QGemm": _LINEAR,
    "MatMulIntegerToFloat": _Operands((0, 4), [(1, 5)]),
    "QAttention": _Operands((0, 6), [(1, 7)]),
    "DynamicQuantizeMatMul": _Operands((), [(1, 3)]),
    "DynamicQuantizeLSTM": _Operands((), [(1, 9), (2, 11)]),
}


def with_exact_products(model: ModelProto) -> ModelProto:
    """A model that means the same. `model` is left as it was."""
    if not any(node.op_type in PRODUCTS for x in _graphs(model.graph) for node in x.node):
        return model
    result = ModelProto()
    result.CopyFrom(model)
    if all(opset.domain not in ("", "ai.onnx") for opset in result.opset_import):
        result.opset_import.append(helper.make_opsetid("", 13))
    typed = shape_inference.infer_shapes(model).graph
    _rewrite(result.graph, typed, {}, (f"xdsl_onnx.unsigned.{n}" for n in count()))
    return result


def _subgraphs(graph: GraphProto) -> list[GraphProto]:
    return [x.g for node in graph.node for x in node.attribute if x.HasField("g")]


def _graphs(graph: GraphProto) -> list[GraphProto]:
    return [graph, *(inner for each in _subgraphs(graph) for inner in _graphs(each))]


def _rewrite(
    graph: GraphProto, typed: GraphProto, outer: Mapping[str, int], names: Iterator[str]
) -> None:
    infos = (*typed.input, *typed.value_info, *typed.output)
    types = {**outer, **{x.name: x.type.tensor_type.elem_type for x in infos}}
    types.update((x.name, x.data_type) for x in typed.initializer)
    for inner, typed_inner in zip(_subgraphs(graph), _subgraphs(typed)):
        _rewrite(inner, typed_inner, types, names)

    def is_signed(node: NodeProto, places: tuple[int, ...]) -> bool:
        return any(
            types.get(node.input[i]) == TensorProto.INT8 for i in places if i < len(node.input)
        )

    def add(op_type: str, *inputs: str, **attributes: int | TensorProto) -> str:
        graph.node.append(helper.make_node(op_type, inputs, [name := next(names)], **attributes))  # pyright: ignore[reportArgumentType]
        return name

    def unsigned(name: str) -> str:
        """A zero point that is left out is 0."""
        shift = add("Constant", value=helper.make_tensor("", TensorProto.INT32, [], [128]))
        total = add("Add", add("Cast", name, to=TensorProto.INT32), shift) if name else shift
        return add("Cast", total, to=TensorProto.UINT8)

    nodes = list(graph.node)
    graph.ClearField("node")
    for node in nodes:
        operands = PRODUCTS.get(node.op_type) if node.domain in _DOMAINS else None
        for places in operands.weights if operands and not is_signed(node, operands.data) else ():
            if is_signed(node, places):
                node.input.extend([""] * (max(places) + 1 - len(node.input)))
                for place in places:
                    node.input[place] = unsigned(node.input[place])
        graph.node.append(node)
