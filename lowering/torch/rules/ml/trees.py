"""Tree ensembles: all trees step down a level at a time, so the ops do not grow with the forest."""

from __future__ import annotations

import math

import numpy as np

from .....dialects.diagnostics import Invalid
from .....dialects.dtypes import F32, F64, I32, I64, DType
from .....dialects.onnx.ml import ops
from ....sizes import Size, less
from ...builder import Aten, Tensor, aten_of
from ...builder.control import repeat
from ..registry import lowers
from ..storage import looked_up, unfolded
from ..widening import Compute
from .forests import Array, Forest, floats_of, from_node_ids, from_positions
from .scores import both_classes, class_labels, labelled, rows_of, transformed

_LESS, _EQUAL, _GREATER, _NAN = range(4)
# For each of `forests.MODES`, whether its test holds for each of those outcomes.
_HOLDS = np.array(
    [[1, 1, 0, 0], [1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 1, 0], [0, 1, 0, 0], [1, 0, 1, 1]], bool
)
_AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
_POST_TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")


def _decisions(forest: Forest, dtype: DType) -> tuple[Array, Array]:
    """Each node's threshold, and its successor for each outcome. A leaf leads to itself."""
    branches = forest.branches
    holds = _HOLDS[branches.mode]
    never_ordered = np.isnan(branches.threshold)
    holds[never_ordered] = holds[never_ordered, _NAN:]
    holds[:, _NAN] |= branches.nan_is_true
    with np.errstate(over="ignore"):
        thresholds = branches.threshold.astype(dtype.numpy)
    for side, is_beside in ((_LESS, np.less), (_GREATER, np.greater)):
        moved = is_beside(thresholds, branches.threshold)  # Rounding must not move a value across.
        holds[moved, _EQUAL] = holds[moved, side]
    successors = np.where(holds, branches.if_true[:, None], branches.if_false[:, None])
    stay = np.broadcast_to(np.arange(forest.leaves)[:, None], (forest.leaves, 4))
    return np.pad(thresholds, (forest.leaves, 0)), np.concatenate([stay, successors])


def _leaves_reached(forest: Forest, depth: int, x: Tensor) -> Tensor:
    """For each row and tree."""
    aten, features = aten_of(x), forest.branches.feature
    if features.size:
        is_wide_enough = bool(features.min() >= 0) and less(int(features.max()), x.size(1))
        aten.require(is_wide_enough, "the input must have every feature that a node tests")
    thresholds, successors = _decisions(forest, x.dtype)
    # An outcome needs a test and a column only if some node tells it from the one before.
    needed = [_GREATER]
    for outcome, like in ((_EQUAL, _GREATER), (_LESS, _EQUAL), (_NAN, _GREATER)):
        if (successors[:, outcome] != successors[:, like]).any():
            needed.append(outcome)
    feature_table = aten.constant(np.pad(features, (forest.leaves, 0)), I32)
    threshold_table = aten.constant(thresholds)
    successor_table = aten.constant(successors[:, needed].reshape(-1), I32)
    shape = [x.size(0), len(forest.roots)]

    def step(_: Size, carried: list[Tensor]) -> list[Tensor]:
        node = aten.with_shape(carried[0], shape)
        value = aten.gather(x, 1, looked_up(feature_table, node).to(I64))
        threshold = looked_up(threshold_table, node)
        place = first = node * len(needed)
        if _EQUAL in needed:
            place = place + (value <= threshold).to(I64)
        if _LESS in needed:
            place = place + (value < threshold).to(I64)
        if _NAN in needed:
            place = aten.where(aten.isnan(value), first + needed.index(_NAN), place)
        return [looked_up(successor_table, place).to(I64)]

    roots = aten.broadcast_to(unfolded(aten.constant(forest.roots, I64)), shape)
    return aten.with_shape(repeat(aten, depth, [roots], step)[0], shape) if depth else roots


def _rows(table: Tensor, leaves: Tensor) -> Tensor:
    picked = aten_of(table).index_select(table, 0, leaves.reshape([leaves.numel]))
    return picked.reshape([*leaves.shape, table.size(1)])


def _extreme(forest: Forest, leaves: Tensor, targets: int, dtype: DType, sign: int) -> Tensor:
    """The greatest weight, or with a `sign` of -1 the least. A target that gets none has 0."""
    aten, votes = aten_of(leaves), forest.votes
    table = np.full((forest.leaves, targets), -np.inf)
    np.maximum.at(table, (votes.leaf, votes.target), votes.weight * sign)
    top = aten.amax(_rows(aten.constant(table, dtype), leaves), [1])
    return aten.choose(top.eq(-math.inf), 0, top * sign)


