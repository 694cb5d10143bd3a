"""Conversions between element types."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

from ....dialects import dtypes
from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import F32, F64, I64, U8, DType
from ....dialects.onnx import ops
from ..builder import Aten, Tensor, aten_of
from .elements import operand_dtype, precise, result_dtype
from .registry import lowers
from .storage import decoded, looked_up, values_by_code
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


def _limited(x: Tensor, largest: float) -> Tensor:
    """A clamp that leaves a NaN as it is, sign and all."""
    return aten_of(x).choose(x > largest, largest, aten_of(x).choose(x < -largest, -largest, x))


def _rounded_once(x: Tensor, target: DType) -> Tensor:
    """The float64 `x` rounded to a narrow float, still as float64. Overflow is left as it is.

    PyTorch goes by way of float32, which can make a tie of a value that is just beside one.
    The right neighbour then lies about as far from `x` on the other side.
    """
    aten, (largest, tie) = aten_of(x), _NARROW_FLOATS[target]
    first = _limited(x, largest).to(target).to(F64)
    second = (x + (x - first)).to(target).to(F64)
    nearest = aten.where(aten.abs(second - x) < aten.abs(first - x), second, first)
    return aten.where(aten.abs(x) < tie, nearest, x)


def _to_tiny_integer(x: Tensor, target: DType) -> Tensor:
    """An integer wraps round. A float that is out of range gives 0, as in ONNX's tests."""
    aten = aten_of(x)
    if x.dtype.is_float:
        x = precise(x)
        return (
            aten.choose((x > target.min - 1) & (x < target.max + 1), x, 0)
            .to(I64)
            .to(target.storage)
        )
    low_bits = aten.bitwise_and(x.to(I64), aten.constant(2**target.bits - 1, I64))
    return decoded(low_bits.to(U8), target)


def _to_tiny_float(x: Tensor, target: DType) -> Tensor:
    """Floats of 4 and 6 bits always saturate, and have no NaN."""
    aten, values = aten_of(x), values_by_code(target)[: 2 ** (target.bits - 1)]
    x = aten.choose(aten.isnan(x), 0, _limited(x, values[-1]))
    gap_above = {low: high - low for low, high in pairwise(values)}
    step = aten.scalar(values[1], x.dtype)
    for previous, value in pairwise(gap_above):
        if gap_above[value] != gap_above[previous]:
            step = aten.choose(aten.abs(x) >= value, gap_above[value], step)
    return (aten.round(x / step) * step).to(F32)


def _to_power_of_two(x: Tensor, saturate: bool, round_mode: str) -> Tensor:
    """As float8e8m0, which has only an exponent."""
    aten, powers = aten_of(x), values_by_code(dtypes.F8E8M0)[:-1]
    size, least, most = aten.abs(x), powers[0], powers[-1]
    inside = aten.choose(size > most, most, aten.choose(size >= least, size, least))
    exponent = aten.clamp(aten.round(aten.log(inside) / math.log(2)) + 127, 0, 254)
    near = looked_up(aten.constant(powers, x.dtype), exponent)
    y = below = aten.where(near > inside, near / 2, near)
    if round_mode == "up":
        y = aten.where(inside > below, below * 2, below)
    elif round_mode == "nearest":
        y = aten.where(inside >= below * 1.5, below * 2, below)
    elif round_mode != "down":
        raise Invalid(f"has an unknown round_mode, {round_mode!r}")
    is_lost = aten.isnan(x) if saturate else size.ne(inside) | size.eq(0)
    return aten.choose(is_lost, math.nan, y).to(F32)


def _to_float8(x: Tensor, target: DType, saturate: bool) -> Tensor:
    aten, (largest, tie) = aten_of(x), _NARROW_FLOATS[target]
    if saturate:
        x = _limited(x, largest)
    elif target is dtypes.F8E4M3FN:  # The one type at whose limits PyTorch saturates.
        x = aten.choose(x > tie, math.nan, aten.choose(x < -tie, -math.nan, x))
    return aten.decomposed("to_float8", x, target) or x.to(target)


def converted(x: Tensor, target: DType, *, saturate: bool = True, round_mode: str = "up") -> Tensor:
    """`x` as ONNX's Cast gives it, in `target.storage`. Only floats of at most 8 bits saturate."""
    if x.dtype is target:
        return x
    if target.is_integer and target.bits < 8:
        return _to_tiny_integer(x, target)
    if x.dtype is F64 and target in _NARROW_FLOATS:
        x = _rounded_once(x, target)
    if not target.is_float or target.bits > 8:
        return (x.to(F32) if x.dtype in FLOAT8 else x).to(target)
    x = precise(x) if x.dtype.is_float else x.to(F32)
    if target in FLOAT8:
        return _to_float8(x, target, saturate)
    if target is dtypes.F8E8M0:
        return _to_power_of_two(x, saturate, round_mode)
    return _to_tiny_float(x, target)


@lowers(ops.Cast, ops.CastLike, compute=Compute.STORED)
def cast(aten: Aten, op: ops.Cast | ops.CastLike, x: Tensor, *like: Tensor) -> Tensor:
    source, target = operand_dtype(op, 0, x), result_dtype(op)
    if source is target:
        return x
    return converted(x, target, saturate=bool(op.saturate), round_mode=op.round_mode)


def _bits_of(x: Tensor, source: DType) -> Tensor:
    """As uint8, for a type of at most 8 bits."""
    aten = aten_of(x)
    if source.is_integer:
        return x.to(U8) if source.bits == 8 else x.to(U8) % 2**source.bits
    if source.storage is source:
        return aten.view(x, U8)
    is_signed = source is not dtypes.F8E8M0
    ascending = aten.constant(values_by_code(source)[: 2 ** (source.bits - is_signed) - 1], F32)
    codes = aten.sum((~(aten.unsqueeze(aten.abs(x), -1) <= ascending)).to(I64), [-1])
    is_negative = aten.reciprocal(x) < 0  # Also true of -0.
    return (codes + is_negative.to(I64) * 2 ** (source.bits - 1)).to(U8)


@lowers(ops.BitCast, compute=Compute.STORED)
def bit_cast(aten: Aten, op: ops.BitCast, x: Tensor) -> Tensor:
    source, target = operand_dtype(op, 0, x), result_dtype(op)
    if source.stored_bits != target.stored_bits:
        raise Invalid(f"cannot read the bits of {source} as {target}, which has another width")
    if target is source:
        return x
    if target.storage is not target:
        return decoded(_bits_of(x, source), target)
    if source.storage is not source:
        x = _bits_of(x, source)
    if target.is_integer and x.dtype.is_integer:
        return x.to(target)
    if x.sizes == ():  # torch-mlir crashes on the view of a scalar.
        return aten.view(x.reshape([1]), target).reshape([])
    return aten.view(x, target)
