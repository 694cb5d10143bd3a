"""Recipes for whole layers, large enough for the native compiler's special schedules."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from growing_graph import Graph, Rejected, Value
from onnx import TensorProto


def _weights(g: Graph, *shape: int) -> Value:
    return g.constant(g.data(shape, np.float32) / np.sqrt(np.prod(shape) / shape[0]), np.float32)


def _singles(g: Graph, x: Value, *ranks: int) -> Value:
    if x.rank not in ranks:
        raise Rejected
    return x if x.array.dtype == np.float32 else g.add("Cast", x, to=TensorProto.FLOAT)


def residual_block(g: Graph, x: Value) -> Value:
    x, width = _singles(g, x, 4), g.random.choice([24, 27, 40])
    x = g.add("Conv", x, _weights(g, width, x.shape[1], 1, 1))
    y = g.add("Conv", x, _weights(g, width, width, 3, 3), _weights(g, width), pads=[1] * 4)
    return g.add("Relu", g.add("Add", x, y)) if g.chance() else y


def attention(g: Graph, x: Value) -> Value:
    x = _singles(g, x, 2, 3, 4)
    keys = g.add("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
    scores = g.add("MatMul", g.add("Tanh", x), keys)
    if g.chance():
        scores = g.add("Trilu", scores, upper=0)
    return g.add("MatMul", g.add("Softmax", scores), x)


def quantized_layer(g: Graph, x: Value) -> Value:
    x, width = _singles(g, x, 2, 3, 4), g.length(4)
    is_convolution = x.rank > 2 and g.chance()
    window = [g.random.choice([1, 3])] * (x.rank - 2)
    padding = {"pads": [size // 2 for size in window] * 2} if is_convolution else {}
    shape = [width, x.shape[1], *window] if is_convolution else [x.shape[-1], width]
    codes = g.constant(g.numbers.integers(-128, 128, shape), np.int8)
    scaling = g.constant(1 / 32, np.float32), g.constant(g.random.choice([0, 128]), np.uint8)
    quantized = g.add("QuantizeLinear", x, *scaling)
    if g.chance(0.3):
        op_type = "ConvInteger" if is_convolution else "MatMulInteger"
        sums = g.add(op_type, quantized, codes, scaling[1], may_be_large=True, **padding)
        return g.add("Div", sums, g.constant(4096, np.int32))
    scales = g.constant(g.numbers.uniform(0.001, 0.002, width), np.float32)
    weights = g.add("DequantizeLinear", codes, scales, axis=0 if is_convolution else 1)
    x = g.add("DequantizeLinear", quantized, *scaling)
    return g.add("Conv" if is_convolution else "MatMul", x, weights, **padding)


def table_lookup(g: Graph, x: Value) -> Value:
    """Small tables may be turned into arithmetic."""
    shape = g.random.choice([(4,), (2, 3), (1, 5), (3, 1)])
    table = g.constant(np.arange(np.prod(shape)).reshape(shape) * g.random.randint(-2, 2))
    row = g.add("Gather", table, g.input(g.numbers.integers(0, shape[0], x.shape[-1:])))
    return g.add("Gather", row, g.constant(0), axis=-1) if len(shape) > 1 else row


LAYERS: list[Callable[[Graph, Value], Value | list[Value]]] = [
    residual_block,
    attention,
    quantized_layer,
    table_lookup,
]
