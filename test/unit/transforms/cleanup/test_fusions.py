"""What --onnx-simplify fuses, and the near misses that it must leave."""

import numpy as np
import pytest
from cleanup_support import assert_same_runs, cleaned, model_of, operators_left
from onnxruntime_support import on_onnxruntime

from xdsl_onnx.transforms.canonicalize import Simplify

IMAGE, ROWS = "float[1,4,5,5] x", "float[N,M,4] x"
NORM = "y = BatchNormalization(a, g, h, m, v)"
STATISTICS = dict.fromkeys("ghmv", (6,))
CONV, CONV_WEIGHTS = "a = Conv<group = 2>(x, w)", {"w": (6, 2, 3, 3)}
GELU = "d = Div(x, root)  e = Erf(d)  s = Add(e, one)  p = Mul(x, s)  y = Mul(p, half)"
TANH_GELU = """c = Pow(x, three)  k = Mul(c, cubic)  a = Add(x, k)  i = Mul(slope, a)  t = Tanh(i)
    s = Add(one, t)  h = Mul(half, x)  y = Mul(h, s)"""
HARD_SWISH = "a = Add(x, three)  c = Clip(a, zero, six)  p = Mul(x, c)  y = Div(p, six)"
LAYER_NORM = """m = ReduceMean<axes = [{0}]>(x)  d = Sub(x, m)  p = Pow(d, two)
    v = ReduceMean<axes = [{0}]>(p)  e = Add(v, eps)  r = Sqrt(e)  n = Div(d, r)
    s = Mul(n, g)  y = Add(s, h)"""
SPELLED_OUT = "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add"
NUMBERS = {
    "zero": 0.0,
    "half": 0.5,
    "one": 1.0,
    "two": 2.0,
    "three": 3.0,
    "six": 6.0,
    "eps": 0.01,
    "root": 2**0.5,
    "cubic": 0.044715,
    "slope": (2 / np.pi) ** 0.5,
}


def case(left, inputs, body, **options):
    return pytest.param(left, inputs, body, options, id=" ".join(body.split())[-60:])


