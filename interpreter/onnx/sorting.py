"""TopK and Unique."""

from __future__ import annotations

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import ops
from ..values import Array
from .common import axis_in, positions, widened
from .registry import kernel


@kernel(ops.TopK)
def top_k(op: ops.TopK, x: Array, k: Array | None = None) -> tuple[Array, Array]:
    axis, count = axis_in(op.axis, x.ndim), op.attribute("k") if k is None else k.item()
    if not 0 <= count <= x.shape[axis]:
        raise Invalid(f"cannot take {count} of {x.shape[axis]} elements")
    if op.largest:  # Sorted from the far end, so that equal elements keep their order.
        backwards = np.argsort(np.flip(widened(x), axis), axis, stable=True)
        order = x.shape[axis] - 1 - np.flip(backwards, axis)
    else:
        order = np.argsort(widened(x), axis, stable=True)
    indices = order.take(positions(count), axis)
    return np.take_along_axis(x, indices, axis), indices


@kernel(ops.Unique)
def unique(op: ops.Unique, x: Array) -> tuple[Array, ...]:
    x, axis = (x.reshape(-1), 0) if op.axis is None else (x, axis_in(op.axis, x.ndim))
    keys = x.astype(str) if x.dtype == object else widened(x)
    _, first, inverse, counts = np.unique(keys, True, True, True, axis if x.ndim > 1 else None)
    order = np.arange(len(first)) if op.attribute("sorted") else np.argsort(first)
    inverse = np.argsort(order)[inverse.reshape(-1)]
    return x.take(first[order], axis), first[order], inverse, counts[order]
