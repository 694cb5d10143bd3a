"""Random nodes of ai.onnx.ml, in the forms on which its specification and onnxruntime agree."""

import itertools

import numpy as np
from drawn_nodes import Drawn, floats, pick
from onnx import numpy_helper

WORDS = ["cat", "dog", 'say "é"', "", "emu"]
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]


def listed(rng, *shape):
    return floats(rng, *shape).reshape(-1).tolist()


def features(rng, *dtypes, rows=None):
    """Halves, so that they often meet a threshold."""
    shape = [rows, 3] if rows else pick(rng, [6, 3], [6, 3], [3])
    return (rng.integers(-4, 5, shape) / 2).astype(pick(rng, *dtypes or ("f4", "f8", "i8", "i4")))


def labels(rng, count, ints="classlabels_ints"):
    numbers = {ints: pick(rng, [7, 3, -1, 20], [0, 1, 2, 3])[:count]}
    return pick(rng, numbers, {"classlabels_strings": WORDS[:count]})


def post_transform(rng, scores):
    return pick(rng, "NONE", "LOGISTIC", *["SOFTMAX", "SOFTMAX_ZERO"] * (scores > 1))


def preprocessing(rng):
    x, count = features(rng), pick(rng, 1, 3)
    holes = np.where(floats(rng, 4, 3) > 0, np.nan, floats(rng, 4, 3))
    missing = {"replaced_value_float": np.nan, "imputed_value_floats": listed(rng, count)}
    ones = {"replaced_value_int64": 1, "imputed_value_int64s": [7, 8, 9][:count]}
    parts = [floats(rng, 2, 3), floats(rng, 2, 1)]
    return pick(
        rng,
        Drawn("Scaler", [x], {"offset": listed(rng, count), "scale": listed(rng, count)}),
        Drawn("Normalizer", [x], {"norm": pick(rng, "MAX", "L1", "L2")}),
        Drawn("Imputer", [holes], missing),
        Drawn("Imputer", [x.astype("i8")], ones),
        Drawn("Binarizer", [x.astype("f4")], {"threshold": 0.5}),
        Drawn("ArrayFeatureExtractor", [x, rng.integers(3, size=pick(rng, [2], [2, 2]))], {}),
        Drawn("FeatureVectorizer", parts, {"inputdimensions": [count, 2]}),
    )


def encoder(rng):
    pools = {"strings": WORDS, "int64s": [4, -2, 0, 9, 1], "floats": [0.5, 2.0, -1.0, 7.0, 3.0]}
    types = {"strings": object, "int64s": np.int64, "floats": np.float32}
    keys, values = pick(rng, *pools), pick(rng, *pools)
    x = rng.choice(np.array(pools[keys], types[keys]), (2, 4))
    if rng.random() < 0.5:
        default = pick(rng, {}, {f"default_{values[:-1]}": pools[values][4]})
        table = {f"keys_{keys}": pools[keys][:3], f"values_{values}": pools[values][1:4]}
        return Drawn("LabelEncoder", [x], table | default)
    categories = {"cats_strings": WORDS[:3], "cats_int64s": pools["int64s"][:3]}
    if keys != "floats" and rng.random() < 0.5:
        return Drawn("CategoryMapper", [x], categories)
    del categories["cats_int64s" if keys == "strings" else "cats_strings"]
    return Drawn("OneHotEncoder", [x], categories)


def linear_model(rng):
    count = pick(rng, 1, 2, 3)
    attributes = {"coefficients": listed(rng, count, 3), "intercepts": listed(rng, count)}
    if rng.random() < 0.3:
        attributes |= {"targets": count, "post_transform": pick(rng, "NONE", "PROBIT")}
        return Drawn("LinearRegressor", [features(rng, "f4") / 9], attributes)
    attributes |= labels(rng, max(count, 2)) | {"post_transform": post_transform(rng, count)}
    return Drawn("LinearClassifier", [features(rng)], attributes | {"results": 2})


def support_vectors(rng):
    classes, kind = pick(rng, 2, 3, 4), pick(rng, "LINEAR", "POLY", "RBF", "RBF", "SIGMOID")
    counts, pairs = rng.integers(1, 4, classes).tolist(), classes * (classes - 1) // 2
    gamma = pick(rng, 0.3, 9.0) if kind == "RBF" else 0.3
    attributes = {"kernel_type": kind, "kernel_params": [gamma, 0.5, pick(rng, 2.0, 3.0)]}
    attributes["support_vectors"] = listed(rng, sum(counts), 3)
    if rng.random() < 0.25:
        attributes |= {"coefficients": listed(rng, sum(counts)), "rho": listed(rng, 1)}
        attributes |= {"n_supports": sum(counts), "one_class": pick(rng, 0, 1)}
        return Drawn("SVMRegressor", [features(rng, "f4")], attributes)
    attributes |= {"coefficients": listed(rng, classes - 1, sum(counts)), "rho": listed(rng, pairs)}
    attributes |= labels(rng, classes) | {"post_transform": post_transform(rng, pairs)}
    if rng.random() < 0.3:
        attributes |= {"prob_a": listed(rng, pairs), "prob_b": listed(rng, pairs)}
    attributes |= {"vectors_per_class": counts, "results": 2}
    return Drawn("SVMClassifier", [features(rng)], attributes)


