"""Activations, and Softmax with its kin."""

import numpy as np
import pytest

import xdsl_onnx
from support import iota, lowered_text, node_model, run_node
from xdsl_onnx import Error

X = [-4, -1, 0, 1, 4]
TAIL = np.expm1(-1)


@pytest.mark.parametrize(
    ("name", "attributes", "expected"),
    [
        ("Relu", {}, [0, 0, 0, 1, 4]),
        ("LeakyRelu", {"alpha": 2.0}, [-8, -2, 0, 1, 4]),
        ("Elu", {"alpha": 2.0}, [2 * np.expm1(-4), 2 * TAIL, 0, 1, 4]),
        ("Selu", {"alpha": 2.0, "gamma": 3.0}, [6 * np.expm1(-4), 6 * TAIL, 0, 3, 12]),
        ("Celu", {"alpha": 4.0}, [4 * TAIL, 4 * np.expm1(-0.25), 0, 1, 4]),
        ("HardSigmoid", {}, [0, 0.3, 0.5, 0.7, 1]),
        ("HardSigmoid", {"alpha": 1 / 6}, [0, 1 / 3, 0.5, 2 / 3, 1]),
        ("HardSwish", {}, [0, -1 / 3, 0, 2 / 3, 4]),
        ("Softsign", {}, [-0.8, -0.5, 0, 0.5, 0.8]),
        ("Swish", {"alpha": 0.0}, [-2, -0.5, 0, 0.5, 2]),
        ("ThresholdedRelu", {}, [0, 0, 0, 0, 4]),
        ("Shrink", {"lambd": 1.0, "bias": 1.5}, [-2.5, 0, 0, 0, 2.5]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_values(name, attributes, expected, dtype):
    y = run_node(name, [dtype(X)], **attributes)
    np.testing.assert_allclose(y, expected, 2 * np.finfo(dtype).eps)


def test_softplus_neither_overflows_nor_loses_float64_digits():
    assert run_node("Softplus", [np.float32([200])]).tolist() == [200]
    assert run_node("Softplus", [np.float64([25])])[0] - 25 == pytest.approx(np.exp(-25), 1e-3, 0)


def test_a_threshold_is_not_rounded_to_the_element_type():
    x = np.float16([0.3])  # Just above 0.3.
    assert run_node("ThresholdedRelu", [x], alpha=0.3) == x


def test_shrink_of_integers():
    assert run_node("Shrink", [np.int8(X)], lambd=1.5, bias=0.5).tolist() == [-3, 0, 0, 0, 3]
    model, inputs = node_model("Shrink", [np.int64([2**60 + 3])], bias=2.0)
    assert xdsl_onnx.run(xdsl_onnx.lower(xdsl_onnx.load(model)), inputs)[0] == 2**60 + 1


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_prelu_broadcasts_from_the_last_axis(dtype):
    x = -np.ones((1, 2, 2), dtype)
    assert run_node("PRelu", [x, dtype([2, 3])]).tolist() == [[[-2, -3], [-2, -3]]]
    assert run_node("PRelu", [x, dtype([[2], [3]])]).tolist() == [[[-2, -2], [-3, -3]]]
    assert run_node("PRelu", [x[0], dtype([2, 3])]).tolist() == [[-2, -3], [-2, -3]]


@pytest.mark.parametrize(("opset", "members"), [(11, 8), (13, 4)])
def test_the_softmax_family_changed_its_default_axes(opset, members):
    x = np.zeros((1, 2, 4), np.float32)
    np.testing.assert_allclose(run_node("Softmax", [x], opset=opset, dynamic=True), 1 / members)
    np.testing.assert_allclose(run_node("LogSoftmax", [x], opset=opset), -np.log(members), 1e-6)
    assert run_node("Hardmax", [x], opset=opset).sum() == 8 / members


def test_hardmax_marks_the_first_of_a_tie_and_takes_empty_axes():
    x = np.float32([[1, 5, 5], [-np.inf] * 3])
    assert run_node("Hardmax", [x], dynamic=True).tolist() == [[0, 1, 0], [1, 0, 0]]
    assert run_node("Hardmax", [iota(2, 0)], dynamic=True).shape == (2, 0)


@pytest.mark.parametrize("name", ["GeGLU", "SwiGLU"])
def test_gated_units(name):
    y = run_node(name, [np.float32([-40, 0, 40]), np.float32([1, 2, 3])])
    np.testing.assert_allclose(y, [0, 0, 120], atol=1e-6)
    with pytest.raises(Error, match="one shape"):
        lowered_text(node_model(name, [iota(3), iota(1)])[0])
