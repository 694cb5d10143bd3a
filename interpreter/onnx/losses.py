"""Classification losses."""

from __future__ import annotations

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp, ops
from ..values import Array
from .activations import log_softmax
from .common import rounds_once
from .registry import kernel


@kernel(ops.NegativeLogLikelihoodLoss, ops.SoftmaxCrossEntropyLoss)
@rounds_once
def loss(op: OnnxOp, x: Array, labels: Array, weights: Array | None = None) -> tuple[Array, Array]:
    if labels.shape != x.shape[:1] + x.shape[2:]:
        raise Invalid(f"has labels {list(labels.shape)} for scores {list(x.shape)}")
    logs = (
        log_softmax(x.astype(np.float64), 1) if isinstance(op, ops.SoftmaxCrossEntropyLoss) else x
    )
    counted = labels != op.attribute("ignore_index")
    classes = np.where(counted, labels, 0)
    if ((classes < 0) | (classes >= x.shape[1])).any():
        raise Invalid(f"has a label outside [0, {x.shape[1]})")
    shares = np.where(counted, 1.0 if weights is None else weights[classes].astype(np.float64), 0)
    losses = np.where(counted, -np.take_along_axis(logs, classes[:, None], 1)[:, 0] * shares, 0)
    if op.attribute("reduction") == "none":
        return losses, logs
    return losses.sum() / (shares.sum() if op.attribute("reduction") == "mean" else 1), logs
