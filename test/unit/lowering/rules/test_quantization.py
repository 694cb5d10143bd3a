import ml_dtypes
import numpy as np
import pytest

from support import iota, lowered_text, node_model, run_node

ONE = np.float32(1)


@pytest.mark.parametrize(
    ("zero", "want"),
    [
        (None, [0, 0, 2, 2, 255]),
        (np.int8(1), [-128, 1, 3, 3, 127]),
        (np.uint16(40000), [0, 40000, 40002, 40002, 65535]),
    ],
)
def test_ties_go_to_even_before_the_zero_point_is_added(zero, want):
    x = np.float32([-1e9, 1, 3, 5, np.inf])
    assert run_node("QuantizeLinear", [x, np.float32(2), zero]).tolist() == want


@pytest.mark.parametrize(("saturate", "top"), [(1, 448), (0, np.nan)])
def test_float8_saturates_unless_told_not_to(saturate, top):
    zero = np.zeros((), ml_dtypes.float8_e4m3fn)
    y = run_node("QuantizeLinear", [np.float32([0.3, 1e4]), ONE, zero], saturate=saturate)
    np.testing.assert_array_equal(y.astype(np.float32), [0.3125, top])


def test_the_scale_sets_the_precision_of_the_division():
    operands = [np.float32([2049]), np.float16(1), np.int16(0)]
    assert run_node("QuantizeLinear", operands).tolist() == [2048]
    assert run_node("QuantizeLinear", operands, precision=1).tolist() == [2049]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("scale", "options", "want"),
    [
        ([2], {}, [[0, 2, 4], [6, 8, 10]]),
        ([1, 10], {"axis": -2}, [[0, 1, 2], [30, 40, 50]]),
        ([[1, 10], [2, 20]], {"block_size": 2}, [[0, 1, 20], [6, 8, 100]]),
    ],
)
def test_scales_for_the_tensor_an_axis_or_ragged_blocks(scale, options, want, dynamic):
    codes, scale = iota(2, 3, dtype=np.uint8), np.float32(scale)
    parameters, options = [scale, np.ones(scale.shape, np.uint8)], {"dynamic": dynamic, **options}
    y = run_node("DequantizeLinear", [codes, *parameters], **options)
    assert y.tolist() == want
    assert run_node("QuantizeLinear", [y, *parameters], **options).tolist() == codes.tolist()


def test_taking_off_the_zero_point_does_not_wrap():
    assert run_node("DequantizeLinear", [np.int8([-128]), ONE, np.int8(127)]).tolist() == [-255]


@pytest.mark.parametrize(
    ("x", "want"),
    [
        ([-10, 500], [[0, 255], 2, 5]),
        ([255, 510], [[128, 255], 2, 0]),
        ([0, 0], [[0, 0], 1, 0]),
        ([], [[], 1, 0]),
    ],
)
def test_dynamic_quantization_includes_zero(x, want):
    outputs = run_node("DynamicQuantizeLinear", [np.float32(x)], results=3, dynamic=True)
    assert [y.tolist() for y in outputs] == want


@pytest.mark.parametrize("terms", [0, 258, 259, 1001, 40001])
def test_long_sums_are_exact_and_wrap_in_32_bits(terms):
    a = np.full((1, terms), 255, np.uint8)
    want = np.int64(terms * 255 * 255).astype(np.int32)
    assert run_node("MatMulInteger", [a, a.T]).item() == want


@pytest.mark.parametrize(("channels", "width", "groups"), [(40, 9, 1), (40, 9, 2), (1, 300, 1)])
def test_long_convolutions_are_exact_without_float64(channels, width, groups):
    rng = np.random.default_rng(0)
    x = rng.integers(250, 256, (1, channels * groups, width + 1), np.uint8)
    w = rng.integers(250, 256, (2, channels, width), np.uint8)
    assert run_node("ConvInteger", [x, w], group=groups).min() > 2**24
    assert "f64" not in lowered_text(node_model("ConvInteger", [x, w], group=groups)[0])


def test_zero_points_for_each_row_and_column():
    a, b = iota(2, 2, dtype=np.uint8), iota(2, 2, dtype=np.int8)
    y = run_node("MatMulInteger", [a, b, np.uint8([1, 4]), np.int8([0, -1])], dynamic=True)
    assert y.tolist() == [[3, 5], [-1, -3]]


@pytest.mark.parametrize("pads", [{"pads": [1, 0]}, {"auto_pad": "SAME_LOWER"}])
def test_padding_stands_for_the_zero_point(pads):
    x, w = np.uint8([[[101, 102]]]), np.uint8([[[1, 1]], [[7, 6]]])
    y = run_node("ConvInteger", [x, w, np.uint8(100), np.uint8([0, 5])], **pads)
    assert y.tolist() == [[[1, 3], [1, 4]]]


def test_quantized_convolution_with_a_bias_and_a_scale_for_each_filter():
    x, w = [np.uint8([[[11, 14]]]), ONE, np.uint8(10)], np.int8([[[1]], [[-100]]])
    operands = [*x, w, np.float32([0.5, 1]), np.int8([0, 0]), ONE, np.uint8(120), np.int32([4, 0])]
    assert run_node("QLinearConv", operands).tolist() == [[[122, 124], [20, 0]]]


def test_quantized_product():
    a = [np.int8([[3, 5]]), np.float16(0.5), np.int8(1)]
    b = [np.int8([[1, 100], [2, 100]]), np.float16(0.5), np.int8(0)]
    assert run_node("QLinearMatMul", [*a, *b, np.float16(1), np.int8(-1)]).tolist() == [[1, 127]]
