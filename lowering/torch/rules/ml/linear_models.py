"""Linear classifiers and regressors."""

from __future__ import annotations

from .....dialects.diagnostics import Invalid
from .....dialects.dtypes import F32
from .....dialects.onnx.ml import ops
from ...builder import Aten, Tensor, aten_of
from ..registry import lowers
from .scores import both_classes, class_labels, labelled, matrix, rows_of, transformed


def _affine(op: ops.LinearClassifier | ops.LinearRegressor, x: Tensor, count: int) -> Tensor:
    aten = aten_of(x)
    weight = matrix(aten, op, "coefficients", count)
    if op.intercepts and len(op.intercepts) != count:
        raise Invalid(f"has {len(op.intercepts)} intercepts for {count} scores")
    bias = aten.constant(op.intercepts, F32) if op.intercepts else None
    return aten.linear(rows_of(x, weight.size(1)).to(F32), weight, bias)


@lowers(ops.LinearRegressor)
def regressor(aten: Aten, op: ops.LinearRegressor, x: Tensor) -> Tensor:
    return transformed(_affine(op, x, op.targets), op.post_transform)


@lowers(ops.LinearClassifier)
def classifier(aten: Aten, op: ops.LinearClassifier, x: Tensor) -> list[Tensor]:
    """`multi_class` only tells how the model was trained."""
    labels = class_labels(aten, op)
    count = len(op.intercepts or labels)
    scores = _affine(op, x, count)
    if (count, len(labels)) == (1, 2):
        label = labelled(labels, aten.select(scores, 1, 0) > 0)
        return [label, both_classes(scores, op.post_transform, is_probability=True)]
    if count != len(labels):
        raise Invalid(f"has {count} intercepts for {len(labels)} classes")
    return [labelled(labels, aten.argmax(scores, 1)), transformed(scores, op.post_transform)]
