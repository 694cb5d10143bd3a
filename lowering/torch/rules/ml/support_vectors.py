"""Support vector machines, laid out as in LIBSVM."""

from __future__ import annotations

import math
from itertools import accumulate, combinations

import numpy as np

from .....dialects.diagnostics import Invalid
from .....dialects.dtypes import F32, I64
from .....dialects.onnx.ml import ops
from ....sizes import Size
from ...builder import Aten, Tensor, aten_of
from ...builder.control import repeat
from ..registry import lowers
from .scores import both_classes, class_labels, labelled, matrix, rows_of, transformed

Machine = ops.SVMClassifier | ops.SVMRegressor
_MOST_SWEEPS = 100
_MOST_CANCELLED = 30
"""Up to this exponent of the RBF kernel, float32 keeps five digits of x*x - 2*x*v + v*v."""


def _squared_distances(x: Tensor, vectors: Tensor, gamma: float) -> Tensor:
    """By a matrix product where that is precise: differences take rows * vectors * features."""
    assert vectors.literal is not None
    aten, points = aten_of(x), vectors.literal.to_array()
    centre = points.mean(0)
    squares = np.square(points - centre).sum(1)
    if abs(gamma) * squares.max() > _MOST_CANCELLED:
        differences = aten.unsqueeze(x, 1) - vectors
        return aten.sum(differences * differences, [2])
    x = x - aten.constant(centre, F32)
    rest = aten.linear(x, aten.constant(-2 * (points - centre), F32), aten.constant(squares, F32))
    own = aten.sum(x * x, [1], True)
    return own + aten.choose(own.eq(math.inf), 0, rest)  # An infinite feature makes `rest` NaN.


def _kernels(op: Machine, x: Tensor, count: int) -> Tensor:
    """Of each row with each support vector."""
    aten = aten_of(x)
    vectors = matrix(aten, op, "support_vectors", count)
    x = rows_of(x, vectors.size(1)).to(F32)
    gamma, offset, degree = [*(op.kernel_params or ()), 0.0, 0.0, 0.0][:3]
    match op.kernel_type:
        case "LINEAR":
            return aten.linear(x, vectors)
        case "POLY":
            power = int(degree) if degree.is_integer() else degree
            return aten.pow_tensor_scalar(aten.linear(x, vectors) * gamma + offset, power)
        case "SIGMOID":
            return aten.tanh(aten.linear(x, vectors) * gamma + offset)
        case "RBF":
            return aten.exp(_squared_distances(x, vectors, gamma) * -gamma)
        case _:
            raise Invalid(f"has an unknown kernel_type, {op.kernel_type!r}")


def _first_offsets(op: Machine, count: int) -> list[float]:
    if len(op.rho or ()) < count:
        raise Invalid(f"needs {count} values as rho")
    return (op.rho or [])[:count]


def _weighted(op: Machine, features: Tensor, count: int) -> Tensor:
    weight = matrix(aten_of(features), op, "coefficients", count)
    y = aten_of(features).linear(rows_of(features, weight.size(1)).to(F32), weight)
    return y + _first_offsets(op, 1)[0]


@lowers(ops.SVMRegressor)
def regressor(aten: Aten, op: ops.SVMRegressor, x: Tensor) -> Tensor:
    y = _weighted(op, _kernels(op, x, op.n_supports) if op.n_supports else x, 1)
    return transformed((y > 0).to(F32) * 2 - 1 if op.one_class else y, op.post_transform)


def _duels(op: ops.SVMClassifier, x: Tensor, counts: list[int]) -> Tensor:
    """A score for each pair of classes, which is positive if the first wins."""
    aten, ends = aten_of(x), list(accumulate(counts, initial=0))
    if min(counts) < 0 or len(op.coefficients or ()) != (len(counts) - 1) * ends[-1]:
        raise Invalid("needs a coefficient for each support vector and each other class")
    coefficients = np.reshape(op.coefficients or [], (len(counts) - 1, ends[-1]))
    pairs = list(combinations(range(len(counts)), 2))
    weight = np.zeros((len(pairs), ends[-1]), np.float32)
    for row, (first, second) in zip(weight, pairs):
        for own, rival in ((first, second - 1), (second, first)):
            row[ends[own] : ends[own + 1]] = coefficients[rival, ends[own] : ends[own + 1]]
    offsets = aten.constant(_first_offsets(op, len(pairs)), F32)
    return aten.linear(_kernels(op, x, ends[-1]), aten.constant(weight), offsets)


