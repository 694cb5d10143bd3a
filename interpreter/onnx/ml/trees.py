"""Tree ensembles. Each node hands the rows that reach it on to its two children."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from ....dialects.diagnostics import Invalid
from ....dialects.onnx import OnnxOp
from ....dialects.onnx.ml import ops
from ...resources import reserve
from ...values import Array
from ..registry import kernel
from .scores import both_classes, class_labels, rows_of, transformed

_TESTS: dict[str, Callable[[Array, Any], Array]] = {
    "BRANCH_LEQ": operator.le,
    "BRANCH_LT": operator.lt,
    "BRANCH_GTE": operator.ge,
    "BRANCH_GT": operator.gt,
    "BRANCH_EQ": operator.eq,
    "BRANCH_NEQ": operator.ne,
    "BRANCH_MEMBER": np.isin,
}
_COMBINE = {"AVERAGE": np.add, "SUM": np.add, "MIN": np.minimum, "MAX": np.maximum}


class _Branch(NamedTuple):
    mode: str
    feature: int
    threshold: Any
    nan_is_true: int
    if_true: Hashable
    if_false: Hashable


class _Trees(NamedTuple):
    roots: list[Hashable]
    branches: Mapping[Hashable, _Branch]
    votes: Mapping[Hashable, list[tuple[int, float]]]
    """Each leaf's targets and weights."""

    def scores(self, x: Array, targets: int, aggregate: str) -> Array:
        x = rows_of(x)
        x = (x if x.dtype.kind == "f" else x.astype(np.float32)).astype(np.float64)
        reserve((len(x), targets), 9)
        y, is_set = np.zeros((len(x), targets)), np.zeros((len(x), targets), bool)
        pending = [(root, np.arange(len(x)), 0) for root in reversed(self.roots)]
        while pending:
            node, rows, depth = pending.pop()
            if depth > len(self.branches):
                raise Invalid("has a cycle among its nodes")
            if (branch := self.branches.get(node)) is None:
                for target, weight in self.votes.get(node, ()):
                    combined = _COMBINE[aggregate](y[rows, target], weight)
                    y[rows, target] = np.where(is_set[rows, target], combined, weight)
                    is_set[rows, target] = True
                continue
            values = x[rows, branch.feature]
            holds = _TESTS[branch.mode](values, branch.threshold)
            holds = holds | np.isnan(values) if branch.nan_is_true else holds
            sides = (branch.if_true, rows[holds]), (branch.if_false, rows[~holds])
            pending += [(child, chosen, depth + 1) for child, chosen in sides if len(chosen)]
        return y / len(self.roots) if aggregate == "AVERAGE" else y


def _listed(op: OnnxOp, name: str) -> list[Any]:
    given: Any = op.attribute(f"{name}_as_tensor") or op.attribute(name) or []
    return given.to_array().reshape(-1).tolist() if hasattr(given, "to_array") else given


def _table(op: OnnxOp, prefix: str, *names: str) -> Iterable[tuple[Any, ...]]:
    return zip(*(_listed(op, f"{prefix}_{name}") for name in names), strict=True)


def _by_node_ids(op: OnnxOp, prefix: str) -> _Trees:
    roots: dict[int, Hashable] = {}
    branches: dict[Hashable, _Branch] = {}
    nan_is_true = iter(_listed(op, "nodes_missing_value_tracks_true"))
    names = ("treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids")
    for tree, node, mode, feature, threshold, yes, no in _table(op, "nodes", *names):
        roots.setdefault(tree, (tree, node))
        branch = _Branch(mode, feature, threshold, next(nan_is_true, 0), (tree, yes), (tree, no))
        if mode != "LEAF":
            branches[tree, node] = branch
    votes: dict[Hashable, list[tuple[int, float]]] = defaultdict(list)
    for tree, node, target, weight in _table(op, prefix, "treeids", "nodeids", "ids", "weights"):
        votes[tree, node].append((target, weight))
    return _Trees(list(roots.values()), branches, votes)


def _with_base(op: OnnxOp, y: Array) -> Array:
    return (y + (_listed(op, "base_values") or 0)).astype(np.float32)


@kernel(ops.TreeEnsembleRegressor)
def regressor(op: ops.TreeEnsembleRegressor, x: Array) -> Array:
    y = _by_node_ids(op, "target").scores(x, op.n_targets or 0, op.aggregate_function)
    return transformed(_with_base(op, y), op.post_transform)


@kernel(ops.TreeEnsembleClassifier)
def classifier(op: ops.TreeEnsembleClassifier, x: Array) -> tuple[Array, Array]:
    labels = class_labels(op)
    y = _with_base(op, _by_node_ids(op, "class").scores(x, len(labels), "SUM"))
    if len(labels) != 2 or any(_listed(op, "class_ids")) or len(_listed(op, "base_values")) > 1:
        return labels[y.argmax(1)], transformed(y, op.post_transform)
    # Exporters give two classes one score, that of the second, as the weight of the first.
    total = int(min(_listed(op, "class_weights"), default=0) >= 0)
    second = y[:, 0]
    return labels[(second > total / 2).astype(int)], both_classes(second, op.post_transform, total)


@kernel(ops.TreeEnsemble)
def ensemble(op: ops.TreeEnsemble, x: Array) -> Array:
    members = iter(_listed(op, "membership_values"))
    nan_is_true = iter(_listed(op, "nodes_missing_value_tracks_true"))
    branches: dict[Hashable, _Branch] = {}  # A node is whether it is a leaf, and its position.
    names = (
        "modes",
        "featureids",
        "splits",
        "trueleafs",
        "truenodeids",
        "falseleafs",
        "falsenodeids",
    )
    for place, (code, feature, split, *children) in enumerate(_table(op, "nodes", *names)):
        mode = list(_TESTS)[int(code)]
        if mode == "BRANCH_MEMBER":
            split = list(takewhile(lambda member: member == member, members))
        sides = tuple(children[:2]), tuple(children[2:])
        branches[0, place] = _Branch(mode, feature, split, next(nan_is_true, 0), *sides)
    votes: dict[Hashable, list[Any]] = {
        (1, place): [vote] for place, vote in enumerate(_table(op, "leaf", "targetids", "weights"))
    }
    trees = _Trees([(0, root) for root in op.tree_roots], branches, votes)
    y = trees.scores(x, op.n_targets or 0, list(_COMBINE)[op.aggregate_function])
    name = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")[op.post_transform]
    return transformed(y, name).astype(x.dtype)
