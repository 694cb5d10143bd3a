import numpy as np
import pytest

from support import iota, run_node

# The first two overlap by a half of their union. The second has its corners swapped.
BOXES = np.float32([[[0, 0, 1, 2], [1, 1, 0, 0], [5, 5, 6, 6]]])
each_form = pytest.mark.parametrize("dynamic", [False, True])


@each_form
@pytest.mark.parametrize(
    ("scores", "most", "overlap", "threshold", "want"),
    [
        ([1, 3, 2], 9, 0.4, None, [1, 2]),
        ([1, 3, 2], 9, 0.5, None, [1, 2, 0]),
        ([1, 3, 2], 2**63 - 1, 0.5, 2, [1]),
        ([1, 3, 2], 2, 0.5, None, [1, 2]),
        ([1, 1, 1], 9, 0.4, None, [0, 2]),
        ([-np.inf, np.nan, 0], 9, 0.4, None, [2, 0]),
        ([1, 3, 2], 9, 0.5, 7, []),
        ([1, 3, 2], 0, 0.5, None, []),
    ],
)
def test_suppression(scores, most, overlap, threshold, want, dynamic):
    limits = [np.int64([most]), np.float32([overlap]), threshold and np.float32([threshold])]
    y = run_node("NonMaxSuppression", [BOXES, np.float32([[scores]]), *limits], dynamic=dynamic)
    assert y.tolist() == [[0, 0, index] for index in want]


def test_each_class_of_each_image_stands_alone():
    scores = np.float32([[[1, 2, 0], [0, 0, 0]], [[0, 0, 1], [3, 2, 1]]])
    limits = [np.int64([3]), np.float32([0.1]), np.float32([0.5])]
    y = run_node("NonMaxSuppression", [BOXES.repeat(2, 0), scores, *limits])
    assert y.tolist() == [[0, 0, 1], [1, 0, 2], [1, 1, 0], [1, 1, 2]]


@each_form
def test_no_boxes(dynamic):
    operands = [BOXES[:, :0], iota(1, 2, 0), np.int64([3])]
    assert run_node("NonMaxSuppression", operands, dynamic=dynamic).shape == (0, 3)


@each_form
@pytest.mark.parametrize("ratio", [0, 2])
def test_roi_align_on_a_ramp_gives_the_centres_of_its_bins(ratio, dynamic):
    boxes, images = np.float32([[1, 0, 7, 1], [2, 0, 3, 1], [20, 0, 22, 1]]), np.int64([0, 1, 0])
    options = {"output_width": 2, "sampling_ratio": ratio, "dynamic": dynamic}
    y = run_node("RoiAlign", [iota(2, 1, 1, 8), boxes, images], **options)
    np.testing.assert_allclose(y[:, 0, 0], [[3, 6], [10.75, 11.25], [0, 0]], 1e-6)


def test_roi_align_has_no_half_pixel_shift_before_opset_16():
    operands = [iota(1, 1, 1, 8), np.float32([[1, 0, 3, 0]]), np.int64([0])]
    assert run_node("RoiAlign", operands, opset=10).item() == 3


@each_form
def test_no_regions(dynamic):
    operands = [iota(1, 2, 3, 3), iota(0, 4), np.int64([])]
    assert run_node("RoiAlign", operands, dynamic=dynamic).shape == (0, 2, 1, 1)


@each_form
def test_max_roi_pool_rounds_away_from_zero_and_gives_zero_outside(dynamic):
    rois = np.float32([[0, 1, 0, 7, 0], [0, 8, 0, 14, 0]])
    options = {"pooled_shape": [1, 2], "spatial_scale": 0.5, "dynamic": dynamic}
    y = run_node("MaxRoiPool", [-iota(1, 1, 1, 5), rois], **options)
    assert y[:, 0, 0].tolist() == [[-2, -4], [-5, 0]]
