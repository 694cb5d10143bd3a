"""What IREE got wrong or could not compile is right there, in the form that we write."""

import shutil
from functools import partial

import ml_dtypes
import numpy as np
import pytest
from iree_support import assert_right_on_iree

import xdsl_onnx
from support import iota, lowered_text, parse_model, run_both

NAN, INF = np.nan, np.inf


def graph(inputs, outputs, body):
    model = parse_model(f"g ({inputs}) => () {{ {body} }}")
    for name in outputs.split():
        model.graph.output.add().name = name
    return model


def floats(*values):
    return np.array(values, np.float32)


ANGLES = floats(0, -1e-9, 3, -31, 32, 256, 255.99998, 1e4, -3e9, 1e20, -3.4e38, INF, NAN)
CASES = {
    "broadcast": (
        graph("float[A,B,2] a, float[C,2,2] b", "y z", "y = Add(a, b) z = MatMul(a, b)"),
        [iota(1, 1, 2), iota(3, 2, 2)],
        [iota(3, 2, 2), iota(1, 2, 2)],
    ),
    "reshape": (
        graph(
            "float[A,B,4] x",
            "y",
            """b = Shape<start=1, end=2>(x) rest = Constant<value_ints=[-1, 2]>()
            shape = Concat<axis=0>(b, rest) y = Reshape(x, shape)""",
        ),
        [iota(2, 3, 4)],
    ),
    "special_values": (
        graph(
            "float[6] a, float[6] b",
            "clip most power rest arc",
            """low = Constant<value_float=0.0>() clip = Clip(a, low) most = Max(a, b)
            power = Pow(a, b) rest = Mod<fmod=1>(a, b) arc = Asinh(a)""",
        ),
        [floats(NAN, -1e4, 1e20, -INF, 1, -2), floats(0, 3, 0.7, 0.5, NAN, INF)],
    ),
    "angles": (
        graph("float[N] x, float a", "s c t u", "s = Sin(x) c = Cos(x) t = Tan(x) u = Sin(a)"),
        [ANGLES, np.array(1e6, np.float32)],
    ),
    "hyperbolas": (
        graph("float[N] x", "s c t", "s = Sinh(x) c = Cosh(x) t = Atanh(x)"),
        [floats(-89, 89, 0.5, -1, 1e-9, 0, INF, NAN)],
    ),
    "samples_outside": (
        graph("float[1,2,3,2] x, float[1,2,2,2] at", "y", "y = GridSample(x, at)"),
        [iota(1, 2, 3, 2), floats(-1e4, 0, 0.2, 9, 1.1, -1.1, 0.3, 0.4).reshape(1, 2, 2, 2)],
    ),
    "integer_batches": (
        graph("int32[A,B,1,2] a, int32[C,2,2] b", "y", "y = MatMul(a, b)"),
        [iota(3, 1, 1, 2).astype(np.int32), iota(2, 2, 2).astype(np.int32)],
    ),
    "long_transform": (
        graph("float[N,1500,1] x", "y", "t = DFT(x) y = DFT<inverse=1>(t)"),
        [np.cos(iota(2, 1500, 1) ** 2)],
    ),
    "single_taps": (
        graph(
            "float[N,1,3,W] x, float[1,1,1,1] w",
            "most at mean scaled a b c",
            """a = Abs(x) most, at = MaxPool<kernel_shape=[1, 1], strides=[2, 2]>(a)
            b = Neg(x) mean = AveragePool<kernel_shape=[1, 1], strides=[1, 3], ceil_mode=1>(b)
            c = Sqrt(x) scaled = Conv<strides=[2, 2], pads=[1, 0, 1, 0]>(c, w)""",
        ),
        [iota(2, 1, 3, 5), floats([[[3]]])],
    ),
    "negative_sizes": (
        graph(
            "float[N] x",
            "y",
            """n = Shape(x) k = Constant<value_ints=[-7]>() room = Constant<value_ints=[20]>()
            q = Div(k, n) r = Mod(k, n) f = Mod<fmod=1>(k, n)
            all = Concat<axis=0>(q, r, f) shape = Add(all, room) y = ConstantOfShape(shape)""",
        ),
        [iota(5)],
    ),
    "whole_powers": (
        graph(
            "int64[N] a, float[N] b, float[N] e",
            "y z",
            "y = Pow(a, e) real = Pow(b, e) z = Cast<to=7>(real)",
        ),
        [np.int64([2, 2, -3]), floats(2, 1, -3), floats(6, 40, 5)],
    ),
    "spread_after_a_pad": (
        graph(
            "float[1,1,2,3] x, float[1,2,1,2] w",
            "y",
            """p = Constant<value_ints=[0, 0, 1, 1, 0, 0, 0, 1]>() a = Sqrt(x) wide = Pad(a, p)
            y = ConvTranspose<strides=[2, 3]>(wide, w)""",
        ),
        [iota(1, 1, 2, 3), iota(1, 2, 1, 2)],
    ),
    "two_fills": (
        graph(
            "float[1,1,H,4] x",
            "y",
            """p = Constant<value_ints=[0, 0, 1, 1, 0, 0, 1, 1]>() a = Neg(x) wide = Pad(a, p)
            y = MaxPool<kernel_shape=[3, 3], strides=[2, 2], pads=[0, 0, 1, 1]>(wide)""",
        ),
        [iota(1, 1, 6, 4)],
    ),
    "one_term": (
        graph(
            "float[N] x, float s, float[1,2] w, float[1] k",
            "a b c",
            """once = Constant<value_int=1>()
            a = Loop(once, "", x) <body = l (int64 i, bool go, v) => (go, u) { u = Add(v, x) }>
            m = Min(s, x) b = MatMul(m, w) z = LayerNormalization(m, k) c = Mul(z, k)""",
        ),
        [floats(3), np.float32(1), iota(1, 2), floats(2)],
    ),
    "integer_volume": (
        graph("int8[1,1,2,2,2] x", "y", "y = MaxPool<kernel_shape=[2, 1, 2]>(x)"),
        [np.int8([-128, -3, 127, 0, -9, -5, 4, 1]).reshape(1, 1, 2, 2, 2)],
    ),
    "unsigned": (
        graph(
            "uint8[1,1,2,2] a, uint64[2] b, uint64[2] c",
            "pool half quotient",
            """pool = MaxPool<kernel_shape=[2, 1]>(a) half = Div(a, pool) quotient = Div(b, c)""",
        ),
        [np.uint8([[[[255, 1], [3, 128]]]]), np.uint64([2**64 - 1, 2**40 + 1]), np.uint64([3, 1])],
    ),
    "halves": (
        graph("float16[3000] x", "y", "y = ReduceSum(x)"),
        [np.full(3000, 1.5, np.float16)],
    ),
    "pivots": (graph("float[2,2] x", "y", "y = Det(x)"), [floats([0, 1], [2, 3])]),
    "pivots_of_any_size": (
        graph("float[N,N] x", "y", "y = Det(x)"),
        [floats([0, 1], [2, 3])],
        [floats([1, 2, 0], [3, 1, 1], [0, 5, 2])],
    ),
    "found_places": (
        graph(
            "float[N,M] x",
            "y",
            """at = NonZero(x) rows = Transpose(at) picked = GatherND(x, rows)
            negated = Neg(picked) y = ScatterND(x, rows, negated)""",
        ),
        [floats([0, 1, 0], [2, 0, 3])],
    ),
    "wrap": (
        graph("float[N] x", "y", 'p = Constant<value_ints=[2, 1]>() y = Pad<mode="wrap">(x, p)'),
        [iota(3)],
    ),
}


