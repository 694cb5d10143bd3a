"""Versions whose meaning differs from the newest one's."""

import numpy as np
import pytest
from onnx import TensorProto

from support import iota, run_node


@pytest.mark.parametrize(("opset", "expected"), [(23, np.nan), (24, 240)])
def test_cast_of_infinity_to_a_type_without_it(opset, expected):
    y = run_node("Cast", [np.float32([np.inf])], opset=opset, to=TensorProto.FLOAT8E4M3FNUZ)
    np.testing.assert_equal(y.astype(np.float32), [expected])


@pytest.mark.parametrize(("opset", "expected"), [(23, 1.5), (24, 1)])
def test_an_attention_mask_of_one_key(opset, expected):
    query, keys = np.zeros((1, 1, 1, 1), np.float32), iota(1, 1, 2, 1)
    y = run_node("Attention", [query, keys, keys, np.array([[True]])], opset=opset)
    assert y.item() == expected


@pytest.mark.parametrize(("opset", "expected"), [(9, [0, 0]), (11, [0, 1])])
def test_one_hot_of_a_negative_index(opset, expected):
    y = run_node("OneHot", [np.array([-1]), np.array(2), np.array([0, 1])], opset=opset)
    assert y.tolist() == [expected]


def test_an_integer_initializer_before_constant_could_hold_one():
    assert run_node("Reshape", [iota(4), np.array([2, 2])], opset=7, constant=[1]).shape == (2, 2)


def test_batch_normalization_per_activation():
    ones, mean = np.ones((1, 2), np.float32), np.float32([[1, 10]])
    operands = [iota(1, 1, 2), ones, ones * 0, mean, ones]
    y = run_node("BatchNormalization", operands, opset=7, spatial=0, epsilon=0.0)
    assert y.tolist() == [[[0, -8]]]
