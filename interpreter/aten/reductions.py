"""Ops that reduce or scan along axes."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...dialects import dtypes
from ...dialects.dtypes import DType
from ..values import Array
from .operands import Ints, Scalar, axes_of, axis_of, cast, computed, dtype_of, floating, promoted
from .registry import COMMON, FLOAT, FLOAT8, INEXACT, NOT_FLOAT8, ORDERED, REAL, kernel, require

Axes = tuple[int, ...]


def _axes(x: Array, dims: Ints | None) -> Axes:
    """No axes stand for all."""
    return axes_of(dims, x.ndim) if dims else tuple(range(x.ndim))


def _count(x: Array, axes: Axes) -> int:
    return math.prod([x.shape[axis] for axis in axes])


def _accumulated(x: Array, code: int | None) -> DType:
    return require(dtype_of(code, dtypes.I64 if x.dtype.kind in "biu" else promoted(x)), COMMON)


def total(x: Array, axes: Axes, keep: bool = True) -> Array:
    """A sum whose error stays small. NumPy's is pairwise only along contiguous elements."""
    is_pairwise = x.flags.c_contiguous and min(axes, default=x.ndim) + len(axes) == x.ndim
    if x.dtype == np.float32 and not is_pairwise and _count(x, axes) > 256:
        return np.add.reduce(x, axes, np.float64, keepdims=keep).astype(np.float32)
    return np.add.reduce(x, axes, x.dtype, keepdims=keep)


def average(x: Array, axes: Axes, keep: bool = True) -> Array:
    return total(x, axes, keep) / _count(x, axes)


@kernel("sum.dim_IntList", NOT_FLOAT8)
def sum_(x: Array, dims: Ints | None, keep: bool, code: int | None) -> Array:
    dtype = _accumulated(x, code)
    return cast(total(computed(x, dtype), _axes(x, dims), keep), dtype)


@kernel("prod.dim_int", NOT_FLOAT8)
def prod(x: Array, dim: int, keep: bool, code: int | None) -> Array:
    dtype = _accumulated(x, code)
    return cast(computed(x, dtype).prod(_axes(x, [dim]), keepdims=keep), dtype)


@kernel("mean.dim")
def mean(x: Array, dims: Ints | None, keep: bool, code: int | None) -> Array:
    dtype = require(dtype_of(code, promoted(x)), INEXACT)
    return cast(average(computed(x, dtype), _axes(x, dims), keep), dtype)


@kernel("var.correction", INEXACT, widen=True)
def variance(x: Array, dims: Ints | None, correction: Scalar | None, keep: bool) -> Array:
    axes, wide = _axes(x, dims), x.astype(np.promote_types(x.dtype, np.float64))
    squares = total(np.abs(wide - average(wide, axes)) ** 2, axes, keep)
    freedom = _count(x, axes) - (1 if correction is None else correction)
    return (squares / max(freedom, 0)).astype(np.real(x).dtype)


@kernel("linalg_vector_norm", INEXACT)
def norm(x: Array, order: Scalar, dims: Ints | None, keep: bool, code: int | None) -> Array:
    dtype = require(dtype_of(code, promoted(x)), INEXACT)
    sizes, axes = np.abs(computed(x, dtype)), _axes(x, dims)
    if math.isinf(order):
        result = (np.max if order > 0 else np.min)(sizes, axes, keepdims=keep)
    elif order == 0:
        result = total((sizes != 0).astype(sizes.dtype), axes, keep)
    else:
        result = total(sizes**order, axes, keep) ** (1 / order)
    return cast(result, dtype) if dtype.is_float else result


@kernel("logsumexp", NOT_FLOAT8, widen=True)
def logsumexp(x: Array, dims: Ints, keep: bool) -> Array:
    x, axes = cast(x, floating(promoted(x))), _axes(x, dims)
    peak = np.real(x).max(axes, keepdims=True, initial=-np.inf)
    peak = np.where(np.isinf(peak), 0, peak)
    result = np.log(total(np.exp(x - peak), axes)) + peak
    return result if keep else result.squeeze(axes)


def _extreme(function: np.ufunc, x: Array, dims: Ints, keep: bool) -> Array:
    return function.reduce(x, _axes(x, dims), keepdims=keep)


def _position(function: Callable[..., Any], x: Array, dim: int | None, keep: bool) -> Array:
    axes = () if dim is None else _axes(x, [dim])
    return function(x, axes[0] if axes else None, keepdims=keep)


def _extreme_and_position(
    extreme: np.ufunc, position: Callable[..., Any], x: Array, dim: int, keep: bool
) -> tuple[Array, Array]:
    return _extreme(extreme, x, [dim], keep), _position(position, x, dim, keep)


for _name, _pick, _find in (("max", np.maximum, np.argmax), ("min", np.minimum, np.argmin)):
    kernel(f"a{_name}", ORDERED, widen=True)(partial(_extreme, _pick))
    kernel(f"arg{_name}", REAL, widen=True)(partial(_position, _find))
    kernel(f"{_name}.dim", ORDERED, widen=True)(partial(_extreme_and_position, _pick, _find))


def _truth(function: np.ufunc, x: Array, dim: int, keep: bool) -> Array:
    result = _extreme(function, x.astype(bool, copy=False), [dim], keep)
    return result.astype(np.uint8) if x.dtype == np.uint8 else result


kernel("all.dim", NOT_FLOAT8 | FLOAT8)(partial(_truth, np.logical_and))
kernel("any.dim", NOT_FLOAT8 | FLOAT8)(partial(_truth, np.logical_or))


def _scan(function: np.ufunc, x: Array, dim: int, code: int | None = None) -> Array:
    dtype = _accumulated(x, code)
    wide = np.atleast_1d(computed(x, dtype))
    kind = np.float64 if dtype.is_float and dtype.bits > 16 else wide.dtype
    return cast(function.accumulate(wide, axis_of(dim, x.ndim), kind), dtype).reshape(x.shape)


kernel("cumsum", NOT_FLOAT8)(partial(_scan, np.add))
kernel("cumprod", NOT_FLOAT8)(partial(_scan, np.multiply))
kernel("logcumsumexp", FLOAT)(partial(_scan, np.logaddexp))


def _below_peak(x: Array, dim: int, code: int | None) -> tuple[Array, Axes, DType]:
    dtype = require(dtype_of(code, promoted(x)), FLOAT)
    x, axes = computed(x, dtype), _axes(x, [dim])
    return np.asarray(x - x.max(axes, keepdims=True, initial=-np.inf)), axes, dtype


@kernel("softmax.int")
def softmax(x: Array, dim: int, code: int | None) -> Array:
    result, axes, dtype = _below_peak(x, dim, code)
    np.exp(result, out=result)
    result /= total(result, axes)
    return cast(result, dtype)


@kernel("log_softmax.int")
def log_softmax(x: Array, dim: int, code: int | None) -> Array:
    result, axes, dtype = _below_peak(x, dim, code)
    result -= np.log(total(np.exp(result), axes))
    return cast(result, dtype)