def test_forms_are_right_on_iree():
    assert_right_on_iree(CASES)


def test_an_attention_mask_that_knows_other_sizes_than_its_keys():
    body = "y = com.microsoft.MultiHeadAttention<num_heads=2>(q, k, k, , mask)"
    model = graph("float[B,L,4] q, float[B,S,4] k, int32[B,L,3] mask", "y", body)
    model.opset_import.add(domain="com.microsoft", version=1)
    mask = np.int32([[[0, 1, 1], [1, 0, 1]]])
    assert_right_on_iree({"mask": (model, [np.sin(iota(1, 2, 4)), np.cos(iota(1, 3, 4)), mask])})


def test_booleans_are_bytes_on_iree():
    model = graph("uint8[N] a, bool[N] b", "y z", "y = BitCast<to=9>(a) z = BitCast<to=2>(b)")
    model.opset_import[0].version = 26
    assert_right_on_iree({"bytes": (model, [np.uint8([1, 0, 1]), np.array([False, True, True])])})


def test_the_faults_of_iree_itself_are_avoided_by_way_of_linalg():
    lone = graph("uint8 a, uint16[1,1] b", "y z", "y = Add(a, a) z = Mul(b, b)")
    cases = {
        name: CASES[name] for name in ("angles", "single_taps", "spread_after_a_pad", "two_fills")
    }
    cases["lone"] = lone, [np.uint8(100), np.uint16([[250]])]
    assert_right_on_iree(cases, partial(xdsl_onnx.lower, to="linalg"))


