"""Defaults, limits and invalid models that the specification settles in a single sentence."""

import ml_dtypes
import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, helper

import xdsl_onnx
from support import iota, node_model, run_both, run_node

F32 = np.float32


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("op_type", "operands", "options"),
    [
        ("Pad", [iota(4), [-3, -3]], {}),
        ("Pad", [iota(4), [-5, 0]], {"constant": [1]}),
        ("Pad", [iota(4), [3, -5]], {"mode": "edge"}),
        ("Pad", [iota(4), [-4, 1]], {"mode": "wrap", "constant": [1]}),
        ("Split", [iota(5)], {"opset": 11, "results": 2}),
        ("Split", [iota(5)], {"opset": 13, "results": 2}),
        ("Upsample", [iota(1, 1, 1, 2), F32([1, 1, 1, 2])], {"opset": 9, "mode": "cubic"}),
        ("Resize", [iota(1, 1, 1, 2), F32([1, 1, 1, 2])], {"opset": 10, "mode": "cubic"}),
        ("PRelu", [iota(1, 3), iota(2, 3)], {}),
        ("PRelu", [iota(3), iota(1, 3)], {}),
        ("LayerNormalization", [iota(1, 3), iota(2, 3)], {}),
        ("LayerNormalization", [iota(1, 3), iota(3), iota(2, 3)], {}),
        ("RMSNormalization", [iota(2, 1), iota(3)], {}),
        ("InstanceNormalization", [iota(1, 2, 3), iota(1), iota(1)], {}),
        ("InstanceNormalization", [iota(1, 1, 3), iota(2), iota(2)], {}),
        ("GroupNormalization", [iota(1, 2, 3), iota(1), iota(1)], {"num_groups": 1}),
        ("BatchNormalization", [iota(1, 2, 3), *[iota(1)] * 4], {}),
    ],
)
def test_an_invalid_model_gives_no_value(op_type, operands, options, dynamic):
    model, inputs = node_model(op_type, operands, dynamic=dynamic, **options)
    for prepare in (lambda module: module), xdsl_onnx.lower:
        with pytest.raises(xdsl_onnx.Error, match="node 'node'"):
            xdsl_onnx.run(prepare(xdsl_onnx.load(model)), inputs)


@pytest.mark.parametrize("constant", [(), (0, 1, 2)])
@pytest.mark.parametrize(("bounds", "count"), [((0.1, 0.4, 0.1), 3), ((0, 0.3, 0.1), 4)])
def test_range_counts_as_the_runtimes_do(bounds, count, constant):
    assert len(run_node("Range", list(map(F32, bounds)), constant=constant)) == count


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, F32, np.float64])
def test_clip_defaults_to_the_finite_limits(dtype):
    x, most = np.array([-np.inf, 1, np.inf], dtype), float(ml_dtypes.finfo(dtype).max)
    assert run_node("Clip", [x]).tolist() == [-most, 1, most]
    assert run_node("Clip", [x, dtype(0)], constant=[1]).tolist() == [0, 1, most]
    assert run_node("Clip", [x, None, dtype(np.inf)]).tolist() == [-most, 1, np.inf]


def test_old_clip_defaults_to_its_attribute():
    y = run_node("Clip", [F32([-1, np.inf])], opset=6, min=0.0)
    assert y.tolist() == [0, np.finfo(F32).max]


@pytest.mark.parametrize(
    ("x", "options", "want"),
    [
        (np.int64([2**53 + 3, -(2**60) - 3, 0]), {"bias": 2.0}, [2**53 + 1, -(2**60) - 1, 0]),
        (np.int64([2**53 + 3, 5, -5, 1, -1]), {"bias": 1.5}, [2**53 + 1, 3, -3, 0, 0]),
        (np.int64([2**60, 2**60 + 1]), {"lambd": 2.0**60}, [0, 2**60 + 1]),
        (np.uint64([2**63 + 3, 5, 0]), {"bias": 1.5}, [2**63 + 1, 3, 0]),
        (np.int8([-128, 127, 2]), {"lambd": np.inf}, [0, 0, 0]),
    ],
)
def test_shrink_is_exact_on_integers(x, options, want):
    assert run_node("Shrink", [x], **options).tolist() == want


@pytest.mark.parametrize(
    ("mode", "want"), [("TF", [2, 3, 1]), ("IDF", [10, 100, 1]), ("TFIDF", [20, 300, 1])]
)
def test_ngram_weights_go_by_pool_entry(mode, want):
    pool = {"ngram_indexes": [2, 0, 1], "pool_int64s": [5, 6, 7], "weights": [1.0, 10.0, 100.0]}
    lengths = {"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0, "ngram_counts": [0]}
    y = run_node("TfIdfVectorizer", [[5, 6, 6, 7, 7, 7]], mode=mode, **pool, **lengths)
    assert y.tolist() == want


@pytest.mark.parametrize(
    ("op_type", "weights", "options"),
    [
        ("GroupNormalization", [F32([1, 1]), F32([0, 0])], {"num_groups": 1}),
        ("LayerNormalization", [F32([1, 1])], {}),
        ("RMSNormalization", [F32([1, 1])], {}),
    ],
)
def test_a_stash_of_doubles_holds_squares_that_floats_cannot(op_type, weights, options):
    x = F32([[-1e30, 1e30]])
    y = run_node(op_type, [x, *weights], stash_type=TensorProto.DOUBLE, **options)
    np.testing.assert_allclose(y, [[-1, 1]], 1e-6)


def test_an_empty_axes_attribute_squeezes_every_axis():
    model, inputs = node_model("Squeeze", [iota(1, 2, 1)], opset=11)
    axes = helper.make_attribute("axes", [], attr_type=AttributeProto.INTS)
    model.graph.node[0].attribute.append(axes)
    assert run_both(model, inputs)[0].shape == (2,)


def test_the_highest_version_of_a_domain_counts():
    model, inputs = node_model("Softmax", [np.zeros((1, 2, 2), F32)], opset=13)
    model.opset_import.add(domain="ai.onnx", version=11)
    with pytest.warns(UserWarning, match="imported twice"):
        assert (run_both(model, inputs)[0] == 0.5).all()
