import itertools

import numpy as np
import pytest

import xdsl_onnx
from support import iota, node_model, run_node


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize(
    ("padding", "want"),
    [("zeros", [0.5, 1.5, 0]), ("border", [1, 1.5, 3]), ("reflection", [1.5, 1.5, 1])],
)
def test_grid_sample_beyond_the_edge(padding, want, rank):
    grid = np.zeros((1, *[1] * (rank - 1), 3, rank), np.float32)
    grid[..., 0] = [-1.5, -0.5, 3]
    operands = [iota(1, 1, *[1] * (rank - 1), 3), grid]
    y = run_node("GridSample", operands, padding_mode=padding, align_corners=1, dynamic=True)
    assert y.ravel().tolist() == want


@pytest.mark.parametrize(
    ("mode", "padding", "align"),
    list(itertools.product(["nearest", "cubic"], ["zeros", "border", "reflection"], [0, 1])),
)
def test_grid_sample_agrees_with_pytorch(mode, padding, align):
    torch = pytest.importorskip("torch")
    operands = [np.sin(iota(2, 2, 3, 4)), np.cos(iota(2, 2, 5, 2)) * 2]
    name = mode.replace("cubic", "bicubic")
    want = torch.nn.functional.grid_sample(*map(torch.tensor, operands), name, padding, bool(align))
    y = run_node("GridSample", operands, mode=mode, padding_mode=padding, align_corners=align)
    np.testing.assert_allclose(y, want.numpy(), atol=1e-5)


def test_nearest_keeps_large_integers():
    operands = [np.int64([[[5, 2**62 + 1]]]), np.float32([[[1], [9]]])]
    model, inputs = node_model("GridSample", operands, mode="nearest", align_corners=1)
    (y,) = xdsl_onnx.run(xdsl_onnx.lower(xdsl_onnx.load(model)), inputs)
    assert y.ravel().tolist() == [2**62 + 1, 0]


@pytest.mark.parametrize("constant", [[], [1]])
@pytest.mark.parametrize(("align", "want"), [(0, [[9, 0], [11, 0]]), (1, [[8, -1], [12, -1]])])
def test_affine_grid(align, want, constant):
    operands = [np.float32([[[2, 0, 10], [0, 1, 0]]]), np.int64([1, 1, 1, 2])]
    y = run_node("AffineGrid", operands, align_corners=align, constant=constant)
    assert y[0, 0].tolist() == want


@pytest.mark.parametrize("dynamic", [False, True])
def test_deform_conv_without_offsets_is_conv(dynamic):
    x, w, bias = iota(2, 4, 3, 4), iota(2, 2, 2, 1), iota(2)
    options = {"group": 2, "pads": [1, 0, 0, 1], "strides": [1, 2], "dilations": [2, 1]}
    want = run_node("Conv", [x, w, bias], **options)
    offsets = np.zeros((2, 8, *want.shape[2:]), np.float32)
    y = run_node("DeformConv", [x, w, offsets, bias], offset_group=2, dynamic=dynamic, **options)
    assert y.tolist() == want.tolist()


def test_deform_conv_moves_and_masks_its_taps():
    offsets = np.float32([[0, 0, 0], [0.5, -1, 0.5]]).reshape(1, 2, 1, 3)
    mask = np.float32([1, 10, 1]).reshape(1, 1, 1, 3)
    y = run_node("DeformConv", [iota(1, 1, 1, 3), iota(1, 1, 1, 1), offsets, None, mask])
    assert y.ravel().tolist() == [1.5, 10, 1.5]


@pytest.mark.parametrize("pixel", [np.int64(2**60 + 1), np.complex64(1 + 2j)])
def test_nearest_sampling_keeps_a_value_that_no_float_holds(pixel):
    operands = [pixel.reshape(1, 1, 1, 1), np.zeros((1, 1, 1, 2), np.float32)]
    assert run_node("GridSample", operands, mode="nearest").item() == pixel
