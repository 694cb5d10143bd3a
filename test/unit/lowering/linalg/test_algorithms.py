"""The ops that plain linalg computes with loops, and its random numbers."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from aten_cases import floats, ints

import xdsl_onnx
from support import assert_same, node_model, parse_model
from xdsl_onnx.interpreter.machine import trace
from xdsl_onnx.text import parse_module


def plain(model):
    lowered = xdsl_onnx.lower(xdsl_onnx.load(model), to="linalg", plain=True)
    return parse_module(xdsl_onnx.to_text(lowered))


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_top_k_keeps_ties_in_order(axis, largest):
    x = np.moveaxis(ints(19, 2, 2, low=-3, high=4).astype(np.float32), 0, axis)
    attributes = {"axis": axis, "largest": largest}
    model, _ = node_model("TopK", [x, np.array([1])], results=2, dynamic=True, **attributes)
    lowered, order = plain(model), np.argsort(-x if largest else x, axis, kind="stable")
    for k in (0, 1, 4, 7, 19):
        first = np.take(order, range(k), axis)
        expected = [np.take_along_axis(x, first, axis), first]
        assert_same(xdsl_onnx.run(lowered, [x, np.array([k])]), expected)


@pytest.mark.parametrize("length", [1, 2, 3, 8, 13, 100, 4096, 4099])
def test_a_fourier_transform_takes_logarithmically_many_trips(length):
    x = floats(2, length, 2)
    lowered = plain(node_model("DFT", [x], dynamic=True, opset=17)[0])
    (y,) = xdsl_onnx.run(lowered, [x], max_trips=100, max_memory=4 << 20)
    expected = np.fft.fft(x[..., 0] + 1j * x[..., 1].astype(float))
    np.testing.assert_allclose(y[..., 0] + 1j * y[..., 1], expected, atol=1e-5 * length**0.5)


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (9, 1), (9, 3), (3, 0), (4, 17)])
def test_running_totals_and_nonzero(shape):
    model = parse_model("""g (int64[N,M] x) => (int64[N,M] y, int64[T] z, int64[2,K] places)
      <int64 zero = {0}, int64[1] flat = {-1}> {
      y = CumSum(x, zero)  v = Reshape(x, flat)  z = CumSum(v, zero)  places = NonZero(x) }""")
    x = ints(*shape, low=-1, high=2)
    assert_same(xdsl_onnx.run(plain(model), [x]), [x.cumsum(0), x.cumsum(), np.array(x.nonzero())])


@pytest.mark.parametrize("is_plain", [False, True])
@pytest.mark.parametrize("index", [3, -4])
def test_a_scatter_does_not_reach_the_next_row(index, is_plain):
    operands = [floats(3, 3), np.array([[0], [index]]), floats(2, 1)]
    module = xdsl_onnx.load(node_model("ScatterElements", operands, axis=1)[0])
    with pytest.raises(xdsl_onnx.Error, match="outside its axis"):
        xdsl_onnx.run(xdsl_onnx.lower(module, to="linalg", plain=is_plain), operands)


@pytest.mark.parametrize("dtype", ["float", "double"])
def test_random_numbers_have_their_distribution_and_follow_the_seed(dtype):
    lowered = plain(
        parse_model(f"""g ({dtype}[N,M] x) => ({dtype}[N,M] u, {dtype}[N,M] v, {dtype}[N,M] n) {{
      u = RandomUniformLike(x)  v = RandomUniformLike(x)  n = RandomNormalLike(x) }}""")
    )
    x = np.zeros((200, 200), np.float32 if dtype == "float" else np.float64)
    u, v, n = drawn = xdsl_onnx.run(lowered, [x], seed=1)
    assert_same(xdsl_onnx.run(lowered, [x], seed=1), drawn)
    other = xdsl_onnx.run(lowered, [x], seed=2)[0]
    assert u.min() >= 0 and u.max() < 1
    np.testing.assert_allclose(np.quantile(u, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.01)
    np.testing.assert_allclose(np.quantile(n, [0.0228, 0.5, 0.8413]), [-2, 0, 1], atol=0.06)
    rows = [each.ravel() for each in (u, v, n, other, np.roll(u, 1, 0), np.roll(u, 1, 1))]
    np.testing.assert_allclose(np.corrcoef(rows), np.eye(6), atol=0.025)


def test_multinomial_draws_each_class_by_its_chance():
    chances = np.array([[0.2, 0, 0.8], [0, 1, 0]], np.float32)
    with np.errstate(divide="ignore"):
        logits = np.log(chances)
    (y,) = xdsl_onnx.run(plain(node_model("Multinomial", [logits], sample_size=9000)[0]), [logits])
    shares = np.array([np.bincount(row, minlength=3) for row in y]) / 9000
    np.testing.assert_allclose(shares, chances, rtol=0.1)


@pytest.mark.parametrize("trips", [0, 1, 2, 3, 4, 100])
def test_scan_outputs_of_a_loop_that_may_end_early_are_seldom_copied(trips):
    model = parse_model("""g (bool go, int64 last, float[N] x) => (rows) {
      rows = Loop("", go) <body = b (int64 i, bool c) => (bool d, row) {
        d = Less(i, last)  f = Cast<to = 1>(i)  row = Add(x, f) }> }""")
    inputs = [np.array(trips > 0), np.array(trips - 1), floats(3)]
    assert_same(xdsl_onnx.run(plain(model), inputs), xdsl_onnx.run(xdsl_onnx.load(model), inputs))
    joins = [step for step in trace(plain(model), inputs) if step.op.name == "tensor.concat"]
    assert len(joins) == trips.bit_length()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_float_remainder_is_exact(dtype):
    info = np.finfo(dtype)
    tiny = float(info.smallest_subnormal)
    sizes = [0, tiny, 3 * tiny, info.tiny, 0.1, 1, 3, 4, 1e10 + 1, info.max, np.inf, np.nan]
    y = np.array([*sizes, *np.negative(sizes)], dtype)
    x = y[:, None]
    (rest,) = xdsl_onnx.run(plain(node_model("Mod", [x, y], fmod=1)[0]), [x, y])
    with np.errstate(invalid="ignore"):
        expected = np.fmod(x, y)
    np.testing.assert_array_equal(rest, expected)
    assert (np.signbit(rest) == np.signbit(x))[rest == 0].all()


def test_stock_xdsl_reads_plain_text_and_generalizes_it_rightly():
    model = parse_model("""g (float[N,2,6,6] x, float[2,1,3,3] w, float[4,1,2,2] v, float[2,2,3] u)
      => (a, b, c, d, e, f, g, h) <int64[3] rows = {0, 2, 36}> {
      a = MaxPool<kernel_shape = [2, 2]>(x)  b = AveragePool<kernel_shape = [2, 3]>(x)
      c = Conv<group = 2>(x, w)  d = Conv<group = 2, strides = [2, 1]>(x, v)
      flat = Reshape(x, rows)  e = Conv(flat, u)  f = MatMul(x, x)  g = Mod<fmod = 1>(a, a)
      size = Abs(x)  h = Cast<to = 2>(size) }""")
    stock = [Path(sys.executable).with_name("xdsl-opt"), "-p", "linalg-generalize-named-ops"]
    text = subprocess.check_output(stock, input=xdsl_onnx.to_text(plain(model)), text=True)
    inputs = [floats(2, 2, 6, 6), floats(2, 1, 3, 3), floats(4, 1, 2, 2), floats(2, 2, 3)]
    expected = xdsl_onnx.run(xdsl_onnx.load(model), inputs)
    assert_same(xdsl_onnx.run(parse_module(text), inputs), expected)
