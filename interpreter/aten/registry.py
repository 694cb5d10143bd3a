"""How kernels are written. A kernel takes the op's operands, in the order of its signature."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ...dialects import dtypes
from ...dialects.dtypes import DType

Types = frozenset[DType]

# PyTorch has each op for only some element types.
BOOL: Types = frozenset([dtypes.BOOL])
INTEGER: Types = frozenset([dtypes.U8, dtypes.I8, dtypes.I16, dtypes.I32, dtypes.I64])
WIDE_UNSIGNED: Types = frozenset([dtypes.U16, dtypes.U32, dtypes.U64])
HALF: Types = frozenset([dtypes.F16, dtypes.BF16])
FLOAT: Types = HALF | {dtypes.F32, dtypes.F64}
FLOAT8: Types = frozenset(dtype for dtype in dtypes.ALL if dtype.is_float and dtype.bits == 8)
COMPLEX: Types = frozenset([dtypes.C64, dtypes.C128])
REAL = INTEGER | FLOAT
ORDERED = BOOL | REAL
INEXACT = FLOAT | COMPLEX
NUMBER = REAL | COMPLEX
COMMON = BOOL | NUMBER
NOT_FLOAT8 = COMMON | WIDE_UNSIGNED

KERNELS: dict[str, Callable[..., Any]] = {}
_F = TypeVar("_F", bound=Callable[..., Any])


def require(dtype: DType, types: Types) -> DType:
    if dtype not in types:
        raise ValueError(f"PyTorch does not have this op for {dtype}")
    return dtype


def kernel(keys: str, types: Types | None = None, *, widen: bool = False) -> Callable[[_F], _F]:
    """Register a function for the ops named in `keys`, with spaces between them.

    With `types`, the first operand must be an array of one of them, and a NumPy scalar that is
    returned becomes an array. With `widen` too, half-precision operands arrive as float32, and
    the result is rounded back.
    """

    def register(function: _F) -> _F:
        checked = function if types is None else _checked(function, types, widen)
        KERNELS.update(dict.fromkeys(keys.split(), checked))
        return function

    return register


def _checked(function: Callable[..., Any], types: Types, widen: bool) -> Callable[..., Any]:
    def call(x: Any, *rest: Any) -> Any:
        if require(dtypes.from_numpy(x.dtype), types) in HALF and widen:
            wide = [_widened(operand, x.dtype) for operand in (x, *rest)]
            return _finished(function(*wide), x.dtype)
        return _finished(function(x, *rest), None)

    return call


def _widened(operand: Any, half: np.dtype[Any]) -> Any:
    is_half = hasattr(operand, "dtype") and operand.dtype == half
    return operand.astype(np.float32) if is_half else operand


def _finished(result: Any, half: np.dtype[Any] | None) -> Any:
    if isinstance(result, tuple):
        items: Any = result  # pyright: ignore[reportUnknownVariableType]
        return tuple(_finished(item, half) for item in items)
    array: Any = np.asarray(result)
    return array.astype(half) if half is not None and array.dtype == np.float32 else array
