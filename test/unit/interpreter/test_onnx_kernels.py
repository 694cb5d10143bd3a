"""The onnx kernels where ONNX's own tests are silent: old opsets, integers and edge cases."""

import numpy as np
import pytest

from support import assert_same, iota, node_model, parse_model
from xdsl_onnx import Error
from xdsl_onnx.dialects.onnx import OPERATORS
from xdsl_onnx.interpreter import run
from xdsl_onnx.interpreter.onnx.registry import own_kernels
from xdsl_onnx.loading import read_model


def f32(*values):
    return np.array(values, np.float32)


def i64(*values):
    return np.array(values, np.int64)


def line(*values):
    """An image of one channel and one spatial axis."""
    return f32([values])


def evaluate(op_type, operands, **options):
    model, inputs = node_model(op_type, operands, **options)
    return run(read_model(model), inputs)


INF, BIG = np.inf, 2**62 + 1
ROW, PAIR = line(1, 2, 3, 4), line(1, 1)

CASES = {
    "integers divide towards zero": ("Div", [i64(-7, 7, BIG), i64(2, -2, 1)], {}, [-3, -3, BIG]),
    "integer powers are exact": ("Pow", [i64(3, 2, -1), i64(39, -1, -3)], {}, [3**39, 0, -1]),
    "an integer mean truncates": ("ReduceMean", [i64(-3, -4)], {}, [-3]),
    "old broadcasting starts at an axis": (
        "Add",
        [iota(2, 2), f32(10, 20)],
        {"opset": 6, "broadcast": 1, "axis": 0},
        [[11, 12], [23, 24]],
    ),
    "an old slope is per channel": (
        "PRelu",
        [-np.ones((1, 2, 2), np.float32), f32(1, 2)],
        {"opset": 6},
        [[[-1, -1], [-2, -2]]],
    ),
    "old Clip has attributes": ("Clip", [f32(-5, 5)], {"opset": 6, "max": 2.0}, [-5, 2]),
    "old Softmax spans the last axes": (
        "Softmax",
        [np.zeros((1, 2, 2), np.float32)],
        {"opset": 11},
        [[[0.25] * 2] * 2],
    ),
    "old OneHot has no negative index": (
        "OneHot",
        [i64(-1, 1), i64(2), f32(0, 1)],
        {"opset": 9},
        [[0, 0], [0, 1]],
    ),
    "old group scales are per group": (
        "GroupNormalization",
        [f32([[1], [3]]), f32(2), f32(5)],
        {"opset": 18, "num_groups": 1, "epsilon": 0.0},
        [[[3], [7]]],
    ),
    "Upsample repeats": ("Upsample", [f32(1, 2), f32(2.5)], {"opset": 9}, [1, 1, 1, 2, 2]),
    "old Resize is asymmetric": (
        "Resize",
        [f32(0, 4), f32(2)],
        {"opset": 10, "mode": "linear"},
        [0, 2, 4, 4],
    ),
    "a backward slice clamps its start": (
        "Slice",
        [i64(1, 2, 3), i64(-9), i64(-9), i64(0), i64(-1)],
        {},
        [1],
    ),
    "Pad crops first": ("Pad", [i64(1, 2, 3), i64(-1, 3)], {"mode": "wrap"}, [2, 3, 2, 3, 2]),
    "Pad reflects again": ("Pad", [i64(1, 2), i64(0, 3)], {"mode": "reflect"}, [1, 2, 1, 2, 1]),
    "SAME_LOWER pads in front": (
        "Conv",
        [ROW, PAIR],
        {"auto_pad": "SAME_LOWER"},
        line(1, 3, 5, 7),
    ),
    "a negative SAME total is zero": (
        "Conv",
        [ROW, line(1)],
        {"auto_pad": "SAME_LOWER", "strides": [4]},
        line(1),
    ),
    "output_shape extends the end, with the bias": (
        "ConvTranspose",
        [line(1, 2), PAIR, f32(10)],
        {"strides": [3], "output_shape": [6]},
        line(11, 11, 10, 12, 12, 10),
    ),
    "VALID ignores ceil_mode": (
        "MaxPool",
        [ROW],
        {"kernel_shape": [3], "strides": [2], "auto_pad": "VALID", "ceil_mode": 1},
        line(3),
    ),
    "a window of padding alone is -inf": (
        "MaxPool",
        [line(5)],
        {"kernel_shape": [2], "dilations": [2], "pads": [1, 1]},
        line(-INF),
    ),
    "the overhang is never counted": (
        "AveragePool",
        [ROW],
        {"kernel_shape": [3], "strides": [3], "pads": [1, 0], "ceil_mode": 1}
        | {"count_include_pad": 1},
        line(1, 3.5),
    ),
    "an even LRN window leans forward": (
        "LRN",
        [iota(1, 2, 1, 1)],
        {"size": 2, "alpha": 2.0, "beta": 1.0, "bias": 0.0},
        [[[[1 / 5]], [[2 / 4]]]],
    ),
    "quantized padding is the zero point": (
        "ConvInteger",
        [np.uint8([[[5]]]), np.uint8([[[1, 1]]]), np.uint8(3)],
        {"pads": [1, 0]},
        [[[2]]],
    ),
    "a zero point may be per row": (
        "MatMulInteger",
        [np.uint8([[5, 5], [5, 5]]), np.uint8([[1], [1]]), np.uint8([1, 2])],
        {},
        [[8], [6]],
    ),
    "the maximum of nothing": ("ReduceMax", [np.zeros(0, np.int8)], {}, [-128]),
    "a scattered mean cannot overflow": (
        "ScatterElements",
        [i64(BIG), i64(0, 0), i64(BIG, BIG)],
        {"reduction": "mean"},
        [BIG],
    ),
    "an ellipsis is summed": ("Einsum", [iota(2, 2)], {"equation": "...i->i"}, [4, 6]),
    "an empty bin pools to zero": (
        "MaxRoiPool",
        [iota(1, 1, 2, 2), f32([0, 0, 0, 3, 1])],
        {"pooled_shape": [1, 2]},
        [[[[4, 0]]]],
    ),
    "an empty batch has no loss": (
        "SoftmaxCrossEntropyLoss",
        [np.zeros((0, 3), np.float32), i64()],
        {"reduction": "sum"},
        0,
    ),
    "numbers become text": ("Cast", [f32(0.1, -INF)], {"to": 8}, ["0.1", "-INF"]),
    "text becomes numbers": ("Cast", [np.array([str(BIG)], object)], {"to": 7}, [BIG]),
}


