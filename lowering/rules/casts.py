"""Conversions between element types."""

from __future__ import annotations

import math
from typing import NamedTuple

from ...dialects import dtypes
from ...dialects.diagnostics import Invalid
from ...dialects.dtypes import F32, F64, DType
from ...dialects.onnx import ops
from ..builder import Aten, Tensor
from .elements import precise, result_dtype
from .registry import lowers
from .widening import FLOAT8, Compute


class _Range(NamedTuple):
    largest: float
    tie: float
    """Halfway to the next value that the type would have with more exponent bits."""


_NARROW_FLOATS = {
    dtypes.F16: _Range(65504.0, 65520.0),
    dtypes.BF16: _Range(255 * 2.0**120, 255.5 * 2.0**120),
    dtypes.F8E4M3FN: _Range(448.0, 464.0),
    dtypes.F8E4M3FNUZ: _Range(240.0, 248.0),
    dtypes.F8E5M2: _Range(57344.0, 61440.0),
    dtypes.F8E5M2FNUZ: _Range(57344.0, 61440.0),
}


def _rounded_once(x: Tensor, target: DType) -> Tensor:
    """The float64 `x` rounded to a narrow float, still as float64. Overflow is left as it is.

    PyTorch goes by way of float32, which can make a tie of a value that is just beside one.
    The right neighbour then lies about as far from `x` on the other side.
    """
    aten, (largest, tie) = x.aten, _NARROW_FLOATS[target]
    first = aten.clamp(x, -largest, largest).to(target).to(F64)
    second = (x + (x - first)).to(target).to(F64)
    nearest = aten.where(aten.abs(second - x) < aten.abs(first - x), second, first)
    return aten.where(aten.abs(x) < tie, nearest, x)


def converted(x: Tensor, target: DType, *, saturate: bool = True) -> Tensor:
    """`x` as ONNX's Cast gives it. Only 8-bit floats saturate."""
    if x.dtype is target:
        return x
    aten = x.aten
    if x.dtype is F64 and target in _NARROW_FLOATS:
        x = _rounded_once(x, target)
    if target not in FLOAT8:
        return (x.to(F32) if x.dtype in FLOAT8 else x).to(target)
    x = precise(x) if x.dtype.is_float else x.to(F32)
    largest, tie = _NARROW_FLOATS[target]
    if saturate:
        x = aten.clamp(x, -largest, largest)
    elif target is dtypes.F8E4M3FN:  # The one type at whose limits PyTorch saturates.
        x = aten.choose(x > tie, math.nan, aten.choose(x < -tie, -math.nan, x))
    return x.to(target)


@lowers(ops.Cast, compute=Compute.STORED)
def cast(aten: Aten, op: ops.Cast, x: Tensor) -> Tensor:
    return converted(x, result_dtype(op), saturate=bool(op.saturate))


@lowers(ops.CastLike, compute=Compute.STORED)
def cast_like(aten: Aten, op: ops.CastLike, x: Tensor, like: Tensor) -> Tensor:
    return converted(x, result_dtype(op), saturate=bool(op.saturate))


@lowers(ops.BitCast, compute=Compute.STORED)
def bit_cast(aten: Aten, op: ops.BitCast, x: Tensor) -> Tensor:
    target = result_dtype(op)
    if target.itemsize != x.dtype.itemsize:
        raise Invalid(f"cannot read the bits of {x.dtype} as {target}, which has another width")
    if target is x.dtype or (target.is_integer and x.dtype.is_integer):
        return x.to(target)
    return aten.view(x, target)