def _with_holes(rng, x):
    return np.where(rng.random(x.shape) < 0.15, np.nan, x) if x.dtype.kind == "f" else x


def _trees(rng, prefix, targets_of, weight):
    """Nodes are listed out of the order of their ids, and trees differ in depth."""
    modes, nodes, votes = pick(rng, MODES[:1], MODES[1:2], MODES), [], []

    def grow(tree, node, depth):
        is_leaf = depth == 0 or rng.random() < 0.2
        test = [
            "LEAF" if is_leaf else pick(rng, *modes),
            pick(rng, 0, 1, 2),
            rng.integers(-3, 4) / 2,
        ]
        children = [0, 0] if is_leaf else [next(ids), next(ids)]
        nodes.append([tree, node, *test, *children, pick(rng, 0, 1)])
        if is_leaf:
            votes.extend([tree, node, target, weight()] for target in targets_of(tree))
        for child in filter(None, children):
            grow(tree, child, depth - 1)

    for tree in range(4):
        ids = itertools.count(1)
        grow(tree, 0, 3)
    names = ["treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids"]
    names += ["missing_value_tracks_true"] * pick(rng, 0, 1)
    fields = ["treeids", "nodeids", "ids", "weights"]
    attributes = {f"nodes_{name}": column for name, column in zip(names, zip(*nodes))}
    return attributes | {f"{prefix}_{name}": column for name, column in zip(fields, zip(*votes))}


def tree_model(rng):
    count, x = pick(rng, 1, 3), _with_holes(rng, features(rng, "f4", "f8", rows=20))
    targets_of = pick(rng, lambda tree: range(count), lambda tree: [tree % count])
    weight = pick(rng, rng.standard_normal, lambda: rng.random() / 4)
    base = pick(rng, {}, {"base_values": listed(rng, count)})
    if rng.random() < 0.5:
        attributes = _trees(rng, "target", targets_of, weight) | {"n_targets": count}
        attributes["aggregate_function"] = pick(rng, "SUM", "AVERAGE", "MIN", "MAX")
        return Drawn("TreeEnsembleRegressor", [x], attributes | base)
    attributes = _trees(rng, "class", targets_of, weight) | base
    attributes |= labels(rng, max(count, 2), "classlabels_int64s")
    attributes |= {"post_transform": post_transform(rng, count), "results": 2}
    return Drawn("TreeEnsembleClassifier", [x], attributes)


def tree_ensemble(rng):
    """Two trees of three branches and four leaves each."""
    dtype = pick(rng, "f4", "f8")
    modes = rng.choice(pick(rng, [0, 1, 2, 3, 4, 5], [0, 6]), 6).astype(np.uint8)
    members = [[*rng.choice(9, pick(rng, 1, 3), False) - 2, np.nan] for _ in modes[modes == 6]]
    tensors = {"nodes_splits": rng.integers(-3, 4, 6) / 2, "leaf_weights": floats(rng, 8)}
    if members:
        tensors["membership_values"] = np.concatenate(members)
    attributes = {name: numpy_helper.from_array(x.astype(dtype)) for name, x in tensors.items()}
    attributes |= {
        "nodes_modes": numpy_helper.from_array(modes),
        "nodes_featureids": rng.integers(3, size=6).tolist(),
        "nodes_truenodeids": [1, 0, 2, 4, 4, 6],
        "nodes_falsenodeids": [2, 1, 3, 5, 5, 7],
        "nodes_trueleafs": [0, 1, 1] * 2,
        "nodes_falseleafs": [0, 1, 1] * 2,
        "leaf_targetids": rng.integers(2, size=8).tolist(),
        "tree_roots": [0, 3],
        "n_targets": 2,
        "aggregate_function": pick(rng, 0, 1, 2, 3),
        "domain_version": 5,
    }
    x = _with_holes(rng, features(rng, dtype, rows=20))
    x = np.round(x) if members else x  # onnxruntime cuts a fraction off before it looks it up.
    return Drawn("TreeEnsemble", [x], attributes)


DRAWS = [preprocessing, encoder, linear_model, support_vectors, tree_model, tree_ensemble]