def _chances_of_winning(op: ops.SVMClassifier, duels: Tensor, classes: int) -> Tensor:
    """At [row, i, j], the probability that i wins against j, by Platt's scaling."""
    aten, pairs = aten_of(duels), list(combinations(range(classes), 2))
    if not len(op.prob_a or ()) == len(op.prob_b or ()) == len(pairs):
        raise Invalid("needs prob_a and prob_b for each pair of classes")
    slope, offset = (aten.constant(values or [], F32) for values in (op.prob_a, op.prob_b))
    chance = aten.clamp(aten.sigmoid(-(duels * slope + offset)), 1e-7, 1 - 1e-7)
    listed = aten.constant_pad_nd(aten.cat([chance, 1 - chance], 1), [0, 1])
    places = np.full((classes, classes), 2 * len(pairs))
    for place, (first, second) in enumerate(pairs):
        places[first, second], places[second, first] = place, len(pairs) + place
    square = aten.index_select(listed, 1, aten.constant(places.reshape(-1), I64))
    return square.reshape([duels.size(0), classes, classes])


def _coupled(wins: Tensor, classes: int) -> Tensor:
    """The second method of Wu, Lin and Weng, with LIBSVM's loose test for when a row is done."""
    aten, identity = aten_of(wins), aten_of(wins).constant(np.eye(classes), F32)
    diagonal = aten.sum(wins * wins, [1])
    q = aten.unsqueeze(diagonal, 1) * identity - wins * aten.transpose(wins, 1, 2)

    def slopes(p: Tensor) -> Tensor:
        product = aten.sum(q * aten.unsqueeze(p, 1), [2])
        return aten.sum(p * product, [1], True) - product

    def improve(index: Size, carried: list[Tensor]) -> list[Tensor]:
        p = aten.with_shape(carried[0], diagonal.shape)
        step = slopes(p) / diagonal * aten.iota(classes).eq(index).to(F32)
        return [(p + step) / (aten.sum(step, [1], True) + 1)]

    def sweep(_: Size, carried: list[Tensor]) -> list[Tensor]:
        p = aten.with_shape(carried[0], diagonal.shape)
        is_done = aten.amax(aten.abs(slopes(p)), [1], True) < 0.005 / classes
        improved = aten.with_shape(repeat(aten, classes, [p], improve)[0], p.shape)
        return [aten.where(is_done, p, improved)]

    uniform = aten.full(diagonal.shape, 1 / classes, dtype=F32)
    return aten.with_shape(repeat(aten, _MOST_SWEEPS, [uniform], sweep)[0], diagonal.shape)


@lowers(ops.SVMClassifier)
def classifier(aten: Aten, op: ops.SVMClassifier, x: Tensor) -> list[Tensor]:
    labels, counts = class_labels(aten, op), op.vectors_per_class or []
    if not any(counts):
        scores = _weighted(op, x, len(labels))
        return [labelled(labels, aten.argmax(scores, 1)), transformed(scores, op.post_transform)]
    if len(counts) != len(labels) or len(labels) < 2:
        raise Invalid("needs two or more classes, and vectors_per_class for each")
    duels, pairs = _duels(op, x, counts), np.array(list(combinations(range(len(labels)), 2)))
    winners = aten.where(
        duels > 0, aten.constant(pairs[:, 0], I64), aten.constant(pairs[:, 1], I64)
    )
    votes = aten.sum(aten.unsqueeze(winners, 2).eq(aten.iota(len(labels))).to(I64), [1])
    label = labelled(labels, aten.argmax(votes, 1))
    if op.prob_a:
        scores = _coupled(_chances_of_winning(op, duels, len(labels)), len(labels))
    elif len(labels) == 2:
        return [label, both_classes(duels, op.post_transform, is_probability=False)]
    else:
        scores = duels
    return [label, transformed(scores, op.post_transform)]
