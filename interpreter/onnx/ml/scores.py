"""What the models share: rows of features in, and scores and labels out."""

from __future__ import annotations

import numpy as np

from ....dialects.diagnostics import Invalid, Unsupported
from ....dialects.onnx import OnnxOp
from ....dialects.onnx.ml import ops
from ...values import Array
from ..activations import sigmoid
from ..registry import kernel


def rows_of(x: Array) -> Array:
    if x.ndim not in (1, 2):
        raise Invalid(f"needs a row or a matrix of features, not rank {x.ndim}")
    return np.atleast_2d(x)


def class_labels(op: OnnxOp) -> Array:
    if texts := op.attribute("classlabels_strings"):
        return np.array(texts, object)
    return np.array(
        op.attribute("classlabels_ints") or op.attribute("classlabels_int64s"), np.int64
    )


def _probit(p: Array) -> Array:
    """Winitzki's approximation, which both of ONNX's runtimes use."""
    x, a = 2 * p.astype(np.float64) - 1, 0.147
    log = np.log1p(-x * x)
    middle = 2 / (np.pi * a) + log / 2
    return np.copysign(np.sqrt(2 * (np.sqrt(middle**2 - log / a) - middle)), x).astype(p.dtype)


def transformed(scores: Array, name: str) -> Array:
    if name in ("SOFTMAX", "SOFTMAX_ZERO"):
        counted = scores if name == "SOFTMAX" else np.where(np.abs(scores) <= 1e-7, -np.inf, scores)
        powers = np.exp(counted - counted.max(1, keepdims=True))
        return powers / powers.sum(1, keepdims=True)
    functions = {"NONE": np.asarray, "LOGISTIC": sigmoid, "PROBIT": _probit}
    if name not in functions:
        raise Invalid(f"has an unknown post_transform, {name!r}")
    return functions[name](scores)


def both_classes(second: Array, name: str, total: int) -> Array:
    """From the second class's score. Untransformed, the two add up to `total`."""
    if name == "LOGISTIC":
        return sigmoid(np.stack([-second, second], 1))
    if name != "NONE":
        raise Unsupported(f"has post_transform {name} for one score of two classes")
    return np.stack([total - second, second], 1)


@kernel(ops.ZipMap)
def zip_map(op: ops.ZipMap, x: Array) -> Array:
    if x.shape[-1:] != class_labels(op).shape:
        raise Invalid("needs a label for each column")
    return rows_of(x)
