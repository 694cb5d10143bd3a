"""Support vector machines, laid out as in LIBSVM. They are computed in float64."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from ....dialects.diagnostics import Invalid
from ....dialects.onnx.ml import ops
from ...resources import reserve
from ...values import Array
from ..activations import sigmoid
from ..registry import kernel
from .scores import both_classes, class_labels, rows_of, transformed


def _kernels(op: ops.SVMClassifier | ops.SVMRegressor, x: Array, count: int) -> Array:
    vectors = np.reshape(op.support_vectors or [], (count, -1))
    gamma, offset, degree = op.kernel_params or (0, 0, 0)
    reserve((len(x), count), 8)
    dots = x @ vectors.T
    match op.kernel_type:
        case "LINEAR":
            return dots
        case "POLY":
            return (gamma * dots + offset) ** degree
        case "SIGMOID":
            return np.tanh(gamma * dots + offset)
        case "RBF":
            own = (x * x).sum(1)[:, None]
            return np.exp(
                -gamma * (own + np.where(np.isinf(own), 0, (vectors**2).sum(1) - 2 * dots))
            )
        case _:
            raise Invalid(f"has an unknown kernel_type, {op.kernel_type!r}")


@kernel(ops.SVMRegressor)
def regressor(op: ops.SVMRegressor, x: Array) -> Array:
    x = rows_of(x).astype(np.float64)
    features = _kernels(op, x, op.n_supports) if op.n_supports else x
    y = features @ np.array(op.coefficients)[:, None] + np.array(op.rho)[0]
    y = np.where(y > 0, 1, -1) if op.one_class else y
    return transformed(y.astype(np.float32), op.post_transform)


def _coupled(wins: Array) -> Array:
    """One row's probabilities, from those that i wins against j (Wu, Lin and Weng)."""
    count = len(wins)
    q, p = np.diag((wins**2).sum(0)) - wins * wins.T, np.full(count, 1 / count)
    for _ in range(100):
        if not np.abs(q @ p - p @ q @ p).max() >= 0.005 / count:
            break
        for i in range(count):
            p[i] += (p @ q @ p - q[i] @ p) / q[i, i]
            p /= p.sum()
    return p


def _probabilities(op: ops.SVMClassifier, duels: Array, classes: int) -> Array:
    chances = np.clip(sigmoid(-(duels * np.array(op.prob_a) + np.array(op.prob_b))), 1e-7, 1 - 1e-7)
    firsts, seconds = np.triu_indices(classes, 1)
    wins = np.zeros((len(duels), classes, classes))
    wins[:, firsts, seconds], wins[:, seconds, firsts] = chances, 1 - chances
    return np.array([_coupled(row) for row in wins]).reshape(len(duels), classes)


@kernel(ops.SVMClassifier)
def classifier(op: ops.SVMClassifier, x: Array) -> tuple[Array, Array]:
    x, labels, offsets = rows_of(x).astype(np.float64), class_labels(op), np.array(op.rho)
    classes, counts = len(labels), op.vectors_per_class or []
    if not any(counts):
        scores = x @ np.reshape(op.coefficients or [], (classes, -1)).T + offsets[0]
        return labels[scores.argmax(1)], transformed(scores.astype(np.float32), op.post_transform)
    kernels, owner = _kernels(op, x, sum(counts)), np.repeat(np.arange(classes), counts)
    coefficients = np.reshape(op.coefficients or [], (classes - 1, -1))
    votes, columns = np.zeros((len(x), classes), int), list[Array]()
    for offset, (i, j) in zip(offsets, combinations(range(classes), 2)):
        duel = kernels @ (coefficients[j - 1] * (owner == i) + coefficients[i] * (owner == j))
        columns.append(duel + offset)
        votes[np.arange(len(x)), np.where(columns[-1] > 0, i, j)] += 1
    label, scores = labels[votes.argmax(1)], np.stack(columns, 1)
    if op.prob_a:
        scores = _probabilities(op, scores, classes)
    elif classes == 2:
        return label, both_classes(scores[:, 0].astype(np.float32), op.post_transform, 0)
    return label, transformed(scores.astype(np.float32), op.post_transform)
