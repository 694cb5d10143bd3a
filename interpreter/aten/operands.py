"""PyTorch's conventions for element types, numbers and axes, which all kernels share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...dialects import dtypes
from ...dialects.dtypes import DType, from_numpy
from ..resources import reserve
from ..values import Array
from .registry import COMMON, FLOAT8, HALF

Scalar = bool | int | float
Operand = Array | Scalar
Ints = Sequence[int]

_OF_NUMBER: dict[type, DType] = {bool: dtypes.BOOL, int: dtypes.I64, float: dtypes.F32}
_FLOAT32 = np.dtype(np.float32)


def promoted(*operands: Operand) -> DType:
    """PyTorch's `result_type`."""
    if _is_all_float32(operands):  # Nearly every op of a real model.
        return dtypes.F32
    ranked = [
        (from_numpy(x.dtype), 2 if x.ndim else 1)
        if isinstance(x, np.ndarray)
        else (_OF_NUMBER[type(x)], 0)
        for x in operands
    ]
    first = ranked[0][0]
    if all(dtype is first for dtype, _ in ranked):
        return first
    # Wide unsigned types mix only with floats, and 8-bit floats with nothing.
    for dtype, priority in ranked:
        for other, other_priority in ranked:
            clash = dtype in FLOAT8 or (dtype not in COMMON and not other.is_float)
            if clash and other is not dtype and other_priority == priority:
                raise ValueError(f"PyTorch does not promote {dtype} with {other}")
    return dtypes.result_type(*ranked)


def _is_all_float32(operands: Sequence[Any]) -> bool:
    for operand in operands:
        if type(operand) is not float and getattr(operand, "dtype", None) is not _FLOAT32:
            return False
    return True


def floating(dtype: DType) -> DType:
    return dtype if dtype.kind in ("float", "complex") else dtypes.F32


def dtype_of(code: int | None, default: DType) -> DType:
    if code is not None and code not in dtypes.BY_TORCH_CODE:
        raise ValueError(f"{code} is not the code of a supported element type")
    return default if code is None else dtypes.BY_TORCH_CODE[code]


def cast(x: Operand, dtype: DType) -> Array:
    """`x.to(dtype)`, in which integers wrap around."""
    array = np.asarray(x)
    if array.dtype == dtype.numpy:
        return array
    source = from_numpy(array.dtype)
    if source.kind == "complex" and dtype.kind not in ("complex", "bool"):
        array = np.real(array)
    if source in FLOAT8 or (dtype.is_float and dtype.bits < 32):
        array = array.astype(np.float32, copy=False)
    if source.is_float and dtype.is_integer and dtype.bits < 32:
        array = array.astype(np.int64)
    if dtype is dtypes.F8E4M3FN:  # The only type at whose limits PyTorch saturates.
        array = np.asarray(np.clip(array, -448, 448))
    return array.astype(dtype.numpy, copy=False)


def computed(x: Operand, dtype: DType) -> Array:
    """`x` in the type in which results of `dtype` are computed."""
    if dtype in HALF or dtype in FLOAT8:
        return cast(cast(x, dtype) if isinstance(x, np.ndarray) else x, dtypes.F32)
    return cast(x, dtype)


def fitted(value: Scalar, dtype: DType) -> Array:
    """A number as an element, for the ops that refuse one that is out of range."""
    result = cast(value, dtype)
    if dtype.is_integer:
        wraps = dtype.kind == "uint" and isinstance(value, int)
        fits = (-dtype.max if wraps else dtype.min) <= value <= dtype.max
    else:
        fits = not math.isfinite(value) or bool(np.isfinite(result))
    if not fits:
        raise ValueError(f"{value} does not fit in {dtype}")
    return result


def same_type(first: Array, *others: Array | None) -> None:
    for other in others:
        if other is not None and other.dtype != first.dtype:
            raise ValueError(f"needs one element type, but has {first.dtype} and {other.dtype}")


def reserve_broadcast(dtype: DType, *operands: Any) -> None:
    reserve(np.broadcast(*operands).shape, dtype.itemsize)


def axis_of(dim: int, rank: int) -> int:
    """A tensor of rank zero counts as having one axis."""
    rank = rank or 1
    if not -rank <= dim < rank:
        raise IndexError(f"axis {dim} is outside [{-rank}, {rank - 1}]")
    return dim % rank


def axes_of(dims: Ints, rank: int) -> tuple[int, ...]:
    axes = tuple(axis_of(dim, rank) for dim in dims)
    if len(set(axes)) < len(axes):
        raise ValueError(f"names an axis twice in {list(dims)}")
    return axes if rank else ()


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """An index on one axis. The result stays an array, even at rank zero."""
    return (*[slice(None)] * axis, index, ...)


def per_axis(values: Ints, count: int, name: str, least: int) -> tuple[int, ...]:
    """One value may stand for all axes."""
    if len(values) not in (1, count) or min(values) < least:
        raise ValueError(f"needs {count} values of at least {least} as {name}, not {list(values)}")
    return tuple(values) * (count // len(values))
