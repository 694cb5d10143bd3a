"""Ops that read or write at indices held in tensors, or find such indices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...dialects.dtypes import I32, I64
from ..resources import reserve
from ..values import Array
from .operands import along, axis_of, promoted, same_type
from .registry import COMMON, FLOAT8, ORDERED, REAL, WIDE_UNSIGNED, kernel


def _check_type(index: Array) -> None:
    if promoted(index) not in (I32, I64):
        raise IndexError(f"needs int32 or int64 indices, not {index.dtype}")


def _check_range(index: Array, size: int) -> None:
    """These ops do not count from the end."""
    _check_type(index)
    for extreme in (index.min(), index.max()) if index.size else ():
        if not 0 <= extreme < size:
            raise IndexError(f"index {extreme} is outside an axis of size {size}")


@kernel("index_select")
def index_select(x: Array, dim: int, index: Array) -> Array:
    if index.ndim > 1:
        raise IndexError("needs a vector of indices")
    if x.ndim < 2 and promoted(x) in WIDE_UNSIGNED:
        raise ValueError(f"PyTorch does not have this op for a vector of {x.dtype}")
    axis, source = axis_of(dim, x.ndim), np.atleast_1d(x)
    _check_range(index, source.shape[axis])
    reserve([*x.shape[:axis], index.size, *x.shape[axis + 1 :]], x.itemsize)
    if index.size == source.shape[axis] and np.array_equal(index, np.arange(index.size)):
        return x  # A broadcast of an axis that turned out not to need one.
    if source.flags.c_contiguous:  # Otherwise `take` would copy all of it first.
        return source.take(index.reshape(-1), axis) if x.ndim else x
    return source[along(axis, index.reshape(-1))]


@kernel("embedding")
def embedding(weight: Array, indices: Array, *_: object) -> Array:
    if weight.ndim != 2:
        raise ValueError("needs a matrix of weights")
    return index_select(weight, 0, indices.reshape(-1)).reshape(*indices.shape, weight.shape[1])


def _positions(x: Array, dim: int, index: Array) -> tuple[Array, ...]:
    """Where in `x` each element of `index` points. It may be the smaller on the other axes."""
    axis = axis_of(dim, x.ndim)
    sizes = enumerate(zip(index.shape, x.shape))
    if index.ndim != x.ndim or any(mine > its for other, (mine, its) in sizes if other != axis):
        raise ValueError(f"has indices of shape {list(index.shape)} for shape {list(x.shape)}")
    _check_range(index, x.shape[axis])
    grid = np.indices(index.shape, sparse=True)
    return (*grid[:axis], index, *grid[axis + 1 :])


@kernel("gather", COMMON)
def gather(x: Array, dim: int, index: Array, sparse_grad: bool) -> Array:
    if not index.size:
        return np.empty(index.shape, x.dtype)
    source = np.atleast_1d(x)
    return source[_positions(source, dim, np.atleast_1d(index))].reshape(index.shape)


_REDUCERS = {"sum": np.add, "prod": np.multiply, "amax": np.maximum, "amin": np.minimum}


@kernel("scatter.src", COMMON)
@kernel("scatter_reduce.two", COMMON, widen=True)
def scatter(
    x: Array, dim: int, index: Array, source: Array, how: str = "", include_self: bool = False
) -> Array:
    same_type(x, source)
    if not index.size:
        return x
    result, index, source = np.atleast_1d(x.copy(), index, source)
    positions = _positions(result, dim, index)
    values = source[tuple(map(slice, index.shape))]
    if values.shape != index.shape:
        raise ValueError(f"has indices of shape {list(index.shape)} for fewer values")
    if not how:
        result[positions] = values
        return result.reshape(x.shape)
    if how not in (*_REDUCERS, "mean"):
        raise ValueError(f"has the unknown reduction {how!r}")
    if not include_self:
        result[positions] = values if how in ("amax", "amin") else how == "prod"
    _REDUCERS.get(how, np.add).at(result, positions, values)
    if how == "mean":
        counts = np.full(result.shape, int(include_self))
        np.add.at(counts, positions, 1)
        divide = np.floor_divide if x.dtype.kind in "iu" else np.divide
        result = divide(result, np.maximum(counts, 1)).astype(x.dtype)
    return result.reshape(x.shape)


def _subscript(indices: Sequence[Array | None]) -> tuple[Any, ...]:
    for index in indices:
        if index is not None and index.dtype != np.bool_:
            _check_type(index)
    return (*[slice(None) if index is None else index for index in indices], ...)


@kernel("index.Tensor")
def index(x: Array, indices: Sequence[Array | None]) -> Array:
    if all(item is not None and item.dtype != np.bool_ for item in indices):
        picked = np.broadcast_shapes(*[item.shape for item in indices if item is not None])
        reserve([*picked, *x.shape[len(indices) :]], x.itemsize)
    return x[_subscript(indices)]


@kernel("index_put", COMMON | FLOAT8)
def index_put(x: Array, indices: Sequence[Array | None], values: Array, accumulate: bool) -> Array:
    same_type(x, values)
    result = x.copy()
    if accumulate:
        np.add.at(result, _subscript(indices), values)
    else:
        result[_subscript(indices)] = values
    return result


@kernel("nonzero", COMMON)
def nonzero(x: Array) -> Array:
    reserve([int(np.count_nonzero(x)), x.ndim], 8)
    return np.argwhere(x).astype(np.int64, copy=False)


@kernel("sort", ORDERED | WIDE_UNSIGNED, widen=True)
def sort(x: Array, dim: int, descending: bool) -> tuple[Array, Array]:
    """Equal elements keep their order, and NaN is the greatest."""
    axis, source = axis_of(dim, x.ndim), np.atleast_1d(x)
    order = np.argsort(np.flip(source, axis) if descending else source, axis, kind="stable")
    if descending:
        order = source.shape[axis] - 1 - np.flip(order, axis)
    return np.take_along_axis(source, order, axis).reshape(x.shape), order.reshape(x.shape)


@kernel("topk", REAL, widen=True)
def topk(x: Array, k: int, dim: int, largest: bool, is_sorted: bool) -> tuple[Array, Array]:
    axis = axis_of(dim, x.ndim)
    if not 0 <= k <= (size := math.prod(x.shape[axis : axis + 1])):
        raise ValueError(f"asks for {k} of {size} elements")
    values, order = sort(x, dim, largest)
    first = along(axis, slice(k)) if x.ndim else ...
    return values[first], order[first]
