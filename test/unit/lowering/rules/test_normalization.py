"""Normalisations. The pair 1, 3 has mean 2 and variance 1."""

import numpy as np
import pytest

from support import iota, lowered_text, node_model, run_node
from xdsl_onnx import Error

PAIRS = np.float32([[[1, 3], [10, 30]]])
SCALE, BIAS = np.float32([1, 2]), np.float32([0, 5])


def close(got, want):
    np.testing.assert_allclose(got, want, atol=1e-3)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_batch_normalization_with_parameters_of_another_type(dtype):
    operands = [PAIRS.astype(dtype), SCALE, BIAS, np.float32([1, 10]), np.float32([4, 100])]
    close(run_node("BatchNormalization", operands, dynamic=[0]), [[[0, 1], [5, 9]]])


def test_batch_normalization_in_training_uses_the_population_variance():
    zeros = np.float32([0, 0])
    options = {"training_mode": 1, "momentum": 0.75, "results": 3}
    y, mean, variance = run_node(
        "BatchNormalization", [PAIRS, SCALE, BIAS, zeros, zeros], **options
    )
    close(y, [[[-1, 1], [3, 7]]])
    close([mean, variance], [[0.5, 5], [0.25, 25]])


def test_batch_normalization_of_a_vector_has_one_channel():
    close(run_node("BatchNormalization", [iota(3), *[iota(1)] * 4]), [1, 2, 3])


@pytest.mark.parametrize("dynamic", [False, True])
def test_instance_normalization(dynamic):
    def normalized(x):
        return run_node("InstanceNormalization", [x, SCALE, BIAS], dynamic=dynamic)

    close(normalized(PAIRS), [[[-1, 1], [3, 7]]])
    close(normalized(PAIRS[:, :, :1]), [[[0], [5]]])
    assert normalized(PAIRS[:0]).shape == (0, 2, 2)


def test_group_normalization_scales_each_channel():
    operands = [np.float32([[1, 3, 30, 10]]), iota(4), np.zeros(4, np.float32)]
    close(run_node("GroupNormalization", operands, num_groups=2), [[-1, 2, 3, -4]])
    with pytest.raises(Error, match="groups must divide"):
        lowered_text(node_model("GroupNormalization", operands, num_groups=3)[0])


@pytest.mark.parametrize(
    ("scale", "expected"), [(SCALE, [[-1, 2], [-1, 2]]), (SCALE[:, None], [[-1, 1], [-2, 2]])]
)
def test_layer_normalization_broadcasts_and_gives_its_statistics(scale, expected):
    operands = [np.float16(PAIRS), np.float16(scale)]
    y, mean, inverse = run_node("LayerNormalization", operands, results=3, dynamic=[0])
    close(y, [expected])
    close([mean.ravel(), inverse.ravel()], [[2, 20], [1, 0.1]])


def test_rms_normalization_has_the_type_of_its_scale():
    y = run_node("RMSNormalization", [np.float16([[1000, -1000]]), SCALE])
    assert y.dtype == np.float32
    close(y, [[1, -2]])


def test_mean_variance_and_lp_normalization():
    close(run_node("MeanVarianceNormalization", [PAIRS], axes=[-1]), [[[-1, 1], [-1, 1]]])
    x = np.float32([[3, -4], [0, 0]])
    close(run_node("LpNormalization", [x]), [[0.6, -0.8], [0, 0]])
    close(run_node("LpNormalization", [x], p=1), [[3 / 7, -4 / 7], [0, 0]])


@pytest.mark.parametrize("dynamic", [False, True])
def test_an_even_lrn_window_reaches_further_forward(dynamic):
    options = {"size": 2, "alpha": 2.0, "beta": 1.0, "bias": 0.0, "dynamic": dynamic}
    close(run_node("LRN", [iota(1, 3, 1)], **options).ravel(), [1 / 5, 2 / 13, 3 / 9])
    assert run_node("LRN", [iota(1, 3, 0)], **options).shape == (1, 3, 0)
