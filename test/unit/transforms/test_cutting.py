"""Cutting a model at named values."""

import numpy as np
import onnx
import pytest
from onnxruntime_support import on_onnxruntime

import xdsl_onnx
from support import assert_same, iota, parse_model

MODEL = parse_model(
    """g (float[N,2] x, float[2] bias, bool flag) => (float[N,2] y) <float two = {2}> {
    "a:0" = Mul(x, two)
    b = Add("a:0", bias)
    c = If(flag) <then_branch = t () => (float[N,2] inner) { inner = Neg(b) },
        else_branch = e () => (float[N,2] other) { other = Abs(b) }>
    y = Add(c, x) }""",
    17,
)
A, BIAS, TRUE = iota(3, 2), iota(2), np.array(True)


@pytest.mark.parametrize(
    ("inputs", "outputs", "feeds", "wanted"),
    [
        ([], ["b", "a:0"], {"x": A, "bias": BIAS}, [2 * A + BIAS, 2 * A]),
        (["a:0"], ["b"], {"bias": BIAS, "a:0": A}, [A + BIAS]),
        (["b"], [], {"x": A, "flag": TRUE, "b": 3 * A}, [-2 * A]),
        (["two", "x"], ["a:0"], {"x": A, "two": np.array(5, np.float32)}, [5 * A]),
        (["b"], ["b"], {"b": A}, [A]),
    ],
)
def test_only_the_part_between_the_names_is_left(inputs, outputs, feeds, wanted):
    part = xdsl_onnx.to_onnx(xdsl_onnx.load(MODEL, inputs=inputs, outputs=outputs))
    onnx.checker.check_model(part, full_check=True)
    assert [port.name for port in part.graph.input] == list(feeds)
    assert [port.name for port in part.graph.output] == (outputs or ["y"])
    assert_same(on_onnxruntime(part, feeds.values()), wanted)


def test_a_new_input_can_be_specialized():
    module = xdsl_onnx.load(MODEL, inputs=["a:0"], outputs=["b"], shapes={"a:0": [7, None]})
    assert "-> (tensor<7x2xf32>" in xdsl_onnx.to_text(module)


def test_a_fault_that_is_cut_off_does_no_harm():
    model = parse_model("""g (float[2] x) => (float[2] y) <float[3] w = {1, 2, 3}> {
        t = Neg(x)  bad = Add(t, w)  y = Neg(bad) }""")
    module = xdsl_onnx.load(model, inputs=["bad"])
    assert_same(xdsl_onnx.run(module, [BIAS]), [-BIAS])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"outputs": ["a0"]}, "no value named 'a0': did you mean 'a:0'"),
        ({"outputs": ["inner"]}, "inside a subgraph"),
        ({"inputs": ["c"], "outputs": ["b"]}, "no output depends on 'c'"),
        ({"outputs": "b"}, "lists of names"),
    ],
)
def test_a_bad_name_is_an_error(names, message):
    with pytest.raises(xdsl_onnx.Error, match=message):
        xdsl_onnx.load(MODEL, **names)
