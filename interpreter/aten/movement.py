"""Ops that move elements without changing them. They also work on arrays of objects."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from ...dialects import dtypes
from ..resources import reserve
from ..values import Array
from .operands import Ints, along, axes_of, axis_of, cast, dtype_of, promoted
from .registry import COMMON, kernel, require


@kernel("to.dtype")
def convert(x: Array, code: int, *_: object) -> Array:
    dtype = dtype_of(code, promoted(x))
    if x.size > 1 and not any(x.strides):  # A splat stays one.
        return np.broadcast_to(cast(x.flat[:1], dtype), x.shape)
    return cast(x, dtype)


@kernel("view.dtype")
def view_as(x: Array, code: int) -> Array:
    return np.array(x, order="C", copy=None).view(dtype_of(code, promoted(x)).numpy)


@kernel("reshape")
def reshape(x: Array, shape: Ints) -> Array:
    if shape and min(shape) < -1:
        raise ValueError(f"asks for a tensor of shape {list(shape)}")
    return x.reshape(shape)


@kernel("flatten.using_ints")
def flatten(x: Array, first: int, last: int) -> Array:
    first, end = axis_of(first, x.ndim), axis_of(last, x.ndim) + 1
    if first >= end:
        raise ValueError("has its first axis after its last")
    return x.reshape(*x.shape[:first], math.prod(x.shape[first:end]), *x.shape[end:])


@kernel("permute")
def permute(x: Array, dims: Ints) -> Array:
    return x.transpose(dims)


@kernel("transpose.int")
def transpose(x: Array, first: int, second: int) -> Array:
    first, second = axis_of(first, x.ndim), axis_of(second, x.ndim)
    return x.swapaxes(first, second) if x.ndim else x


@kernel("unsqueeze")
def unsqueeze(x: Array, dim: int) -> Array:
    return x[along(axis_of(dim, x.ndim + 1), None)]


@kernel("squeeze.dim")
def squeeze(x: Array, dim: int) -> Array:
    axis = axis_of(dim, x.ndim)
    return x.squeeze(axis) if x.ndim and x.shape[axis] == 1 else x


kernel("squeeze")(np.squeeze)


@kernel("select.int")
def select(x: Array, dim: int, index: int) -> Array:
    return x[along(axis_of(dim, x.ndim), index)]


@kernel("slice.Tensor")
def slice_(x: Array, dim: int, start: int | None, end: int | None, step: int) -> Array:
    if step < 1:
        raise ValueError(f"needs a positive step, not {step}")
    return x[along(axis_of(dim, x.ndim), slice(start, end, step))]


@kernel("flip")
def flip(x: Array, dims: Ints) -> Array:
    if not x.dtype.hasobject:
        require(promoted(x), COMMON)
    axes = axes_of(dims, x.ndim)
    return np.flip(x, axes) if axes else x


@kernel("broadcast_to")
def broadcast_to(x: Array, shape: Ints) -> Array:
    own = [-1] * (len(shape) - x.ndim) + list(x.shape)
    return np.broadcast_to(x, [kept if size == -1 else size for size, kept in zip(shape, own)])


@kernel("repeat")
def repeat(x: Array, repeats: Ints) -> Array:
    if len(repeats) < x.ndim:
        raise ValueError(f"has {len(repeats)} counts for a tensor of rank {x.ndim}")
    reserve([x.size, *repeats], x.itemsize)
    return np.tile(x, repeats)


def _alike(tensors: Sequence[Array]) -> Sequence[Array]:
    if not tensors:
        raise ValueError("needs at least one tensor")
    reserve([sum(x.size for x in tensors)], tensors[0].itemsize)
    if any(x.dtype.hasobject for x in tensors):
        return tensors
    dtype = reduce(dtypes.promote, [dtypes.from_numpy(x.dtype) for x in tensors])
    return [cast(x, dtype) for x in tensors]


@kernel("cat")
def cat(tensors: Sequence[Array], dim: int) -> Array:
    tensors = _alike(tensors)
    # PyTorch lets an empty vector join tensors of any rank.
    filled = [x for x in tensors if x.shape != (0,)]
    return np.concatenate(filled, dim) if filled else tensors[0]


@kernel("stack")
def stack(tensors: Sequence[Array], dim: int) -> Array:
    return np.stack(_alike(tensors), dim)


def _write(view: Array, source: Array) -> None:
    if view.shape != source.shape:
        raise ValueError(f"writes shape {list(source.shape)} into shape {list(view.shape)}")
    view[...] = source


@kernel("slice_scatter")
def slice_scatter(
    x: Array, source: Array, dim: int, start: int | None, end: int | None, step: int
) -> Array:
    result = x.copy()
    _write(slice_(result, dim, start, end, step), source)
    return result


@kernel("select_scatter")
def select_scatter(x: Array, source: Array, dim: int, index: int) -> Array:
    result = x.copy()
    _write(select(result, dim, index), source)
    return result


def _diagonals(x: Array, diagonal: int) -> Array:
    """A mask of the elements on and below a diagonal."""
    rows, columns = x.shape[-2:] if x.ndim > 1 else (-1, -1)
    if rows < 0:
        raise ValueError("needs a matrix")
    return np.tri(rows, columns, max(-rows, min(diagonal, columns)), dtype=bool)


@kernel("tril", COMMON)
def tril(x: Array, diagonal: int) -> Array:
    return np.where(_diagonals(x, diagonal), x, np.zeros((), x.dtype))


@kernel("triu", COMMON)
def triu(x: Array, diagonal: int) -> Array:
    return np.where(_diagonals(x, diagonal - 1), np.zeros((), x.dtype), x)
