"""Attention and its kin. With equal scores, a query gives the mean of the values it sees."""

import numpy as np
import pytest

import xdsl_onnx
from support import iota, node_model, run_node

ZEROS, VALUES = np.zeros((1, 1, 3, 1), np.float32), np.float32([0, 6, 12]).reshape(1, 1, 3, 1)


@pytest.mark.parametrize(
    ("optional", "attributes", "expected"),
    [
        ([], {}, [6, 6, 6]),
        ([], {"is_causal": 1}, [0, 3, 6]),
        ([], {"left_window_size": 0, "right_window_size": 1}, [3, 9, 12]),
        ([np.array([[1, 0, 1], [0, 0, 0], [0, 0, 1]], bool)], {}, [6, 0, 12]),
        ([np.float32([[0, 0], [-np.inf, 0], [-np.inf, -np.inf]])], {}, [3, 6, 0]),
        ([None, ZEROS[:, :, :1], VALUES[:, :, 2:]], {"is_causal": 1}, [6, 6, 7.5]),
        ([None, None, None, np.int64([2])], {"is_causal": 1}, [0, 0, 3]),
    ],
)
@pytest.mark.parametrize("dynamic", [False, True])
def test_which_keys_a_query_sees(optional, attributes, expected, dynamic):
    y = run_node("Attention", [ZEROS, ZEROS, VALUES, *optional], dynamic=dynamic, **attributes)
    np.testing.assert_allclose(y.ravel(), expected, 1e-6)


def test_neighbouring_query_heads_share_a_key_head():
    y = run_node("Attention", [iota(1, 1, 4), *[iota(1, 1, 2)] * 2], q_num_heads=4, kv_num_heads=2)
    assert y.tolist() == [[[1, 1, 2, 2]]]


@pytest.mark.parametrize(
    ("mode", "expected"), [(0, 2), (1, np.tanh(2)), (2, np.tanh(2) + 5), (3, 1)]
)
def test_each_stage_of_the_scores(mode, expected):
    x = np.ones((1, 1, 1, 4), np.float32)
    options = {"softcap": 1.0, "qk_matmul_output_mode": mode, "results": 4, "dynamic": True}
    model, inputs = node_model("Attention", [x, x, x, np.float32([[5]])], **options)
    scores = xdsl_onnx.run(xdsl_onnx.lower(xdsl_onnx.load(model)), inputs)[3]
    np.testing.assert_allclose(scores, expected, 1e-6)


@pytest.mark.parametrize(
    ("interleaved", "expected"), [(0, [-3, 2, 1, 4, 5, 6]), (1, [-2, 1, 3, 4, 5, 6])]
)
def test_rotary_embedding_turns_the_first_pair_by_a_right_angle(interleaved, expected):
    cos, sin = np.float32([[1, 1], [0, 1]]), np.float32([[0, 0], [1, 0]])
    options = {"interleaved": interleaved, "rotary_embedding_dim": 4, "num_heads": 1}
    operands = [iota(1, 1, 6), cos, sin, np.int64([[1]])]
    assert run_node("RotaryEmbedding", operands, dynamic=True, **options).tolist() == [[expected]]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("linear", [12, 20]), ("gated", [8, 12]), ("delta", [6, 7]), ("gated_delta", [4, 5])],
)
@pytest.mark.parametrize(("steps", "dynamic"), [(0, True), (1, False), (2, True)])
def test_linear_attention_updates_its_state(rule, expected, steps, dynamic):
    ones = np.ones((1, steps, 1), np.float32)
    decay = ones * np.log(np.float32(0.5)) if "gated" in rule else None
    beta = ones / 2 if "delta" in rule else None
    operands = [ones, ones, iota(1, steps, 1) * 4, iota(1, 1, 1, 1) * 8, decay, beta]
    options = {"q_num_heads": 1, "kv_num_heads": 1, "update_rule": rule, "results": 3}
    y, state, states = run_node("LinearAttention", operands, dynamic=dynamic, **options)
    np.testing.assert_allclose([y.ravel(), states.ravel()], [expected[:steps]] * 2, 1e-6)
    np.testing.assert_allclose(state, [8, *expected][steps], 1e-6)


@pytest.mark.parametrize("cut", [0, 1, 3])
def test_a_causal_convolution_goes_on_from_its_state(cut):
    x, weight = iota(1, 1, 4), np.float32([[[10, 1]]])
    options = {"dilation": 2, "results": 2, "dynamic": True}
    head, state = run_node("CausalConvWithState", [x[..., :cut], weight], **options)
    tail, state = run_node("CausalConvWithState", [x[..., cut:], weight, None, state], **options)
    assert [*head.flat, *tail.flat] == [1, 2, 13, 24]
    assert state.tolist() == [[[3, 4]]]
