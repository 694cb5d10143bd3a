"""Operators that prepare numeric features."""

from __future__ import annotations

import numpy as np

from ....dialects.diagnostics import Invalid
from ....dialects.onnx.ml import ops
from ...resources import reserve
from ...values import Array
from ..common import is_float
from ..registry import kernel


def _real(x: Array) -> Array:
    return x if x.dtype == np.float64 else x.astype(np.float32)


@kernel(ops.Scaler)
def scaler(op: ops.Scaler, x: Array) -> Array:
    offset, scale = (np.array(v, np.float32).squeeze() for v in (op.offset or 0, op.scale or 1))
    return ((_real(x) - offset) * scale).astype(np.float32)


@kernel(ops.Normalizer)
def normalizer(op: ops.Normalizer, x: Array) -> Array:
    x = x.astype(np.float64)
    if op.norm == "MAX":
        divisor = x.max(-1, keepdims=True)
    elif op.norm in ("L1", "L2"):
        divisor = np.linalg.norm(x, int(op.norm[1]), -1, keepdims=True)
    else:
        raise Invalid(f"has an unknown norm, {op.norm!r}")
    return np.where(divisor == 0, x, x / divisor).astype(np.float32)


@kernel(ops.Imputer)
def imputer(op: ops.Imputer, x: Array) -> Array:
    kind = "float" if is_float(x) else "int64"
    missing, values = op.attribute(f"replaced_value_{kind}"), op.attribute(f"imputed_value_{kind}s")
    if not values:
        raise Invalid(f"has no imputed values for {x.dtype}")
    is_missing = np.isnan(x) if np.isnan(missing) else x == missing
    return np.where(is_missing, np.array(values, x.dtype).squeeze(), x)


@kernel(ops.Binarizer)
def binarizer(op: ops.Binarizer, x: Array) -> Array:
    return (_real(x) > op.threshold).astype(x.dtype)


@kernel(ops.ArrayFeatureExtractor)
def extractor(op: ops.ArrayFeatureExtractor, x: Array, indices: Array) -> Array:
    if ((indices < 0) | (indices >= x.shape[-1])).any():
        raise Invalid(f"has an index outside its {x.shape[-1]} features")
    return np.atleast_2d(x)[..., indices.reshape(-1)]


@kernel(ops.FeatureVectorizer)
def vectorizer(op: ops.FeatureVectorizer, *parts: Array) -> Array:
    widths, rows = op.inputdimensions or [], len(np.atleast_2d(parts[0]))
    reserve((rows, sum(widths)), 4)
    y, start = np.zeros((rows, sum(widths)), np.float32), 0
    for part, width in zip(map(np.atleast_2d, parts), widths, strict=True):
        kept = part.reshape(rows, np.prod(part.shape[1:]))[:, :width]
        y[:, start : start + kept.shape[1]] = kept
        start += width
    return y
