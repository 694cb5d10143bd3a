"""Casts between float32 and the 16-bit and 8-bit floats, as operations on bits."""

from __future__ import annotations

import math
from typing import NamedTuple

from ....dialects import dtypes
from ....dialects.diagnostics import Unsupported
from ....dialects.dtypes import BF16, F32, I8, I16, I32, DType
from ....lowering.loops.program.expressions import Expr


class _Format(NamedTuple):
    mantissa: int
    bias: int
    largest: int
    """The bits of the largest finite value."""
    nan: int
    has_infinity: bool

    @property
    def has_negative_zero(self) -> bool:
        return self.nan != 0x80


_FORMATS = {
    dtypes.F16: _Format(10, 15, 0x7BFF, 0x7E00, True),
    dtypes.F8E5M2: _Format(2, 15, 0x7B, 0x7E, True),
    dtypes.F8E4M3FN: _Format(3, 7, 0x7E, 0x7F, False),
    dtypes.F8E4M3FNUZ: _Format(3, 8, 0x7F, 0x80, False),
    dtypes.F8E5M2FNUZ: _Format(2, 16, 0x7F, 0x80, False),
}


def is_small_float(dtype: DType) -> bool:
    return dtype.is_float and dtype.bits < 32


def _format(dtype: DType) -> _Format:
    if dtype not in _FORMATS:
        raise Unsupported(f"cannot be compiled for {dtype}")
    return _FORMATS[dtype]


def _storage(dtype: DType) -> DType:
    return I16 if dtype.bits == 16 else I8


def widened(x: Expr) -> Expr:
    bits = x.cast("bitcast", _storage(x.dtype)).cast("extui", I32)
    if x.dtype is BF16:
        return (bits << 16).cast("bitcast", F32)
    form, sign = _format(x.dtype), 1 << x.dtype.bits - 1
    size = bits & sign - 1
    value = (size << 23 - form.mantissa).cast("bitcast", F32) * 2.0 ** (127 - form.bias)
    value = size.compare("sgt", form.largest).select(math.nan, value)
    if form.has_infinity:
        value = size.compare("eq", form.largest + 1).select(math.inf, value)
    if not form.has_negative_zero:
        value = bits.compare("eq", form.nan).select(math.nan, value)
    return (value.cast("bitcast", I32) | (bits & sign) << 32 - x.dtype.bits).cast("bitcast", F32)


def _without_bits(bits: Expr, count: int) -> Expr:
    """Rounds to the nearest, and a tie to even."""
    return (bits + (bits >> count & 1) + ((1 << count - 1) - 1)) >> count


def narrowed(x: Expr, dtype: DType) -> Expr:
    """What is too large becomes infinity, or NaN where there is none."""
    bits, is_nan = x.cast("bitcast", I32), x.compare("uno", x)
    if dtype is BF16:
        return (
            is_nan.select(0x7FC0, _without_bits(bits, 16))
            .cast("trunci", I16)
            .cast("bitcast", dtype)
        )
    form, size = _format(dtype), x.apply("math.absf")
    normal = _without_bits(size.cast("bitcast", I32) - (127 - form.bias << 23), 23 - form.mantissa)
    rounder = size.like(2.0 ** (24 - form.bias - form.mantissa))  # Its last bit is the least value.
    subnormal = (size + rounder).cast("bitcast", I32) - rounder.cast("bitcast", I32)
    result = size.compare("olt", 2.0 ** (1 - form.bias)).select(subnormal, normal)
    overflow = form.largest + 1 if form.has_infinity else form.nan
    result = is_nan.select(form.nan, result.compare("ugt", form.largest).select(overflow, result))
    signed = result | bits >> 31 << dtype.bits - 1
    if not form.has_negative_zero:
        signed = result.compare("eq", 0).select(0, signed)
    return signed.cast("trunci", _storage(dtype)).cast("bitcast", dtype)
