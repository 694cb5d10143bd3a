import numpy as np
import pytest
from drawn_nodes import assert_like_onnxruntime, model_of
from ml_cases import DRAWS
from onnx import helper, numpy_helper
from onnxruntime_support import on_onnxruntime

import xdsl_onnx
from support import assert_same, lowered_text, node_model, run_both, run_node

ML = "ai.onnx.ml"


@pytest.mark.parametrize("draw", DRAWS)
def test_random_nodes_agree_with_onnxruntime(draw):
    assert_like_onnxruntime(draw, ML, range(16))


def test_zip_map_is_a_matrix_with_its_labels_in_the_signature():
    x, labels = np.float32([[1, 0], [0, 2]]), {"classlabels_strings": ["no", 'y"es']}
    weights = {"coefficients": [1.0, 0.0, 0.0, 1.0], "intercepts": [0.0, 0.0]}
    model, _ = node_model(
        "LinearClassifier", [x], results=2, opset=21, domain=ML, **labels, **weights
    )
    model.graph.node.append(helper.make_node("ZipMap", ["y1"], ["maps"], domain=ML, **labels))
    model.graph.output[1].name = "maps"
    label, scores = run_both(model, [x])
    assert (label.tolist(), scores.tolist()) == (["no", 'y"es'], x.tolist())
    assert 'onnx.labels = ["no", "y\\22es"]' in lowered_text(model).replace('\\"', "\\22")
    exported = xdsl_onnx.to_onnx(xdsl_onnx.load(model))
    assert on_onnxruntime(exported, [x])[1][1] == {"no": 0, 'y"es': 2}


def test_a_repeated_key_has_its_last_value_and_nan_is_a_key():
    keys = {"keys_floats": [1.0, np.nan, 1.0], "values_int64s": [5, 6, 7]}
    assert run_node("LabelEncoder", [np.float32([1, np.nan, 2])], domain=ML, **keys).tolist() == [
        7,
        6,
        -1,
    ]


def test_an_unknown_category_fails_unless_zeros_are_allowed():
    model, inputs = node_model(
        "OneHotEncoder", [np.int64([1, 3])], domain=ML, cats_int64s=[1, 2], zeros=0
    )
    module = xdsl_onnx.load(model)
    for runnable in (module, xdsl_onnx.lower(module)):
        assert xdsl_onnx.run(runnable, [[2, 1]])[0].tolist() == [[0, 1], [1, 0]]
        with pytest.raises(xdsl_onnx.Error, match="known category"):
            xdsl_onnx.run(runnable, inputs)


def stumps(count, prefix, **changes):
    """Each sends x <= 0.1 to its leaf 1, and the rest to its leaf 2."""
    return {
        "nodes_treeids": np.repeat(range(count), 3).tolist(),
        "nodes_nodeids": [0, 1, 2] * count,
        "nodes_featureids": [0] * 3 * count,
        "nodes_values": [0.1, 0.0, 0.0] * count,
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"] * count,
        "nodes_truenodeids": [1, 0, 0] * count,
        "nodes_falsenodeids": [2, 0, 0] * count,
        f"{prefix}_treeids": list(range(count)),
        f"{prefix}_nodeids": [1] * count,
        f"{prefix}_ids": [0] * count,
        f"{prefix}_weights": [1 / count] * count,
        "domain": ML,
    } | changes


def test_a_tied_vote_goes_to_the_first_class_in_any_order():
    for seed in range(4):
        votes = np.random.default_rng(seed).permutation([1, 2] * 50).tolist()
        forest = stumps(100, "class", class_ids=votes, classlabels_int64s=[5, 6, 7])
        label, scores = run_node("TreeEnsembleClassifier", [np.float32([[0]])], results=2, **forest)
        assert (label.item(), scores[0, 1]) == (6, scores[0, 2])


def test_the_ops_do_not_grow_with_the_forest():
    def lines(count):
        model, _ = node_model(
            "TreeEnsembleRegressor", [np.float32([[0]])], n_targets=1, **stumps(count, "target")
        )
        return lowered_text(model).count("torch.aten.")

    assert lines(3) == lines(300)


def test_a_float64_threshold_is_not_rounded():
    exact = numpy_helper.from_array(np.float64([0.1, 0, 0]))
    tree = stumps(1, "target", nodes_values=None, nodes_values_as_tensor=exact, n_targets=1)
    x = np.float32([[0.1], [np.nextafter(np.float32(0.1), 0)]])
    assert run_node("TreeEnsembleRegressor", [x], **tree).tolist() == [[0], [1]]


def test_one_target_is_transformed_too():
    tree = stumps(1, "target", n_targets=1, post_transform="LOGISTIC")
    assert run_node("TreeEnsembleRegressor", [np.float32([[9]])], **tree).item() == 0.5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"nodes_truenodeids": [0, 0, 0]}, "cycle"),
        ({"nodes_truenodeids": [9, 0, 0]}, "names a node"),
        ({"nodes_featureids": [1, 0, 0]}, "every feature"),
        ({"nodes_modes": ["BRANCH_UP", "LEAF", "LEAF"]}, "BRANCH_UP"),
        ({"nodes_nodeids": [0, 1]}, "nodes_nodeids"),
        ({"class_ids": [2]}, "names a class"),
        ({"post_transform": "SOFTMAX"}, "post_transform SOFTMAX"),
    ],
)
def test_what_is_wrong_with_a_tree_is_named(changes, message):
    tree = stumps(1, "class", classlabels_int64s=[0, 1], **changes)
    with pytest.raises(xdsl_onnx.Error, match=message):
        lowered_text(
            node_model("TreeEnsembleClassifier", [np.float32([[0]])], results=2, **tree)[0]
        )


@pytest.mark.parametrize("draw", DRAWS)
def test_the_number_of_features_may_be_open(draw):
    for seed in range(4):
        model, inputs = model_of(draw(np.random.default_rng(seed)), ML, seed)
        for dim in model.graph.input[0].type.tensor_type.shape.dim:
            dim.Clear()
        run_both(model, inputs, atol=1e-4)


RBF = {"kernel_type": "RBF", "kernel_params": [0.5, 0, 3], "n_supports": 2, "rho": [0.5]}
RBF |= {"support_vectors": [1.0, 0, 0, 1], "coefficients": [1.0, 2]}


@pytest.mark.parametrize(
    ("op_type", "x", "attributes"),
    [
        ("OneHotEncoder", np.int64([1, 2]), {"cats_int64s": [1, 2, 1]}),
        ("OneHotEncoder", np.array(["a", "b"], object), {"cats_strings": ["a", "a", "b"]}),
        ("SVMRegressor", np.float32([[np.inf, 1], [0, -np.inf], [np.nan, np.inf]]), RBF),
    ],
)
def test_edge_cases_agree_with_onnxruntime(op_type, x, attributes):
    model, inputs = node_model(op_type, [x], domain=ML, opset=17, **attributes)
    assert_same(run_both(model, inputs), on_onnxruntime(model, inputs))
