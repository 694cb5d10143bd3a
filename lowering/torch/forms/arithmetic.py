"""Functions whose compiled code loses NaN, infinities or digits, and integer powers."""

from __future__ import annotations

import math
from typing import Any

from ...sizes import Size
from ...type_rules.registry import promoted
from ..builder import Aten, Tensor
from ..builder.control import repeat
from .registry import form, shared_form

_SQUARE_SWAMPS_ONE = 2**27
_EXPONENTIAL_SWAMPS_ONE = 20


def _may_be_nan(x: Tensor) -> bool:
    known = x.constant
    return x.dtype.is_float and (known is None or bool((known != known).any()))


@shared_form("clamp clamp.Tensor maximum minimum hardsigmoid")
def keeping_nan(key: str, aten: Aten, x: Tensor, *rest: Any) -> Tensor | None:
    """These compile to a comparison that passes over a NaN in the first operand."""
    if not _may_be_nan(x):
        return None
    y = aten.plain(key, x, *rest)
    return aten.where(aten.isnan(x), x.to(y.dtype), y)


def _log_of_twice(x: Tensor) -> Tensor:
    return x.aten.log(x) + math.log(2)


@form("asinh")
def asinh(aten: Aten, x: Tensor) -> Tensor:
    """log(x + sqrt(x * x + 1)) cancels for negative x, and overflows for large ones."""
    size = aten.abs(x)
    square = size * size
    moderate = aten.log1p(size + square / (aten.sqrt(square + 1) + 1))
    y = aten.where(size > _SQUARE_SWAMPS_ONE, _log_of_twice(size), moderate)
    return aten.where(x.eq(0), x, y * aten.sign(x))


@form("acosh")
def acosh(aten: Aten, x: Tensor) -> Tensor:
    moderate = aten.choose(x < 1, math.nan, aten.plain("acosh", x))
    return aten.where(x > _SQUARE_SWAMPS_ONE, _log_of_twice(x), moderate)


def _half_exponential(size: Tensor) -> Tensor:
    """exp(size) overflows a little before half of it does."""
    root = size.aten.exp(size * 0.5)
    return root * 0.5 * root


@form("sinh")
def sinh(aten: Aten, x: Tensor) -> Tensor:
    """(exp(x) - exp(-x)) / 2 cancels near 0."""
    is_moderate = aten.abs(x) < _EXPONENTIAL_SWAMPS_ONE
    near = aten.choose(is_moderate, x, 0)
    moderate = (aten.expm1(near) - aten.expm1(-near)) * 0.5
    return aten.where(is_moderate, moderate, _half_exponential(aten.abs(x)) * aten.sign(x))


@form("cosh")
def cosh(aten: Aten, x: Tensor) -> Tensor:
    half = _half_exponential(aten.abs(x))
    return half + aten.reciprocal(half) * 0.25


@form("atanh")
def atanh(aten: Aten, x: Tensor) -> Tensor:
    """log((1 + x) / (1 - x)) / 2 is 0 near 0."""
    return (aten.log1p(x) - aten.log1p(-x)) * 0.5


@form("fmod.Tensor")
def fmod(aten: Aten, a: Tensor, b: Tensor) -> Tensor | None:
    """It compiles to a - trunc(a / b) * b, which rounds. `remainder` is exact."""
    if not a.dtype.is_float:
        return None
    rest = aten.abs(a) % aten.abs(b)
    return aten.where(a < 0, -rest, aten.where(a > 0, rest, a - rest))


@shared_form("div.Tensor_mode div.Scalar_mode")
def floor_divide(key: str, aten: Aten, a: Tensor, b: Any, mode: str | None) -> Tensor | None:
    """Integers would be divided as floats, unless the quotient is truncated."""
    if mode != "floor" or not promoted(a, b).is_integer:
        return None
    quotient = aten.call(key, a, b, "trunc")
    return quotient - (a - quotient * b).ne(a % b).to(quotient.dtype)


@shared_form("div.Tensor_mode remainder.Tensor fmod.Tensor")
def divide_safely(key: str, aten: Aten, a: Tensor, b: Tensor, *mode: Any) -> Tensor | None:
    """IREE fills the unused lanes of a vector with zeros, and then traps on dividing by them."""
    if promoted(a, b).kind != "int" or mode == (None,) or b.numel == 1:
        return None
    return aten.plain(key, a, aten.choose(b.eq(0), 1, b), *mode)


@form("neg")
def neg(aten: Aten, x: Tensor) -> Tensor | None:
    """An integer would be negated as a float."""
    return x * -1 if x.dtype.kind == "int" else None


@form("pow.Tensor_Scalar")
def power_by_number(aten: Aten, x: Tensor, exponent: Any) -> Tensor | None:
    if x.dtype.is_float and isinstance(exponent, float) and exponent % 1 and abs(exponent) != 0.5:
        return aten.plain("pow.Tensor_Scalar", aten.choose(x.eq(-math.inf), math.inf, x), exponent)
    if not (x.dtype.is_integer and isinstance(exponent, int) and exponent >= 0):
        return None
    if exponent < 2:
        return x if exponent else aten.full_like(x, 1)
    half = aten.pow_tensor_scalar(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


@form("pow.Tensor_Tensor")
def power(aten: Aten, base: Tensor, exponent: Tensor) -> Tensor | None:
    if base.dtype is not exponent.dtype or None in (base.sizes, exponent.sizes):
        return None
    return (_float_power if base.dtype.is_float else _integer_power)(aten, base, exponent)


def _float_power(aten: Aten, base: Tensor, exponent: Tensor) -> Tensor:
    """It compiles to exp(exponent * log(base)), with few of the special cases.

    What is right already is left as it is, so that PyTorch finds its gradient.
    """
    size = aten.abs(base)
    y = aten.plain("pow.Tensor_Tensor", size, exponent)
    is_one = exponent.eq(0) | base.eq(1) | (base.eq(-1) & aten.isinf(exponent))
    y = aten.choose(is_one & aten.isnan(y), 1, y)
    is_whole = aten.floor(size).eq(size) & aten.floor(exponent).eq(exponent) & (exponent > 0)
    y = aten.where(is_whole & aten.round(y).ne(y), aten.round(y), y)
    is_negative = (base < 0) | (aten.reciprocal(base) < 0)  # Also -0.
    y = aten.where(is_negative & (exponent % 2).eq(1), -y, y)
    is_complex = (base < 0) & (size < math.inf) & aten.floor(exponent).ne(exponent)
    return aten.choose(is_complex, math.nan, y)


def _integer_power(aten: Aten, base: Tensor, exponent: Tensor) -> Tensor:
    """By squaring, one bit of the exponent at a time."""
    one = aten.scalar(1, base.dtype)

    def next_bit(_: Size, carried: list[Tensor]) -> list[Tensor]:
        y, square, bits = carried
        y = aten.with_shape(y, start.shape)
        square, bits = aten.with_shape(square, base.shape), aten.with_shape(bits, exponent.shape)
        y = aten.where(aten.bitwise_and(bits, one).eq(1), y * square, y)
        return [y, square * square, aten.bitwise_right_shift(bits, one)]

    start = ((exponent >= 0) | aten.abs(base).eq(1)).to(base.dtype)  # A fraction is cut to 0.
    return repeat(aten, base.dtype.bits, [start, base, exponent], next_bit)[0]
