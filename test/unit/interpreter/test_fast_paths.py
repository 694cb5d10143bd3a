"""The ways that the interpreter takes only for large tensors give what the plain ones give."""

import numpy as np
import pytest

import xdsl_onnx
from support import assert_same, parse_model, run_node
from xdsl_onnx import interpreter

RANDOM = np.random.default_rng(0)


def noise(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def traced(module, inputs):
    """The outputs of a run in which no op writes over an operand."""
    steps = interpreter.trace(module, inputs)
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            return stop.value


@pytest.mark.parametrize(
    "body",
    [
        "b = Mul(a, a)  c = Sub(row, b)  d = Div(c, two)  e = Clip(d, low, two)  y = Relu(e)",
        "b = Mul(a, two)  y = Sub(b, a)",
        "view = Transpose(a)  b = Mul(a, two)  y = Add(view, b)",
        "same = Pow(a, one)  b = Mul(a, two)  y = Add(same, b)",
        "s = SequenceConstruct(a)  b = Relu(a)  c = ConcatFromSequence<axis = 0>(s)  y = Add(b, c)",
        "y = Add(a, deep)",
        "b = Relu(x)  c = Less(b, one)  y = Where(c, row, a)",
        "b = Cast<to = 11>(a)  c = Mul(b, b)  d = Div(c, b)  y = Cast<to = 1>(d)",
        """b, y = Loop(three, on, a) <body = b (int64 i, bool go, float[N,N] v)
            => (bool go, float[N,N] w, float[N,N] u) { u = Mul(a, two)  w = Add(u, v) }>""",
    ],
)
def test_an_op_writes_over_nothing_that_is_still_needed(body):
    constants = (
        "float one = {1}, float two = {2}, float low = {-9}, int64 three = {3}, bool on = {1}"
    )
    ports = "(float[N,N] x, float[N] row, float[2,1,1] deep) => (y)"
    model = parse_model(f"g {ports} <{constants}> {{ a = Add(x, row)  {body} }}", 17)
    inputs = [noise(40, 40), noise(40), noise(2, 1, 1)]
    inputs[0][0, :3] = np.nan, np.inf, -np.inf
    copies = [x.copy() for x in inputs]
    lowered = xdsl_onnx.lower(xdsl_onnx.load(model))
    assert_same(xdsl_onnx.run(lowered, inputs), traced(lowered, copies), 0, 0)
    assert_same(inputs, copies, 0, 0)


@pytest.mark.parametrize(("rows", "depth", "width"), [(8, 300, 850), (33, 70, 2000), (9, 4000, 40)])
def test_few_rows_by_large_weights(rows, depth, width):
    a, b = noise(rows, depth), noise(depth, width)
    unaligned = np.frombuffer(b"\0" + b.tobytes(), np.float32, offset=1).reshape(b.shape)
    product = interpreter.aten.kernel_for("matmul")(a, unaligned)
    assert_same(product, (a.astype(np.float64) @ b).astype(np.float32), atol=1e-6 * depth)


@pytest.mark.parametrize(
    ("size", "taps", "options"),
    [
        ((9, 11), (3, 3), {"pads": [1, 1, 1, 1]}),
        ((9, 11), (2, 3), {"dilations": [3, 2]}),
        ((130, 400), (3, 3), {}),
    ],
)
def test_a_convolution_with_fewer_filters_than_channels(size, taps, options):
    run_node("Conv", [noise(2, 4, *size), noise(2, 4, *taps), noise(2)], **options)