@pytest.mark.parametrize("to", ["torch", "linalg"])
def test_every_half_goes_to_float8_and_every_float8_back_on_iree(to):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
    cases = {}
    for code, name in enumerate(["e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz"], 17):
        body = f"y = Cast<to={code}>(x) z = Cast<to=1>(codes)"
        codes = np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, f"float8_{name}"))
        cases[name] = graph(f"float[N] x, float8{name}[256] codes", "y z", body), [halves, codes]
    assert_right_on_iree(cases, partial(xdsl_onnx.lower, to=to), rtol=0, atol=0)


def test_angles_of_every_size_lose_only_whole_turns():
    random = np.random.default_rng(0)
    edges = 2.0 ** np.arange(5, 128)
    x = np.float32([*edges, *(edges * (1 - 2**-24)), *-(2 ** random.uniform(5, 127, 2000))])
    lowered = xdsl_onnx.lower(xdsl_onnx.load(graph("float[N] x", "y", "y = Sin(x)")))
    np.testing.assert_allclose(xdsl_onnx.run(lowered, [x])[0], np.sin(np.float64(x)), atol=5e-7)


def test_tiny_values_keep_their_digits_on_iree():
    model = graph("float[N] x", "a b c", "a = Sin(x) b = Sinh(x) c = Atanh(x)")
    cast = graph("double[N] x", "y", "half = Cast<to=10>(x) y = Cast<to=1>(half)")
    cases = {"tiny": (model, [floats(-1e-6, 1e-20)]), "cast": (cast, [np.float64([-1e-5, 3e-5])])}
    assert_right_on_iree(cases, atol=0)


@pytest.mark.skipif(not shutil.which("ld"), reason="needs the system's linker")
def test_a_window_of_run_time_length_is_computed_in_float64_on_iree():
    model = graph("int32 n", "y", "y = BlackmanWindow(n)")
    assert_right_on_iree({"window": (model, [np.array(7, np.int32)])})


@pytest.mark.parametrize(
    ("inputs", "broadcasts"),
    [
        ("float[N,4] a, float[N,4] b", 0),
        ("float[N,4] a, float[1,4] b", 0),
        ("float[N,4] a, float[3,4] b", 1),
        ("float[N,4] a, float[M,4] b", 2),
        ('float["?",4] a, float["?",4] b', 2),
    ],
)
def test_only_sizes_that_may_differ_are_broadcast(inputs, broadcasts):
    model = graph(inputs, "y", "t = Add(a, b) u = Relu(t) y = Mul(u, t)")
    assert lowered_text(model).count("index_select") == broadcasts


def test_sizes_stay_equal_through_shape_arithmetic():
    body = """length = Shape<start=1>(x) zero = Constant<value_ints=[0]>()
        table = Constant<value_floats=[1.0, 2.0, 3.0, 4.0]>() places = Slice(table, zero, length)
        t = Add(x, places) twice = Concat<axis=1>(t, t) again = Concat<axis=1>(x, x)
        y = Add(twice, again)"""
    assert "index_select" not in lowered_text(graph("float[B,S] x", "y", body))


