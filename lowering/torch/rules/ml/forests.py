"""Tree ensembles as flat tables, from either of ONNX's two encodings."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .....dialects.constants import Elements
from .....dialects.diagnostics import Invalid
from .....dialects.onnx import OnnxOp
from .....dialects.onnx.ml import ops

Array = NDArray[Any]
MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ")
_EQ, _MEMBER = MODES.index("BRANCH_EQ"), len(MODES)


class Branches(NamedTuple):
    """One element for each node that is no leaf."""

    feature: Array
    threshold: Array
    mode: Array
    nan_is_true: Array
    if_true: Array
    if_false: Array


class Votes(NamedTuple):
    """One element for each weight that a leaf gives to a target."""

    leaf: Array
    target: Array
    weight: Array


class Forest(NamedTuple):
    """Nodes are numbered with the leaves first, and then the branches."""

    leaves: int
    branches: Branches
    roots: Array
    votes: Votes

    def walk(self) -> tuple[int, Array]:
        """The depth of the deepest leaf, and a row of tree and leaf for each leaf of each tree."""
        count, children = self.leaves + len(self.branches.mode), np.stack(self.branches[-2:], 1)
        pairs, ends = np.arange(len(self.roots)) * count + self.roots, list[Array]()
        for depth in range(len(children) + 1):
            trees, nodes = np.divmod(pairs, count)
            is_branch = nodes >= self.leaves
            ends.append(np.stack([trees, nodes], 1)[~is_branch])
            if not is_branch.any():
                return depth, np.concatenate(ends)
            below = children[nodes[is_branch] - self.leaves]
            pairs = np.unique(trees[is_branch, None] * count + below)
        raise Invalid("has a cycle among its nodes")


def floats_of(op: OnnxOp, name: str) -> Array:
    """A list of floats, which newer versions may give as a tensor."""
    given = op.attribute(f"{name}_as_tensor") or op.attribute(name) or ()
    values = given.to_array() if isinstance(given, Elements) else given
    return np.array(values, np.float64).reshape(-1)


def _columns(op: OnnxOp, count: int, *names: str) -> list[Array]:
    columns = [np.array(op.attribute(name) or [], np.int64) for name in names]
    for name, column in zip(names, columns):
        if len(column) != count:
            raise Invalid(f"has {len(column)} values as {name}, but needs {count}")
    return columns


def _nan_is_true(op: OnnxOp, count: int) -> Array:
    name = "nodes_missing_value_tracks_true"
    return _columns(op, count, name)[0] != 0 if op.attribute(name) else np.zeros(count, bool)


def _inside(indices: Array, count: int, what: str) -> Array:
    if ((indices < 0) | (indices >= count)).any():
        raise Invalid(f"names a {what} that it does not have")
    return indices


def from_node_ids(op: OnnxOp, prefix: str, targets: int) -> Forest:
    """The encoding of the classifier and the regressor. A tree's first node is its root."""
    names: list[str] = op.attribute("nodes_modes") or []
    if unknown := set(names) - {"LEAF", *MODES}:
        raise Invalid(f"has an unknown mode, {min(unknown)!r}")
    fields = ("treeids", "nodeids", "featureids", "truenodeids", "falsenodeids")
    trees, ids, features, if_true, if_false = _columns(
        op, len(names), *(f"nodes_{x}" for x in fields)
    )
    if not names or len(thresholds := floats_of(op, "nodes_values")) != len(names):
        raise Invalid("needs nodes, and one of nodes_values for each")
    modes = np.array([-1 if name == "LEAF" else MODES.index(name) for name in names])
    is_branch, order = modes >= 0, np.argsort(modes >= 0, kind="stable")
    number_of = dict(zip(zip(trees[order].tolist(), ids[order].tolist()), range(len(names))))
    if len(number_of) < len(names):
        raise Invalid("has two nodes with the same id in one tree")

    def numbered(trees: Array, ids: Array) -> Array:
        numbers = [number_of.get(key, -1) for key in zip(trees.tolist(), ids.tolist())]
        return _inside(np.array(numbers, np.int64), len(names), "node")

    own = (features, thresholds, modes, _nan_is_true(op, len(names)))
    children = (numbered(trees[is_branch], side[is_branch]) for side in (if_true, if_false))
    branches = Branches(*(column[is_branch] for column in own), *children)
    firsts = np.sort(np.unique(trees, return_index=True)[1])
    weights, leaves = floats_of(op, f"{prefix}_weights"), int((~is_branch).sum())
    *voters, chosen = _columns(
        op, len(weights), *(f"{prefix}_{x}" for x in ("treeids", "nodeids", "ids"))
    )
    votes = Votes(numbered(*voters), _inside(chosen, targets, prefix), weights)
    votes = Votes(*(column[votes.leaf < leaves] for column in votes))
    return Forest(leaves, branches, numbered(trees[firsts], ids[firsts]), votes)


def from_positions(op: ops.TreeEnsemble) -> Forest:
    """The encoding of TreeEnsemble."""
    weights, thresholds = floats_of(op, "leaf_weights"), floats_of(op, "nodes_splits")
    leaves, count = len(weights), len(thresholds)
    modes = _inside(op.nodes_modes.to_array().reshape(-1).astype(np.int64), _MEMBER + 1, "mode")
    if len(modes) != count or not op.tree_roots:
        raise Invalid("needs tree_roots, and a mode for each of nodes_splits")

    def children(side: str) -> Array:
        places, is_leaf = _columns(op, count, f"nodes_{side}nodeids", f"nodes_{side}leafs")
        _inside(places[is_leaf != 0], leaves, "leaf")
        _inside(places[is_leaf == 0], count, "node")
        return np.where(is_leaf != 0, places, places + leaves)

    (features,), (targets,) = (
        _columns(op, count, "nodes_featureids"),
        _columns(op, leaves, "leaf_targetids"),
    )
    own = (features, thresholds, modes, _nan_is_true(op, count))
    branches = Branches(*own, children("true"), children("false"))
    branches = _without_sets(branches, leaves, floats_of(op, "membership_values"))
    roots = _inside(np.array(op.tree_roots), count, "node") + leaves
    votes = Votes(np.arange(leaves), _inside(targets, op.n_targets or 0, "target"), weights)
    return Forest(leaves, branches, roots, votes)


def _without_sets(branches: Branches, leaves: int, members: Array) -> Branches:
    """Each test of membership as a chain of tests of equality. A NaN ends each set."""
    testers = np.flatnonzero(branches.mode == _MEMBER).tolist()
    if not testers:
        return branches
    sets = np.split(members, np.flatnonzero(np.isnan(members)) + 1)
    if len(sets) < len(testers):
        raise Invalid("needs membership_values for each node of mode BRANCH_MEMBER")
    rows: list[Any] = [Branches(*row) for row in zip(*(column.tolist() for column in branches))]
    for place, values in zip(testers, sets):
        first, *others = values[~np.isnan(values)].tolist() or [np.nan]
        test = rows[place]._replace(mode=_EQ, threshold=first)
        for value in others:
            rows.append(test)
            test = test._replace(threshold=value, if_false=leaves + len(rows) - 1)
        rows[place] = test
    return Branches(*map(np.array, zip(*rows)))
