"""Gathers, scatters, and other operators that pick elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp, ops
from ..resources import reserve
from ..values import Array
from .common import along, axis_in, is_float, positions, widened
from .registry import kernel

_REDUCTIONS = {
    "add": np.add,
    "mean": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}


@kernel(ops.Gather)
def gather(op: ops.Gather, x: Array, indices: Array) -> Array:
    axis = axis_in(op.axis, x.ndim)
    reserve((*x.shape[:axis], indices.size, *x.shape[axis + 1 :]), x.itemsize)
    return np.asarray(x[(slice(None),) * axis + (indices,)], x.dtype)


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


@kernel(ops.OneHot)
def one_hot(op: ops.OneHot, indices: Array, depth: Array, values: Array) -> Array:
    count, axis = int(depth.item()), axis_in(op.axis, indices.ndim + 1)
    reserve((max(indices.size, 1), count), 8)
    places = np.expand_dims(indices.astype(np.int64), axis)
    if op.version >= 11:
        places = np.where(places < 0, places + count, places)
    return np.where(places == along(np.arange(count), axis, places.ndim), values[1:], values[:1])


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