@pytest.mark.parametrize("name", CASES)
def test_by_eye(name):
    op_type, operands, options, wanted = CASES[name]
    (y,) = evaluate(op_type, operands, **options)
    assert_same(y, np.array(wanted, y.dtype))


@pytest.mark.parametrize(
    ("op_type", "operands", "options", "message"),
    [
        ("Div", [i64(1), i64(0)], {}, "divides an integer by zero"),
        ("Mod", [i64(1), i64(0)], {}, "divides an integer by zero"),
        ("Pad", [f32(1), i64(-1, -1)], {}, "crops more than there is"),
        ("Reshape", [f32(1, 2), i64(-2)], {}, "negative size"),
        ("Split", [f32(1, 2), i64(1, 2)], {"results": 2}, "cannot split 2 elements"),
        ("TopK", [f32(1), i64(2)], {"results": 2}, "cannot take 2 of 1"),
        ("Range", [np.array(1), np.array(2), np.array(0)], {}, "delta of zero"),
    ],
)
def test_undefined_results_are_refused(op_type, operands, options, message):
    with pytest.raises(Error, match=message):
        evaluate(op_type, operands, **options)


def test_max_pool_indices_pick_the_first_real_element():
    x = line(-INF, -INF, 7, 7)
    _, indices = evaluate("MaxPool", [x], results=2, kernel_shape=[2], pads=[1, 0])
    assert indices.tolist() == [[[0, 0, 2, 2]]]


def test_top_k_keeps_the_order_of_ties():
    _, indices = evaluate("TopK", [np.uint8([0, 9, 9, 0]), i64(3)], results=2)
    assert indices.tolist() == [1, 2, 0]


def test_a_reversed_rnn_starts_at_each_sequences_own_end():
    x, one = np.tile(iota(3, 1, 1), (1, 2, 1)), np.ones((1, 1, 1), np.float32)
    options = {"hidden_size": 1, "direction": "reverse", "activations": ["Relu"]}
    y, last = evaluate("RNN", [x, one, one, None, np.int32([3, 2])], results=2, **options)
    assert y.reshape(3, 2).T.tolist() == [[6, 5, 3], [3, 2, 0]]
    assert last.ravel().tolist() == [6, 3]


def test_a_loop_without_a_condition_operand_ignores_the_bodys():
    model = parse_model("""g (int64 n) => (int64[?] all) {
      all = Loop(n, "") <body = b (int64 i, bool c) => (bool d, int64 s) {
        d = Constant<value = bool {0}>()
        s = Identity(i) }> }""")
    assert run(read_model(model), [3])[0].tolist() == [0, 1, 2]


def test_attention_gives_its_raw_scores_before_the_soft_cap():
    x = f32([[[3]]])
    assert evaluate("Attention", [x, x, x], results=4, softcap=1.0)[3].item() == 9


def test_scan_axes_and_directions():
    model = parse_model("""g (float[2] zero, float[2,3] x) => (float[2] total, float[2,3] sums) {
      total, sums = Scan(zero, x) <num_scan_inputs = 1, scan_input_axes = [1],
          scan_input_directions = [1], scan_output_axes = [-1], scan_output_directions = [1],
          body = b (float[2] s, float[2] v) => (float[2] t, float[2] u) {
        t = Add(s, v)
        u = Identity(t) }> }""")
    assert run(read_model(model), [[0, 0], iota(2, 3)])[1].tolist() == [[6, 5, 3], [15, 11, 6]]


def test_random_operators_have_their_distributions():
    (normal,) = evaluate("RandomNormal", [], shape=[4000], mean=3.0, scale=2.0)
    (uniform,) = evaluate("RandomUniformLike", [iota(4000)], low=1.0, high=3.0)
    (classes,) = evaluate("Multinomial", [np.log(f32([1, 3]))], sample_size=4000)
    (kept,) = evaluate("Dropout", [np.ones(4000, np.float32), np.float32(0.75), np.True_])
    measured = [normal.mean(), normal.std(), uniform.min(), uniform.max(), classes.mean()]
    np.testing.assert_allclose([*measured, kept.mean()], [3, 2, 1, 3, 0.75, 1], rtol=0.06)


def test_every_operator_has_a_kernel_here_or_in_onnx():
    from onnx.reference.ops import load_op

    for name in OPERATORS.keys() - own_kernels().keys():
        assert load_op("", name)
