import itertools

import numpy as np
import pytest

import xdsl_onnx
from support import iota, lowered_text, node_model, run_node

# Constant operands and sizes, run-time sizes, and everything at run time.
FORMS = [{"constant": (1, 2, 3)}, {"constant": (1, 2, 3), "dynamic": True}, {"dynamic": True}]
each_form = pytest.mark.parametrize("form", FORMS, ids=["static", "dynamic", "run-time"])


def resize(x, scales=None, *, sizes=None, roi=None, where="half_pixel", **options):
    operands = [
        x,
        roi and np.float32(roi),
        scales and np.float32(scales),
        sizes and np.int64(sizes),
    ]
    return run_node("Resize", operands, coordinate_transformation_mode=where, **options)


@each_form
def test_a_place_before_the_first_element_is_clamped(form):
    y = resize(iota(1, 1, 1, 3), [1, 1, 2, 3], nearest_mode="floor", **form)
    assert y[0, 0].tolist() == [[1, 1, 1, 1, 2, 2, 2, 3, 3]] * 2


@pytest.mark.parametrize(
    ("where", "rounding", "want"),
    [
        ("asymmetric", "floor", [1, 1, 2, 2, 3, 3]),
        ("asymmetric", "ceil", [1, 2, 2, 3, 3, 3]),
        ("asymmetric", "round_prefer_floor", [1, 1, 2, 2, 3, 3]),
        ("asymmetric", "round_prefer_ceil", [1, 2, 2, 3, 3, 3]),
        ("half_pixel", "ceil", [1, 2, 2, 3, 3, 3]),
        ("half_pixel", "round_prefer_ceil", [1, 1, 2, 2, 3, 3]),
        ("align_corners", "floor", [1, 1, 1, 2, 2, 3]),
    ],
)
def test_nearest(where, rounding, want):
    y = resize(iota(1, 1, 1, 3), [1, 1, 1, 2], where=where, nearest_mode=rounding, constant=[2])
    assert y.ravel().tolist() == want


@pytest.mark.parametrize("factor", [3, 7, 25, 29, 41])
def test_whole_factors_repeat_each_element(factor):
    options = {"where": "asymmetric", "nearest_mode": "floor", "constant": [2], "dynamic": True}
    y = resize(iota(1, 1, 1, 9), [1, 1, 1, factor], **options)
    assert y.ravel().tolist() == np.repeat(iota(9), factor).tolist()


@each_form
def test_a_shifting_transformation_leaves_other_axes_alone(form):
    options = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "ceil"}
    operands = [iota(2, 4), np.float32([]), np.float32([]), np.int64([2, 2])]
    y = run_node("Resize", operands, opset=11, **options, **form)
    assert y.tolist() == [[2, 4], [6, 8]]


@pytest.mark.parametrize(("scale", "want"), [(1.5, [1, 1, 2, 3, 3, 4, 5]), (0.75, [1, 3, 4])])
def test_opset_10_rounds_down_to_grow_and_up_to_shrink(scale, want):
    assert run_node("Resize", [iota(5), np.float32([scale])], opset=10).tolist() == want


@each_form
@pytest.mark.parametrize(
    ("where", "size", "want"),
    [
        ("half_pixel", 4, [1, 1.25, 1.75, 2]),
        ("align_corners", 5, [1, 1.25, 1.5, 1.75, 2]),
        ("asymmetric", 4, [1, 1.5, 2, 2]),
        ("half_pixel", 1, [1.5]),
        ("pytorch_half_pixel", 1, [1]),
    ],
)
def test_linear(where, size, want, form):
    y = resize(iota(1, 1, 1, 2), sizes=[1, 1, 1, size], mode="linear", where=where, **form)
    np.testing.assert_allclose(y.ravel(), want)


@each_form
def test_a_scale_that_keeps_the_size_still_moves_the_samples(form):
    y = resize(iota(1, 1, 1, 3), [1, 1, 1, 1.25], mode="linear", **form)
    np.testing.assert_allclose(y.ravel(), [1, 1.7, 2.5], 1e-6)


@each_form
def test_ten_times_seven_tenths_is_seven(form):
    assert resize(iota(10), [0.7], **form).shape == (7,)


def test_a_nan_stays_in_its_channel():
    x = np.float32([1, np.nan]).reshape(1, 2, 1, 1)
    assert resize(x, [1, 1, 2, 2], mode="linear")[0, 0].tolist() == [[1, 1], [1, 1]]


@each_form
def test_a_crop_outside_the_input_is_extrapolated(form):
    options = {"where": "tf_crop_and_resize", "mode": "linear", "extrapolation_value": 9.0}
    assert resize(iota(3), sizes=[4], roi=[0.5, 1.25], **options, **form).tolist() == [2, 2.5, 3, 9]


@each_form
@pytest.mark.parametrize(("policy", "shape"), [("not_larger", (2, 4)), ("not_smaller", (4, 8))])
def test_aspect_ratio(policy, shape, form):
    assert resize(iota(3, 6), sizes=[4, 4], keep_aspect_ratio_policy=policy, **form).shape == shape


@pytest.mark.parametrize(
    ("mode", "antialias", "exclude"),
    [("linear", 0, 0), ("linear", 1, 1), *itertools.product(["cubic"], [0, 1], [0, 1])],
)
def test_filters_agree_with_onnxruntime(mode, antialias, exclude):
    onnxruntime = pytest.importorskip("onnxruntime")
    operands = [np.sin(iota(1, 1, 7, 5)), None, np.float32([1, 1, 0.5, 1.5])]
    options = {"mode": mode, "antialias": antialias, "exclude_outside": exclude, "opset": 19}
    model, _ = node_model("Resize", operands, constant=[0, 2], **options)
    (want,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {})
    np.testing.assert_allclose(run_node("Resize", operands, **options), want, atol=1e-5)


def test_integers_round_and_saturate():
    y = resize(np.uint8([0, 0, 255, 255]), [2], mode="cubic", where="asymmetric")
    assert y.tolist() == [0, 0, 0, 128, 255, 255, 255, 255]


@pytest.mark.parametrize("dtype", [np.uint16, np.uint64, np.bool_, np.float16])
def test_nearest_keeps_any_element(dtype):
    x = np.array([0, -1]).astype(dtype)
    assert resize(x, [2]).tolist() == x.repeat(2).tolist()


def test_empty_batch():
    assert resize(iota(0, 1, 2, 2), [1, 1, 2, 2], constant=[2]).shape == (0, 1, 4, 4)


@pytest.mark.parametrize(
    ("scales", "message"), [([-1], "positive scales"), ([], "scales or sizes")]
)
def test_bad_scales_are_refused(scales, message):
    with pytest.raises(xdsl_onnx.Error, match=message):
        lowered_text(node_model("Resize", [iota(2), None, np.float32(scales)], constant=[2])[0])


def test_linear_resize_keeps_imaginary_parts():
    operands = [np.complex64([0, 1 + 3j]), None, None, np.array([3])]
    assert run_node("Resize", operands, mode="linear").tolist() == [0, 0.5 + 1.5j, 1 + 3j]