def _sum(
    forest: Forest, ends: Array, leaves: Tensor, targets: int, dtype: DType, exact: bool
) -> Tensor:
    """If `exact`, in fixed point, so that the order of a sum cannot break a tie between classes."""
    aten, votes = aten_of(leaves), forest.votes
    largest = float(np.abs(votes.weight).max(initial=0))
    leaf_target = np.zeros(forest.leaves, np.int64)
    leaf_target[votes.leaf] = votes.target
    tree_target = np.zeros(len(forest.roots), np.int64)
    tree_target[ends[:, 0]] = leaf_target[ends[:, 1]]
    is_one_each = (leaf_target[votes.leaf] == votes.target).all() and (
        tree_target[ends[:, 0]] == leaf_target[ends[:, 1]]
    ).all()
    if targets > 1 and is_one_each and math.isfinite(largest):  # As in boosting.
        weights = aten.constant(np.bincount(votes.leaf, votes.weight, forest.leaves), dtype)
        return looked_up(weights, leaves) @ aten.constant(np.eye(targets)[tree_target], dtype)
    table = np.zeros((forest.leaves, targets))
    np.add.at(table, (votes.leaf, votes.target), votes.weight)
    if not (exact and 2.0**-60 < largest < 2.0**60):
        return aten.sum(_rows(aten.constant(table, dtype), leaves), [1])
    unit = 2.0 ** (math.frexp(np.abs(table).max() * len(forest.roots))[1] - 62)
    whole = aten.constant(np.rint(table / unit), I64)
    return aten.sum(_rows(whole, leaves), [1]).to(dtype) * unit


def _scores(
    forest: Forest, x: Tensor, targets: int, aggregate: str, *, exact: bool = False
) -> Tensor:
    """In float64 if `x` is, and else in float32."""
    dtype = F64 if x.dtype is F64 else F32
    if targets <= 0:
        raise Invalid("needs one or more targets")
    depth, ends = forest.walk()
    leaves = _leaves_reached(forest, depth, rows_of(x).to(dtype))
    if aggregate in ("MIN", "MAX"):
        return _extreme(forest, leaves, targets, dtype, 1 if aggregate == "MAX" else -1)
    if aggregate not in _AGGREGATES:
        raise Invalid(f"has an unknown aggregate_function, {aggregate!r}")
    total = _sum(forest, ends, leaves, targets, dtype, exact)
    return total / len(forest.roots) if aggregate == "AVERAGE" else total


def _with_base(op: ops.TreeEnsembleClassifier | ops.TreeEnsembleRegressor, y: Tensor) -> Tensor:
    base = floats_of(op, "base_values")
    if len(base) not in (0, y.size(1)):
        raise Invalid(f"has {len(base)} base_values for {y.size(1)} scores")
    return (y + aten_of(y).constant(base, y.dtype) if base.any() else y).to(F32)


@lowers(ops.TreeEnsembleRegressor)
def regressor(aten: Aten, op: ops.TreeEnsembleRegressor, x: Tensor) -> Tensor:
    targets = op.n_targets or 0
    y = _scores(from_node_ids(op, "target", targets), x, targets, op.aggregate_function)
    return transformed(_with_base(op, y), op.post_transform)


@lowers(ops.TreeEnsembleClassifier)
def classifier(aten: Aten, op: ops.TreeEnsembleClassifier, x: Tensor) -> list[Tensor]:
    """Exporters give two classes one score, that of the second, as the weight of the first."""
    labels = class_labels(aten, op)
    forest = from_node_ids(op, "class", len(labels))
    has_one_score = len(labels) == 2 and not forest.votes.target.any()
    has_one_score &= len(floats_of(op, "base_values")) < 2
    scores = _with_base(
        op, _scores(forest, x, 1 if has_one_score else len(labels), "SUM", exact=True)
    )
    if not has_one_score:
        return [labelled(labels, aten.argmax(scores, 1)), transformed(scores, op.post_transform)]
    is_probability = bool((forest.votes.weight >= 0).all())
    label = labelled(labels, aten.select(scores, 1, 0) > (0.5 if is_probability else 0))
    return [label, both_classes(scores, op.post_transform, is_probability=is_probability)]


@lowers(ops.TreeEnsemble, compute=Compute.FLOAT32)
def ensemble(aten: Aten, op: ops.TreeEnsemble, x: Tensor) -> Tensor:
    if not (0 <= op.aggregate_function < 4 and 0 <= op.post_transform < 5):
        raise Invalid("has an unknown aggregate_function or post_transform")
    y = _scores(from_positions(op), x, op.n_targets or 0, _AGGREGATES[op.aggregate_function])
    return transformed(y, _POST_TRANSFORMS[op.post_transform])