CASES = [
    case("Conv", IMAGE, f"{CONV} {NORM}", **CONV_WEIGHTS, **STATISTICS),
    case("Conv BatchNormalization", IMAGE, f"{CONV} {NORM}", **CONV_WEIGHTS, **STATISTICS,
        outputs="a y"),
    case("Conv BatchNormalization", IMAGE, f"{CONV} y, i, j = BatchNormalization \
        <training_mode = 1>(a, g, h, m, v)", **CONV_WEIGHTS, **STATISTICS),
    case("ConvTranspose", IMAGE, f"a = ConvTranspose<group = 2>(x, w, b) {NORM}", w=(4, 3, 2, 2),
        b=(6,), **STATISTICS),
    case("Conv", IMAGE, f"{CONV} b = Mul(k, a)  c = Sub(b, k)  y = Div(c, two)", **CONV_WEIGHTS,
        k=(6, 1, 1)),
    case("Conv Conv", IMAGE, f"{CONV} y = Mul(a, two)  z = Conv<group = 2, pads = [1, 1, 1, 1]> \
        (x, w)", **CONV_WEIGHTS, outputs="y z"),
    case("Conv Mul", IMAGE, "a = Conv(x, w)  y = Mul(a, k)", w=(3, 4, 3, 3), k=(3,)),
    case("Conv Add", IMAGE, "a = Conv(x, w)  y = Add(a, k)", w=(1, 4, 3, 3), k=(2, 1, 1)),
    case("Conv Sub", IMAGE, f"{CONV} y = Sub(one, a)", **CONV_WEIGHTS),
    case("Conv Div", IMAGE, f"{CONV} y = Div(a, zero)", **CONV_WEIGHTS),
    case("Gemm", "float[N,4] x", f"p = MatMul(x, w)  a = Add(b, p) {NORM}", w=(4, 6), b=(6,),
        **STATISTICS),
    case("Gemm", "float[N,4] x", "a = Gemm<transB = 1, alpha = 2.0, beta = 3.0>(x, w, b) \
        y = Mul(a, b)", w=(6, 4), b=(6,)),
    case("Gemm", "float[4,N] x", "t = Transpose(x)  p = MatMul(t, w)  y = Add(p, b)", w=(4, 6),
        b=(1, 6), opset=9),
    case("MatMul Add", ROWS, "p = MatMul(x, w)  y = Add(p, b)", w=(4, 6), b=(6,)),
    case("MatMul Add", "float[N,4] x", "p = MatMul(x, w)  y = Add(p, b)", w=(4, 6), b=(2, 6)),
    case("MatMul Add", "int32[2,2] x", "p = MatMul(x, x)  y = Add(p, x)"),
    case("MatMul", ROWS, "p = MatMul(x, w)  y = Mul(p, half)", w=(4, 6)),
    case("Gelu", ROWS, GELU, opset=20),
    case("Gelu", ROWS, TANH_GELU, opset=20),
    case("Div Erf Add Mul Mul", ROWS, GELU, opset=19),
    case("Div Erf Add Mul Mul", ROWS, GELU, opset=20, root=1.4),
    case("Div Erf Add Mul Mul", ROWS, GELU, opset=20, half=np.full((1,) * 4, 0.5, np.float32)),
    case("HardSwish", ROWS, HARD_SWISH),
    case("HardSigmoid Mul", ROWS, HARD_SWISH, opset=11),
    case("Add Clip Mul Div", ROWS, HARD_SWISH, three=2.0),
    case("LayerNormalization", ROWS, LAYER_NORM.format(-1), g=(4,), h=(4,)),
    case("LayerNormalization", "float[N,3,4] x", LAYER_NORM.format("2, 1"), g=(4,), h=(3, 1)),
    case("LayerNormalization", f"{ROWS}, float[4] g, float[4] h", LAYER_NORM.format(2)),
    case("LayerNormalization Add", "float[2,4] x", LAYER_NORM.format(1), g=(4,), h=(2, 4)),
    case(SPELLED_OUT, "float[N,4,4] x", LAYER_NORM.format(1), g=(4,), h=(4,)),
    case(SPELLED_OUT, ROWS, LAYER_NORM.format(-1), g=(4,), h=(4,), opset=16),
    case(SPELLED_OUT, ROWS, LAYER_NORM.format(-1), g=(4,), h=(4,), two=4.0),
]  # fmt: skip


@pytest.mark.parametrize(("left", "inputs", "body", "options"), CASES)
def test_what_is_left_gives_nearly_the_same_values(left, inputs, body, options):
    assert operators_left(model_of(inputs, body, **NUMBERS | options), fuse=True) == left


def test_canonicalize_changes_no_rounding():
    model = model_of(IMAGE, f"{CONV} {NORM}", **CONV_WEIGHTS, **STATISTICS)
    assert operators_left(model) == "Conv BatchNormalization"


def test_a_small_channel_is_not_flushed_to_zero():
    weights = {"w": np.float16([[1, 1e-4]]), "k": np.float16([1, 2e-4])}
    model = model_of("float16[N,1] x", "p = MatMul(x, w)  y = Mul(p, k)", **weights)
    (y,) = on_onnxruntime(cleaned(model, Simplify()), [np.float16([[1e4]])])
    np.testing.assert_allclose(y, [[1e4, 2e-4]], rtol=5e-3)


@pytest.mark.parametrize(
    "body",
    [
        "p = Gemm(x, w, half)  a = Add(p, magic)  y = Sub(a, magic)",
        "p = MatMul(x, w)  a = Add(p, magic)  y = Sub(a, magic)",
        "a = Gemm(x, w, magic)  y = Sub(a, magic)",
        "a = Gemm(x, w, magic)  b = Mul(a, half)  y = Sub(b, half_magic)",
    ],
)
def test_rounding_by_a_large_number_is_kept(body):
    numbers = {"magic": 12582912.0, "half_magic": 6291456.0, "half": 0.5}
    model = model_of("float[N,4] x", body, w=(4, 6), **numbers)
    assert assert_same_runs(cleaned(model, Simplify()), model)
