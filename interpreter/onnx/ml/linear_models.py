"""Linear classifiers and regressors."""

from __future__ import annotations

import numpy as np

from ....dialects.onnx.ml import ops
from ...values import Array
from ..registry import kernel
from .scores import both_classes, class_labels, rows_of, transformed


def _affine(op: ops.LinearClassifier | ops.LinearRegressor, x: Array, count: int) -> Array:
    weight = np.array(op.coefficients, np.float32).reshape(count, -1)
    return rows_of(x).astype(np.float32) @ weight.T + np.array(op.intercepts or 0, np.float32)


@kernel(ops.LinearRegressor)
def regressor(op: ops.LinearRegressor, x: Array) -> Array:
    return transformed(_affine(op, x, op.targets), op.post_transform)


@kernel(ops.LinearClassifier)
def classifier(op: ops.LinearClassifier, x: Array) -> tuple[Array, Array]:
    labels = class_labels(op)
    scores = _affine(op, x, len(op.intercepts or labels))
    if scores.shape[1] == 1 and len(labels) == 2:
        second = scores[:, 0]
        return labels[(second > 0).astype(int)], both_classes(second, op.post_transform, 1)
    return labels[scores.argmax(1)], transformed(scores, op.post_transform)
