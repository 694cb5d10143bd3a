"""Arithmetic on elements."""

from __future__ import annotations

import math
import operator
from functools import partial
from typing import cast

from ....dialects.diagnostics import Invalid
from ..builder import INDEX, Element, Linalg, where
from ..builder.loops import fold
from .registry import elementwise, replaceable

_MOST_FACTORS = 63
"""A known whole power up to this is a product."""

elementwise("mul.Tensor mul.Scalar")(operator.mul)
elementwise("neg")(Element.__neg__)
elementwise("abs")(Element.__abs__)
elementwise("maximum")(Element.max)
elementwise("minimum")(Element.min)


def _of_math(name: str, x: Element) -> Element:
    return x.op(f"math.{name}") if x.dtype.is_float else x


_FUNCTIONS = """exp expm1 log log1p log2 log10 sqrt rsqrt erf ceil floor trunc
sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"""
for _name in _FUNCTIONS.split():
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


@replaceable
def float_remainder(b: Linalg, x: Element, y: Element) -> Element:
    """Binary long division, in which every step is exact. Stock xDSL lacks `arith.remf`."""
    dividend, divisor = abs(x), abs(y)
    is_defined = (dividend < math.inf) & (divisor > 0)
    gap = dividend.op("math.log2") - divisor.op("math.log2")
    trips = where(is_defined & (dividend >= divisor), gap + 2, 0).to(INDEX)

    def doubled(_: Element, values: list[Element]) -> list[Element]:
        return [where(values[0] * 2 <= dividend, values[0] * 2, values[0])]

    def subtracted(_: Element, values: list[Element]) -> list[Element]:
        rest, multiple = values
        fits = (multiple >= divisor) & (multiple <= rest)
        return [where(fits, rest - multiple, rest), multiple / 2]

    (largest,) = fold(b, 0, trips, [divisor], doubled)
    rest = fold(b, 0, trips, [dividend, largest], subtracted)[0]
    return where(is_defined, rest.op("math.copysign", x), math.nan)


@elementwise("fmod.Tensor")
def fmod(x: Element, y: Element) -> Element:
    return float_remainder(cast(Linalg, x.b), x, y) if x.dtype.is_float else x % y


def _has_wrong_sign(rest: Element, divisor: Element) -> Element:
    """Whether a truncated quotient, which left `rest`, is above the floored one."""
    return rest.ne(0) & ((rest < 0) ^ (divisor < 0))


@elementwise("remainder.Tensor remainder.Scalar")
def remainder(x: Element, y: Element) -> Element:
    rest = fmod(x, y)
    return rest if x.dtype.kind == "uint" else where(_has_wrong_sign(rest, y), rest + y, rest)


def floor_divide(x: Element, y: Element) -> Element:
    if x.dtype.kind == "uint":
        return x // y
    rest = fmod(x, y)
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


@elementwise("pow.Tensor_Tensor pow.Scalar")
def power(x: Element, y: Element) -> Element:
    known = y.known
    if known is not None and 0 <= known <= _MOST_FACTORS and known % 1 == 0:
        return _whole_power(x, int(known))
    return x.op("math.powf", y) if x.dtype.is_float else _integer_power(x, y)


@elementwise("pow.Tensor_Scalar")
def power_of_number(x: Element, y: Element) -> Element:
    if x.dtype.is_float and y.known in (0.5, -0.5):
        return x.sqrt() if y.known > 0 else 1 / x.sqrt()
    if x.dtype.is_float and y.known in (-1, -2):
        return 1 / _whole_power(x, int(-y.known))
    return power(x, y)
