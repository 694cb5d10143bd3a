"""Seeded random graphs of several ops. Each recipe adds a node or a few to a value `x`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from growing_graph import Graph, Rejected, Value
from layer_recipes import LAYERS
from onnx import ModelProto, TensorProto, helper

Recipe = Callable[[Graph, Value], Value | list[Value]]
RECIPES: list[Recipe] = []
_TYPES = ("float32",) * 6 + ("float64", "float16", "int32", "int64", "uint8")


def recipe(function: Recipe) -> Recipe:
    RECIPES.append(function)
    return function


def _one_of(g: Graph, words: str) -> str:
    return g.random.choice(words.split())


def _flag(g: Graph) -> int:
    return g.random.randint(0, 1)


def _floats(g: Graph, x: Value) -> Value:
    return x if x.array.dtype.kind == "f" else g.add("Cast", x, to=TensorProto.FLOAT)


def _image(g: Graph, x: Value) -> Value:
    if not 3 <= x.rank <= 5:
        raise Rejected
    return _floats(g, x)


@recipe
def unary(g: Graph, x: Value) -> Value:
    names = "Abs Neg Relu Sign Sigmoid Tanh Exp Erf Floor Ceil Round Sin Cos Softplus Softsign Elu"
    return g.add(_one_of(g, f"{names} Selu LeakyRelu HardSigmoid HardSwish Mish Gelu Identity"), x)


@recipe
def binary(g: Graph, x: Value) -> Value:
    operands = g.random.sample([x, g.like(x)], 2)
    return g.add(_one_of(g, "Add Add Sub Sub Mul Mul Div Max Min Mod PRelu Sum Mean"), *operands)


@recipe
def choice(g: Graph, x: Value) -> Value:
    condition = g.add(_one_of(g, "Less Greater Equal LessOrEqual GreaterOrEqual"), x, g.like(x))
    return g.add("Where", g.add("Not", condition) if g.chance(0.3) else condition, x, g.like(x))


@recipe
def clip(g: Graph, x: Value) -> Value:
    return g.add("Clip", x, *(g.like(x, ()) if g.chance(0.8) else None for _ in range(2)))


@recipe
def cast(g: Graph, x: Value) -> Value:
    return g.add("Cast", x, to=getattr(TensorProto, _one_of(g, "FLOAT DOUBLE FLOAT16 INT32 INT64")))


@recipe
def reduce(g: Graph, x: Value) -> Value:
    op_type = "Reduce" + _one_of(g, "Sum Mean Max Min Prod L1 L2 SumSquare LogSumExp")
    x = _floats(g, x) if op_type in ("ReduceL2", "ReduceLogSumExp") else x
    axes = g.random.sample(range(x.rank), g.random.randint(min(1, x.rank), min(2, x.rank)))
    if g.opset >= 18 or op_type == "ReduceSum":
        return g.add(op_type, x, g.setting(axes), keepdims=_flag(g))
    return g.add(op_type, x, axes=axes or None, keepdims=_flag(g))


@recipe
def along_an_axis(g: Graph, x: Value) -> Value | list[Value]:
    op_type, axis = (
        _one_of(g, "Softmax LogSoftmax Hardmax ArgMax ArgMin CumSum TopK Flatten"),
        g.axis(x),
    )
    if op_type == "CumSum":
        return g.add(op_type, x, g.setting(axis), exclusive=_flag(g), reverse=_flag(g))
    if op_type == "TopK":
        count = g.setting([g.random.randint(1, x.shape[axis])])
        return g.several(op_type, [x, count], 2, axis=axis, largest=_flag(g))
    more = {"select_last_index": _flag(g), "keepdims": _flag(g)} if "Arg" in op_type else {}
    return g.add(op_type, x, axis=axis, **more)


@recipe
def transpose(g: Graph, x: Value) -> Value:
    return g.add("Transpose", x, perm=g.random.sample(range(x.rank), x.rank) or None)


@recipe
def reshape_by_its_shape(g: Graph, x: Value) -> Value:
    """As exporters write `x.reshape(x.size(i), -1, ...)`."""
    size = g.add("Gather", g.add("Shape", x), g.constant(g.axis(x)))
    parts = [g.add("Unsqueeze", size, g.constant([0])), g.constant([-1])]
    parts += [g.constant([1])] * g.random.randint(0, 2)
    return g.add("Reshape", x, g.add("Concat", *g.random.sample(parts, len(parts)), axis=0))


@recipe
def size_arithmetic(g: Graph, x: Value) -> Value:
    size = g.add("Gather", g.add("Shape", x), g.constant([axis := g.axis(x)]))
    for _ in range(g.random.randint(1, 2)):
        operands = g.random.sample([size, g.constant([g.random.choice([-2, 1, 2, 3])])], 2)
        size = g.add(_one_of(g, "Add Sub Mul Div Mod Max Min"), *operands)
    return g.add("Slice", x, g.constant([0]), size, g.constant([axis]))


@recipe
def change_rank(g: Graph, x: Value) -> Value:
    if (units := [axis for axis, size in enumerate(x.shape) if size == 1]) and g.chance():
        return g.add("Squeeze", x, g.constant([g.random.choice(units)]))
    return g.add("Unsqueeze", x, g.constant([g.random.randint(-x.rank - 1, x.rank)]))


@recipe
def grow(g: Graph, x: Value) -> Value:
    if g.chance():
        return g.add("Tile", x, g.setting([g.random.randint(1, 2) for _ in x.shape]))
    return g.add(
        "Expand", x, g.setting([g.random.choice([1, n, 3 if n == 1 else 1]) for n in x.shape])
    )


@recipe
def join_or_split(g: Graph, x: Value) -> Value | list[Value]:
    axis = g.axis(x)
    if g.chance():
        return g.add("Concat", *g.random.sample([x, x, g.like(x, x.shape)], 2), axis=axis)
    cut = g.random.randint(0, x.shape[axis])
    return g.several("Split", [x, g.setting([cut, x.shape[axis] - cut])], 2, axis=axis)


@recipe
def slice_(g: Graph, x: Value) -> Value:
    start, end = (g.setting([g.random.choice([-9, -2, -1, 0, 1, 2, 2**62])]) for _ in range(2))
    return g.add(
        "Slice",
        x,
        start,
        end,
        g.constant([g.axis(x)]),
        g.setting([g.random.choice([1, 2, -1, -2])]),
    )


@recipe
def gather(g: Graph, x: Value) -> Value:
    axis, op_type = g.axis(x), _one_of(g, "Gather GatherElements")
    shape = x.shape if op_type == "GatherElements" else g.random.choice([(), (3,), (2, 2)])
    indices = g.numbers.integers(-x.shape[axis], x.shape[axis], shape)
    return g.add(op_type, x, g.setting(indices), axis=axis)


@recipe
def pad(g: Graph, x: Value) -> Value:
    mode = _one_of(g, "constant constant reflect edge" + " wrap" * (g.opset >= 19))
    widest = [2 if mode == "constant" else min(2, size - 1) for size in x.shape]
    pads = [g.random.randint(0, most) if g.chance(0.4) else 0 for most in widest * 2]
    if not pads:
        raise Rejected
    if mode == "constant" and g.chance():  # As a convolution or a pool could take it.
        pads = [0 if axis < 2 else 1 for axis in range(x.rank)] * 2
    return g.add("Pad", x, g.setting(pads), g.like(x, ()) if g.chance(0.3) else None, mode=mode)


def _window(g: Graph, x: Value) -> dict[str, Any]:
    kernel = [g.random.randint(1, min(3, size)) for size in x.shape[2:]]
    window = {"kernel_shape": kernel, "strides": [g.random.randint(1, 2) for _ in kernel]}
    if g.chance(0.3):
        return {**window, "auto_pad": _one_of(g, "SAME_UPPER SAME_LOWER VALID")}
    return {**window, "pads": [g.random.randrange(size) for size in kernel * 2]}


@recipe
def pool(g: Graph, x: Value) -> Value:
    x = _image(g, x)
    if g.chance(0.15):
        return g.add(_one_of(g, "GlobalAveragePool GlobalMaxPool"), x)
    window = _window(g, x) | {"ceil_mode": _flag(g)}
    if g.chance():
        return g.add("MaxPool", x, **window)
    return g.add("AveragePool", x, count_include_pad=_flag(g), **window)


@recipe
def convolution(g: Graph, x: Value) -> Value:
    x = _image(g, x)
    window, channels, op_type = _window(g, x), x.shape[1], _one_of(g, "Conv Conv ConvTranspose")
    group = g.random.choice([1, channels])
    filters = g.length(2) if group == 1 else 1 if g.is_wide and g.chance(0.7) else 2
    outer = [filters * group, channels // group] if op_type == "Conv" else [channels, filters]
    weight, bias = g.like(x, [*outer, *window["kernel_shape"]]), g.like(x, [filters * group])
    return g.add(op_type, x, weight, bias if g.chance() else None, group=group, **window)


@recipe
def resize(g: Graph, x: Value) -> Value:
    x = _image(g, x)
    scales = g.setting([1, 1, *g.random.choices([0.5, 1, 1.5, 2], k=x.rank - 2)], np.float32)
    coordinates = _one_of(g, "half_pixel asymmetric align_corners pytorch_half_pixel")
    mode = _one_of(g, "nearest linear")
    return g.add("Resize", x, None, scales, mode=mode, coordinate_transformation_mode=coordinates)


@recipe
def normalization(g: Graph, x: Value) -> Value:
    x = _floats(g, x)
    if x.rank < 3 or g.chance():
        axis = g.axis(x)
        return g.add("LayerNormalization", x, g.like(x, x.shape[axis:]), axis=axis)
    scale, bias, mean, spread = (g.like(x, x.shape[1:2]) for _ in range(4))
    if g.chance():
        return g.add("InstanceNormalization", x, scale, bias)
    return g.add("BatchNormalization", x, scale, bias, mean, g.add("Exp", spread))


@recipe
def product(g: Graph, x: Value) -> Value:
    columns = g.length(g.random.randint(1, 4))
    if x.rank == 2 and x.array.dtype.kind == "f" and g.chance():
        weight, bias = g.like(x, [columns, x.shape[1]]), g.like(x, [columns])
        return g.add("Gemm", x, weight, bias, transB=1, alpha=0.5, beta=g.random.choice([1.0, 2.0]))
    return g.add("MatMul", x, g.like(x, [*x.shape[-1:], columns]))


@recipe
def quantize(g: Graph, x: Value) -> Value:
    quantized, *scaling = g.several("DynamicQuantizeLinear", [x], 3)
    return g.add("DequantizeLinear", quantized, *scaling)


def _subgraph(g: Graph, x: Value, inputs: list[str], other: str, more: list[str]) -> Any:
    result = g.name("inner")
    nodes = [helper.make_node(_one_of(g, "Add Sub Mul Max"), [other, x.name], [result], result)]
    code = helper.np_dtype_to_tensor_dtype(x.array.dtype)
    codes = [TensorProto.INT64, TensorProto.BOOL, code]
    ports = [helper.make_tensor_value_info(*each) for each in zip(inputs, codes, [[], [], None])]
    results = [helper.make_empty_tensor_value_info(name) for name in (*more, result)]
    return helper.make_graph(nodes, g.name("body"), ports, results)


@recipe
def control_flow(g: Graph, x: Value) -> list[Value]:
    if g.chance():
        other = g.like(x)
        branches = {
            f"{side}_branch": _subgraph(g, x, [], other.name, []) for side in ("then", "else")
        }
        return g.several("If", [g.input(g.chance())], 1, [x, other], **branches)
    trip, going, carried = (g.name(name) for name in ("trip", "going", "carried"))
    body = _subgraph(g, x, [trip, going, carried], carried, [going])
    operands = [g.setting(g.random.randint(0, 3)), g.constant(True, bool), x]
    return g.several("Loop", operands, 1, [x], body=body)


def random_graph(seed: int, is_wide: bool = False) -> tuple[ModelProto, dict[str, Any]]:
    """A model of 4 to 14 nodes or a few more, and inputs that it takes."""
    graph = Graph(seed, is_wide)
    choose = graph.random
    shape = [
        choose.randint(1, 3 if axis < 2 else 7) for axis in range(choose.choice((1, 2, 3, 4, 4)))
    ]
    for axis in choose.sample(range(len(shape)), min(2, len(shape))) if is_wide else ():
        shape[axis] = graph.length(shape[axis])
    first = graph.data(shape, choose.choice(_TYPES))
    graph.pool.append(graph.input(first, choose.choice((0, 0.5, 1))))
    count = choose.randint(4, 14)
    while len(graph.nodes) < count:
        graph.grow(choose.choice(RECIPES + LAYERS if is_wide else RECIPES))
    return graph.finish()
