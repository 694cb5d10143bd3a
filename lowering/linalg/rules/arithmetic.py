"""Arithmetic on elements."""

from __future__ import annotations

import math
import operator
from functools import partial

from ....dialects.diagnostics import Invalid
from ..builder import Element, where
from ..builder.loops import fold
from .registry import elementwise

_MOST_SQUARINGS = 6
"""Whole powers below 64 are products. `math.powf` may miss a whole result by a last digit."""

elementwise("mul.Tensor mul.Scalar")(operator.mul)
elementwise("fmod.Tensor")(operator.mod)
elementwise("neg")(Element.__neg__)
elementwise("abs")(Element.__abs__)
elementwise("maximum")(Element.max)
elementwise("minimum")(Element.min)


def _of_math(name: str, x: Element) -> Element:
    return x.op(f"math.{name}") if x.dtype.is_float else x


for _name in "exp expm1 log log1p sqrt rsqrt erf asin acos atan tanh".split():  # noqa: SIM905
    elementwise(_name)(partial(_of_math, _name))
for _name in ("ceil", "floor", "trunc", "log2", "log10"):
    elementwise(_name)(partial(_of_math, _name))
elementwise("round")(partial(_of_math, "roundeven"))


@elementwise("add.Tensor add.Scalar")
def add(x: Element, y: Element, alpha: Element) -> Element:
    return x + y * alpha


@elementwise("sub.Tensor sub.Scalar")
def sub(x: Element, y: Element, alpha: Element) -> Element:
    return x - y * alpha


@elementwise("rsub.Scalar")
def rsub(x: Element, y: Element, alpha: Element) -> Element:
    return y - x * alpha


@elementwise("reciprocal")
def reciprocal(x: Element) -> Element:
    return 1 / x


@elementwise("sign")
def sign(x: Element) -> Element:
    return (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


@elementwise("clamp clamp.Tensor")
def clamp(x: Element, least: Element | None, most: Element | None) -> Element:
    x = x if least is None else x.max(least)
    return x if most is None else x.min(most)


def _has_wrong_sign(rest: Element, divisor: Element) -> Element:
    """Whether a truncated quotient, which left `rest`, is above the floored one."""
    return rest.ne(0) & ((rest < 0) ^ (divisor < 0))


@elementwise("remainder.Tensor remainder.Scalar")
def remainder(x: Element, y: Element) -> Element:
    rest = x % y
    return rest if x.dtype.kind == "uint" else where(_has_wrong_sign(rest, y), rest + y, rest)


def floor_divide(x: Element, y: Element) -> Element:
    if x.dtype.kind == "uint":
        return x // y
    rest = x % y
    excess = _has_wrong_sign(rest, y).to(x.dtype)
    if not x.dtype.is_float:
        return x // y - excess
    return where(y.eq(0), x / y, ((x - rest) / y - excess).op("math.roundeven"))


@elementwise("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode")
def div(x: Element, y: Element, rounding_mode: str | None = None) -> Element:
    if rounding_mode not in (None, "floor", "trunc"):
        raise Invalid(f"has the unknown rounding mode {rounding_mode!r}")
    if rounding_mode == "floor":
        return floor_divide(x, y)
    return _of_math("trunc", x / y) if rounding_mode else x / y


def _whole_power(x: Element, exponent: int) -> Element:
    if exponent < 2:
        return x if exponent else x.like(1)
    half = _whole_power(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


def _integer_power(x: Element, y: Element) -> Element:
    def square(bit: Element, values: list[Element]) -> list[Element]:
        result, base = values
        return [where(((y >> bit) & 1).ne(0), result * base, result), base * base]

    result = fold(x.b, 0, x.dtype.bits, [x.like(1), x], square)[0]
    return result if x.dtype.kind == "uint" else where((y >= 0) | abs(x).eq(1), result, 0)


def _small_power(x: Element, y: Element) -> Element:
    """For a whole exponent of a few bits."""
    result, left = x.like(1), abs(y)
    for _ in range(_MOST_SQUARINGS):
        half = (left * 0.5).floor()
        result, left, x = where(left.ne(half + half), result * x, result), half, x * x
    return where(y < 0, 1 / result, result)


def _real_power(x: Element, y: Element) -> Element:
    """Compilers may expand `math.powf` to `exp(y * log(x))`, which knows no signs or limits."""
    size = where(abs(x).eq(1), 1, abs(x).op("math.powf", y))
    if y.known is not None and math.isfinite(y.known) and y.known % 1:
        return where((x < 0) & (x > -math.inf), math.nan, size)
    is_whole = y.floor().eq(y)
    is_odd = is_whole & (y * 0.5).floor().ne(y * 0.5)
    result = where(is_odd, size.op("math.copysign", x), size)
    result = where((x < 0) & (x > -math.inf) & ~is_whole, math.nan, result)
    return where(is_whole & (abs(y) < 2**_MOST_SQUARINGS), _small_power(x, y), result)


@elementwise("pow.Tensor_Tensor pow.Scalar")
def power(x: Element, y: Element) -> Element:
    known = y.known
    if known is not None and 0 <= known < 2**_MOST_SQUARINGS and known % 1 == 0:
        return _whole_power(x, int(known))
    return _real_power(x, y) if x.dtype.is_float else _integer_power(x, y)


@elementwise("pow.Tensor_Scalar")
def power_of_number(x: Element, y: Element) -> Element:
    if x.dtype.is_float and y.known in (0.5, -0.5):
        return x.sqrt() if y.known > 0 else 1 / x.sqrt()
    if x.dtype.is_float and y.known in (-1, -2):
        return 1 / _whole_power(x, int(-y.known))
    return power(x, y)


# MLIR expands its own ops for the functions below to formulas that cancel or overflow.


def _signed_as(size: Element, x: Element) -> Element:
    return size.op("math.copysign", x)


def _half_exponential(x: Element) -> Element:
    root = (abs(x) * 0.5).exp()
    return root * 0.5 * root


@elementwise("sinh")
def sinh(x: Element) -> Element:
    grown = abs(x).expm1()
    return _signed_as(
        where(abs(x) < 20, (grown + grown / (grown + 1)) * 0.5, _half_exponential(x)), x
    )


@elementwise("cosh")
def cosh(x: Element) -> Element:
    half = _half_exponential(x)
    return half + 0.25 / half


@elementwise("asinh")
def asinh(x: Element) -> Element:
    size = abs(x)
    near = (size + size * size / (1 + (1 + size * size).sqrt())).log1p()
    return _signed_as(where(size < 2**28, near, size.log() + math.log(2)), x)


@elementwise("acosh")
def acosh(x: Element) -> Element:
    over = x - 1
    near = (over + over.sqrt() * (x + 1).sqrt()).log1p()
    return where(x < 2**28, near, x.log() + math.log(2))


@elementwise("atanh")
def atanh(x: Element) -> Element:
    return _signed_as((2 * abs(x) / (1 - abs(x))).log1p() * 0.5, x)
