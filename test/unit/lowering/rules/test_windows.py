"""Windows on inputs small enough to check by eye."""

import numpy as np
import pytest

import xdsl_onnx
from support import iota, lowered_text, node_model, run_node

both_sizes = pytest.mark.parametrize("dynamic", [False, (0,)], ids=["static", "dynamic"])


def row(*values, dtype=np.float32):
    return np.array([[values]], dtype)


@both_sizes
@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"auto_pad": "SAME_UPPER"}, [21, 32, 43, 4]),
        ({"auto_pad": "SAME_LOWER"}, [10, 21, 32, 43]),
        ({"auto_pad": "VALID"}, [21, 32, 43]),
        ({"auto_pad": "SAME_LOWER", "dilations": [3]}, [20, 30, 41, 2]),
        ({"auto_pad": "SAME_UPPER", "strides": [4]}, [21]),
        ({"pads": [2, 0]}, [0, 10, 21, 32, 43]),
    ],
)
def test_where_the_first_conv_window_starts(attributes, expected, dynamic):
    y = run_node("Conv", [iota(1, 1, 4), row(1, 10)], dynamic=dynamic, **attributes)
    assert y.ravel().tolist() == expected


@both_sizes
@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, [1, 10, 102, 20, 200]),
        ({"pads": [1, 0]}, [10, 102, 20, 200]),
        ({"pads": [0, 2]}, [1, 10, 102]),
        ({"auto_pad": "SAME_UPPER"}, [1, 10, 102, 20]),
        ({"auto_pad": "SAME_LOWER"}, [10, 102, 20, 200]),
        ({"auto_pad": "SAME_UPPER", "output_padding": [1]}, [10, 102, 20, 200]),
        ({"output_shape": [4]}, [10, 102, 20, 200]),
        ({"output_shape": [8]}, [1, 10, 102, 20, 200, 0, 0, 0]),
    ],
)
def test_conv_transpose_crops_its_output(attributes, expected, dynamic):
    operands = [row(1, 2), row(1, 10, 100), np.float32([0.5])]
    y = run_node("ConvTranspose", operands, dynamic=dynamic, strides=[2], **attributes)
    assert (y.ravel() - 0.5).tolist() == expected


@both_sizes
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
def test_max_pool_padding_never_wins(dtype, dynamic):
    x = row(-5, -7, -6, dtype=dtype)
    y = run_node("MaxPool", [x], dynamic=dynamic, kernel_shape=[2], pads=[1, 0])
    assert y.ravel().tolist() == [-5, -5, -6]


@both_sizes
def test_max_pool_indices_skip_padding_that_ties_and_count_through_channels(dynamic):
    x = np.array([[[0, 0, 3], [0, 9, 0]]], np.uint8)
    _, indices = run_node("MaxPool", [x], results=2, dynamic=dynamic, kernel_shape=[2], pads=[1, 0])
    assert indices.tolist() == [[[0, 0, 2], [3, 4, 4]]]


def test_max_pool_indices_in_column_major_order():
    x = np.float32([[[[0, 9, 0], [0, 0, 0]]]])
    _, indices = run_node("MaxPool", [x], results=2, kernel_shape=[2, 3], storage_order=1)
    assert indices.item() == 2


@both_sizes
def test_ceil_mode_drops_a_window_that_starts_in_the_end_padding(dynamic):
    window = {"kernel_shape": [2], "strides": [2], "pads": [0, 1], "ceil_mode": 1}
    assert run_node("MaxPool", [iota(1, 1, 4)], dynamic=dynamic, **window).ravel().tolist() == [
        2,
        4,
    ]


@both_sizes
@pytest.mark.parametrize(("count_pads", "expected"), [(0, [9, 15, 24]), (1, [6, 15, 24])])
def test_average_never_counts_the_overhang(count_pads, expected, dynamic):
    window = {"kernel_shape": [3], "strides": [2], "pads": [1, 0], "ceil_mode": 1}
    x = row(6, 12, 12, 21, 27)
    y = run_node("AveragePool", [x], dynamic=dynamic, count_include_pad=count_pads, **window)
    np.testing.assert_allclose(y.ravel(), expected, 1e-6)


def test_lp_pool_takes_absolute_values_first():
    y = run_node("LpPool", [row(-3, 4, -12)], kernel_shape=[2], pads=[0, 1], p=1)
    assert y.ravel().tolist() == [7, 16, 12]


@pytest.mark.parametrize(
    ("op", "expected"), [("GlobalMaxPool", 3), ("GlobalAveragePool", -0.5), ("GlobalLpPool", 5)]
)
def test_global_pools(op, expected):
    assert run_node(op, [row(3, -4)], dynamic=True).tolist() == [[[expected]]]


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
@pytest.mark.parametrize(("pads", "pad_ops"), [([1, 1], 0), ([0, 1], 1), ([2, 2], 1)])
def test_only_pads_that_torch_cannot_take_are_split_off(op, pads, pad_ops):
    model, _ = node_model(op, [iota(1, 1, 5)], kernel_shape=[3], pads=pads)
    assert lowered_text(model).count("torch.aten.pad") == pad_ops


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("constant", [0, 0, 0, 0, 1, 2]),
        ("edge", [1, 1, 1, 1, 1, 2]),
        ("reflect", [1, 2, 1, 2, 1, 2]),
        ("wrap", [1, 2, 1, 2, 1, 2]),
    ],
)
@pytest.mark.parametrize("constant", [(1,), ()])
def test_pad_crops_and_goes_round_more_than_once(mode, expected, constant):
    assert (
        run_node("Pad", [iota(3), np.array([4, -1])], constant=constant, mode=mode).tolist()
        == expected
    )


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
@pytest.mark.parametrize("rank", range(1, 7))
@pytest.mark.parametrize("dtype", [np.float32, np.bool_, np.uint64])
def test_pad_on_the_first_and_last_axis(mode, rank, dtype):
    x = (iota(*[2] * rank) % 3).astype(dtype)
    for axis in {0, rank - 1}:
        y = run_node(
            "Pad", [x, np.array([1, 0]), None, np.array([axis])], constant=(1, 3), mode=mode
        )
        np.testing.assert_array_equal(
            y, np.pad(x, [(int(i == axis), 0) for i in range(rank)], mode)
        )


@pytest.mark.parametrize("constant", [(1, 2), (1,)])
def test_pad_keeps_an_integer_fill_that_no_float_holds(constant):
    fill = np.int64(2**62 + 1)
    y = run_node("Pad", [np.array([7]), np.array([1, 0]), fill], constant=constant)
    assert y.tolist() == [fill, 7]


def test_pad_with_attributes_before_opset_11():
    assert run_node("Pad", [iota(2)], opset=9, pads=[1, 0], value=2.5).tolist() == [2.5, 1, 2]


def test_four_spatial_axes_are_refused():
    model, _ = node_model("MaxPool", [iota(1, 1, 2, 2, 2, 2)], kernel_shape=[2] * 4)
    with pytest.raises(xdsl_onnx.Error, match="'node'.*4 spatial axes"):
        lowered_text(model)


def test_pad_with_a_complex_fill():
    y = run_node("Pad", [np.complex64([1j]), np.array([1, 0]), np.complex64(2 + 3j)])
    assert y.tolist() == [2 + 3j, 1j]
