import numpy as np
import pytest
from iree_support import assert_right_on_iree
from microsoft_cases import HIDDEN, Case, Random, attention
from onnxruntime_support import on_onnxruntime

import xdsl_onnx
from support import assert_same, lowered_text, node_model, run_both

R = Random(0)
X, CACHE = R.floats(2, 3, 8), R.floats(2, 2, 4, 4)
LENGTHS = [np.int32([2, 1]), np.int32(3)]
HEADS = {"num_heads": 2, "kv_num_heads": 2}


def without_padding(case, outputs):
    """With `query_seqlens`, onnxruntime leaves the rows of the padding unspecified."""
    if len(case.operands) < 17:
        return outputs
    y, *caches = outputs
    is_token = np.arange(y.shape[1]) < case.operands[16][:, None]
    is_cached = np.arange(caches[0].shape[2]) <= case.operands[5][:, None]
    return [y[is_token], *(cache.swapaxes(1, 2)[is_cached] for cache in caches)]


@pytest.mark.parametrize("name", attention.CASES)
def test_against_onnxruntime(name, subtests):
    for seed in range(18):
        case = attention.CASES[name](Random(seed))
        model, inputs = case.model(HIDDEN[seed % 3])
        with subtests.test(seed=seed):
            got, want = run_both(model, inputs, atol=1e-4), on_onnxruntime(model, inputs)
            assert_same(without_padding(case, got), without_padding(case, want), atol=1e-4)


def test_packed_operands_mean_the_same_as_separate_ones():
    q, k, v = R.floats(3, 2, 3, 2, 4)
    flat, bias = [x.reshape(2, 3, 8) for x in (q, k, v)], R.floats(24)
    want = on_onnxruntime(*Case("MultiHeadAttention", [*flat, bias], num_heads=2).model())
    for packed in [np.stack([q, k, v], 3), None, None], [flat[0], np.stack([k, v], 3), None]:
        case = Case("MultiHeadAttention", [*packed, bias], num_heads=2)
        assert_same(run_both(*case.model()), want)


def test_heads_are_normalized_first():
    q, k, v = R.floats(3, 2, 3, 16)
    weights = R.floats(2, 8)
    normalized = [
        (x / np.sqrt((x * x).mean(3, keepdims=True) + epsilon) * w).reshape(2, 3, 16)
        for x, w, epsilon in zip(np.reshape([q, k], (2, 2, 3, 2, 8)), weights, (0.5, 0.25))
    ]
    plain = Case("GroupQueryAttention", [*normalized, v, None, None, *LENGTHS], 3, **HEADS)
    operands = [q, k, v, None, None, *LENGTHS, *[None] * 7, *weights]
    case = Case(
        "GroupQueryAttention", operands, 3, qk_norm_epsilon=0.5, k_norm_epsilon=0.25, **HEADS
    )
    assert_same(run_both(*case.model()), on_onnxruntime(*plain.model()))


@pytest.mark.parametrize(("options", "is_fused"), [({}, True), ({"softcap": 2.0}, False)])
def test_the_fused_op_is_used_where_it_is_exact(options, is_fused):
    case = Case("GroupQueryAttention", [X, X, X, CACHE, CACHE, *LENGTHS], 3, **HEADS, **options)
    assert ("scaled_dot_product_attention" in lowered_text(case.model("usual")[0])) == is_fused


GROUPED = [X, X, X, CACHE, CACHE, *LENGTHS]


@pytest.mark.parametrize(
    ("case", "name"),
    [
        (
            Case("GroupQueryAttention", GROUPED, 3, sliding_window_cache=1, **HEADS),
            "sliding_window_cache",
        ),
        (Case("GroupQueryAttention", GROUPED, 4, qk_output=1, **HEADS), "qk_output"),
        (Case("GroupQueryAttention", [*GROUPED, *[None] * 5, X], 3, **HEADS), "k_scale"),
        (
            Case("MultiHeadAttention", [X, X, X, *[None] * 5, LENGTHS[1]], num_heads=2),
            "past_sequence_length",
        ),
        (Case("Attention", [X, R.floats(8, 12)], num_heads=2, do_rotary=1), "do_rotary"),
        (Case("Attention", [X, R.floats(8, 12)], num_heads=2, is_new=1), "is_new"),
    ],
)
def test_what_is_not_handled_is_refused_by_name(case, name):
    with pytest.raises(xdsl_onnx.Error, match=f"com.microsoft.{case.op_type}.*'{name}'"):
        lowered_text(case.model()[0])


def test_a_cache_grows_from_nothing_on_iree():
    def step(time, room, last):
        qkv, past = R.floats(2, time, 16), R.floats(2, 2, 1, room, 4)
        operands = [qkv, None, None, *past, np.int32(last), np.int32(room + time), *tables]
        options = {"num_heads": 2, "kv_num_heads": 1, "do_rotary": 1, "local_window_size": 2}
        return Case("GroupQueryAttention", operands, 3, (7, 8), **options).model("usual")

    tables = R.floats(2, 6, 2)
    assert_right_on_iree({"steps": (*step(4, 0, [3, 0]), step(1, 4, [4, 1])[1])})


@pytest.mark.parametrize("dynamic", [False, [3]])
def test_a_mask_of_one_column_is_none(dynamic):
    operands = [X, R.floats(8, 24), R.floats(24), np.int32([[0], [1]])]
    options = {"domain": "com.microsoft", "opset": 17, "dynamic": dynamic}
    model, inputs = node_model(
        "Attention", operands, num_heads=2, mask_filter_value=-1e9, **options
    )
    assert_same(run_both(model, inputs, atol=1e-4), on_onnxruntime(model, inputs), atol=1e-4)