def test_a_model_that_breaks_its_own_signature_runs_only_as_plain_text():
    module = xdsl_onnx.load(graph("float[N] a, float[N] b", "y", "y = Add(a, b)"))
    plain = xdsl_onnx.lower(module, plain=True)
    assert xdsl_onnx.run(plain, [iota(1), iota(3)])[0].tolist() == [2, 3, 4]
    with pytest.raises(xdsl_onnx.Error, match="must agree"):
        xdsl_onnx.run(xdsl_onnx.lower(module), [iota(1), iota(3)])


def test_sizes_that_do_not_broadcast_stay_an_error():
    lowered = xdsl_onnx.lower(xdsl_onnx.load(graph("float[N] a, float[M] b", "y", "y = Add(a, b)")))
    with pytest.raises(xdsl_onnx.Error, match="must agree"):
        xdsl_onnx.run(lowered, [iota(2), iota(3)])


def test_sizes_stay_equal_through_floats():
    body = """n = Shape(x) two = Constant<value_float=2.0>() real = Cast<to=1>(n)
        half = Div(real, two) up = Ceil(half) count = Cast<to=7>(up) ones = ConstantOfShape(count)
        start = Constant<value_ints=[0]>() step = Constant<value_ints=[2]>()
        every_other = Slice(x, start, n, start, step) y = Add(every_other, ones)"""
    model = graph("float[N] x", "y", body)
    assert "index_select" not in lowered_text(model)
    assert run_both(model, [iota(5)])[0].tolist() == [1, 3, 5]


@pytest.mark.parametrize("cpu", ["host", "generic"])
def test_floats_reach_the_top_of_each_unsigned_type(cpu):
    model = parse_model("""g (float[N] x) => (a, b, c, d)
      <float word = {256}, float long = {16777216}, float huge = {72057594037927936}> {
      a = Cast<to=2>(x)  p = Mul(x, word)  b = Cast<to=4>(p)
      q = Mul(x, long)  c = Cast<to=12>(q)  r = Mul(x, huge)  d = Cast<to=13>(r) }""")
    cases = {"casts": (model, [np.arange(256, dtype=np.float32)])}
    assert_right_on_iree(cases, flags=[f"--iree-llvmcpu-target-cpu={cpu}"])


@pytest.mark.parametrize("stage", ["torch", "linalg"])
def test_swapped_values_and_grouped_filters_of_open_size_compile(stage):
    swap = parse_model("""g (int64 n, float[N] x, float[M] y) => (a, b) {
      a, b = Loop(n, "", x, y) <body = b (int64 i, bool c, u, v) => (bool c, v, u) {}> }""")
    grouped = parse_model("""g (float[1,4,L] x, float[6,2,3] w, float[6] b) => (y) {
      y = Conv<group = 2>(x, w, b) }""")
    cases = {
        "swap": (swap, *([np.array(n), iota(3), iota(5)] for n in (2, 3))),
        "grouped": (grouped, [iota(1, 4, 40), iota(6, 2, 3), iota(6)]),
    }
    assert_right_on_iree(cases, lower=lambda module: xdsl_onnx.lower(module, to=stage))


def test_a_quantized_residual_block_with_a_stride_compiles():
    model = parse_model("""g (int8[1,8,56,56] q, float[32,8,1,1] w, float[32,8,3,3] v, float[32] b)
      => (y) <float scale = {0.5}, int8 zero = {0}> {
      x = DequantizeLinear(q, scale, zero)
      skip = Conv<strides = [2, 2]>(x, w, b)
      main = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, v, b)
      s = QuantizeLinear(skip, scale, zero)  left = DequantizeLinear(s, scale, zero)
      m = QuantizeLinear(main, scale, zero)  right = DequantizeLinear(m, scale, zero)
      y = Add(left, right) }""")
    q, w, v = (iota(*shape) % 3 - 1 for shape in ([1, 8, 56, 56], [32, 8, 1, 1], [32, 8, 3, 3]))
    assert_right_on_iree({"block": (model, [q.astype(np.int8), w, v, iota(32)])})
