"""Gathers and scatters by a tensor of indices or a mask."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp, ops
from ..resources import reserve
from ..values import Array
from .common import axis_in, is_float, widened
from .registry import kernel

_REDUCTIONS = {
    "add": np.add,
    "mean": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}


def _element_index(op: OnnxOp, x: Array, indices: Array) -> tuple[Array, ...]:
    if indices.ndim != x.ndim:
        raise Invalid(f"has indices of rank {indices.ndim} for data of rank {x.ndim}")
    index: list[Array] = list(np.indices(indices.shape, sparse=True))
    index[axis_in(op.attribute("axis"), x.ndim)] = indices
    return tuple(index)


@kernel(ops.GatherElements)
def gather_elements(op: ops.GatherElements, x: Array, indices: Array) -> Array:
    return x[_element_index(op, x, indices)]


@kernel(ops.GatherND)
def gather_nd(op: ops.GatherND, x: Array, indices: Array) -> Array:
    batches = np.indices(indices.shape[:-1], sparse=True)[: op.batch_dims]
    shape = indices.shape[:-1] + x.shape[op.batch_dims + indices.shape[-1] :]
    reserve(shape, x.itemsize)
    picked = np.asarray(x[(*batches, *np.moveaxis(indices, -1, 0))], x.dtype)
    return np.broadcast_to(picked, shape)  # An index with no coordinates picks all of x.


def _scatter(x: Array, index: tuple[Any, ...], updates: Array, reduction: str | None) -> Array:
    if reduction in (None, "none"):
        y = x.copy()
        y[index] = updates
        return y
    exact = (
        reduction == "mean" and x.dtype.kind in "biu"
    )  # The sum may not fit where the mean does.
    y = x.astype(object if exact else np.float64 if is_float(x) else x.dtype)
    _REDUCTIONS[reduction].at(y, index, updates.astype(y.dtype))
    if reduction == "mean":
        counts = np.ones(x.shape, np.int64)
        np.add.at(counts, index, 1)
        y = y // counts if exact else y / counts
    return np.asarray(y).astype(x.dtype)


@kernel(ops.Scatter, ops.ScatterElements)
def scatter_elements(op: OnnxOp, x: Array, indices: Array, updates: Array) -> Array:
    return _scatter(x, _element_index(op, x, indices), updates, op.attribute("reduction"))


@kernel(ops.ScatterND)
def scatter_nd(op: ops.ScatterND, x: Array, indices: Array, updates: Array) -> Array:
    return _scatter(x, tuple(np.moveaxis(indices, -1, 0)), updates, op.reduction)


@kernel(ops.Compress)
def compress(op: ops.Compress, x: Array, condition: Array) -> Array:
    return np.compress(condition[: x.size if op.axis is None else x.shape[op.axis]], x, op.axis)


@kernel(ops.NonZero)
def non_zero(op: ops.NonZero, x: Array) -> Array:
    return np.argwhere(widened(x)).T.astype(np.int64)
