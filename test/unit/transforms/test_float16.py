"""`--onnx-to-float16` loses digits and nothing else."""

import numpy as np
import onnx
import pytest
from cleanup_support import cleaned, model_of
from onnx import TensorProto
from onnxruntime_support import on_onnxruntime

import xdsl_onnx
from support import assert_same
from xdsl_onnx.transforms.float16.converting import ToFloat16

X = np.float32([[250, -3, 100, 0.5], [1, 2, -200, 7]])
WEIGHTS = {"w": np.eye(4, dtype=np.float32) * 0.9 + 0.01, "large": np.full((4, 4), 300, "float32")}
NUMBERS = {"two": 2.0, "eps": 1e-12, "huge": 1e6, "tiny": 1e-9, "lowest": -3e38, "k": 200.0}


def converted(body, opset=17, **weights):
    """The model, and the operators that give float16 once it is seen to be right."""
    model = model_of("float[N,4] x", body, opset, **WEIGHTS, **NUMBERS, **weights)
    result = cleaned(model, ToFloat16())
    onnx.checker.check_model(result, full_check=True)
    assert result.graph.input == model.graph.input
    for x in (X, X * 0):
        wanted = on_onnxruntime(model, [x])
        tolerances = 1e-2, 2e-3 * np.abs(wanted[0]).max()
        assert_same(on_onnxruntime(result, [x]), wanted, *tolerances)
        # onnxruntime computes most ops in float32, so only this would show an overflow.
        assert_same(xdsl_onnx.run(xdsl_onnx.load(result), [x]), wanted, *tolerances)
    types = {x.name: x.type.tensor_type.elem_type for x in result.graph.value_info}
    nodes = (x for x in result.graph.node if types.get(x.output[0]) == TensorProto.FLOAT16)
    return result, " ".join(node.op_type for node in nodes if node.op_type != "Cast")


def test_layers_share_their_weights_and_are_cast_only_at_the_ends():
    result, narrow = converted("a = MatMul(x, w)  b = Relu(a)  c = MatMul(b, w)  y = Add(c, x)")
    assert narrow == "MatMul Relu MatMul Add" and len(result.graph.node) == 6
    assert [(x.name, x.data_type) for x in result.graph.initializer] == [("w", TensorProto.FLOAT16)]


NORM = "s = Pow(x, two)  m = ReduceMean<axes = [1]>(s)  v = Add(m, eps)  r = Sqrt(v)"


@pytest.mark.parametrize(
    ("body", "narrow"),
    [
        ("a = Mul(x, huge)  y = Div(a, huge)", ""),
        ("a = Mul(x, tiny)  y = Mul(a, huge)", ""),
        ("a = Mul(x, k)  b = Mul(a, k)  y = Relu(b)", "Mul"),
        ("a = MatMul(x, large)  b = Tanh(a)  y = Neg(b)", "Neg"),
        ("a = Add(x, x)  b = Mul(a, a)  y = Sqrt(b)", "Add"),
        ("a = Div(x, two)  b = Div(a, two)  c = Exp(b)  y = Relu(c)", "Div Div"),
        (f"{NORM}  n = Div(x, r)  y = MatMul(n, w)", "MatMul"),
        (f"{NORM}  i = Reciprocal(r)  n = Mul(x, i)  y = MatMul(n, w)", "MatMul"),
        ("a = Add(x, lowest)  b = Softmax(a)  y = MatMul(b, w)", "MatMul"),
        ("i = Cast<to = 7>(x)  f = Cast<to = 1>(i)  a = Mul(f, k)  y = Sin(a)", ""),
        ("t = Transpose(w)  u = Mul(t, k)  s = Sin(u)  y = MatMul(x, s)", "MatMul"),
    ],
)
def test_what_may_not_fit_stays(body, narrow):
    assert converted(body)[1] == narrow


def test_operands_and_results_that_have_a_type_of_their_own():
    body = "r = Resize(x, , s)  a, m, d = LayerNormalization(r, g)  y = Add(a, m)"
    assert converted(body, s=np.float32([1, 2]), g=(8,))[1].startswith("Resize LayerNormalization")


def test_a_subgraph_keeps_its_signature():
    body = "b (int64 i, bool go, float[N,4] v) => (bool go, float[N,4] u) {"
    body += " p = MatMul(a, w)  q = Mul(p, k)  u = Add(v, q) }"
    result, _ = converted(f"a = Relu(x)  y = Loop(n, on, x) <body = {body}>", n=3, on=True)
    (loop,) = (node for node in result.graph.node if node.op_type == "Loop")
    types = [x.type.tensor_type.elem_type for x in loop.attribute[0].g.value_info]
    assert TensorProto.FLOAT16 in types
