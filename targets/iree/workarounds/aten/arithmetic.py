"""Functions whose compiled code loses NaN, infinities or digits, and integer powers."""

from __future__ import annotations

import math
from typing import Any

from .....lowering.sizes import Size
from .....lowering.torch.builder import Aten, Tensor
from .....lowering.torch.builder.control import repeat
from .....lowering.type_rules.registry import promoted
from ..formulas import HYPERBOLICS, float_power
from .registry import decomposes, decomposes_each


def _may_be_nan(x: Tensor) -> bool:
    known = x.constant
    return x.dtype.is_float and (known is None or bool((known != known).any()))


@decomposes_each("clamp clamp.Tensor maximum minimum hardsigmoid")
def keeping_nan(key: str, aten: Aten, x: Tensor, *rest: Any) -> Tensor | None:
    """These compile to a comparison that passes over a NaN in the first operand."""
    if not _may_be_nan(x):
        return None
    y = aten.plain(key, x, *rest)
    return aten.where(aten.isnan(x), x.to(y.dtype), y)


for _key, _formula in HYPERBOLICS.items():
    decomposes(_key)(_formula)


@decomposes("fmod.Tensor")
def fmod(aten: Aten, a: Tensor, b: Tensor) -> Tensor | None:
    """It compiles to a - trunc(a / b) * b, which rounds. `remainder` is exact."""
    if not a.dtype.is_float:
        return None
    rest = aten.abs(a) % aten.abs(b)
    return aten.where(a < 0, -rest, aten.where(a > 0, rest, a - rest))


@decomposes_each("div.Tensor_mode div.Scalar_mode")
def floor_divide(key: str, aten: Aten, a: Tensor, b: Any, mode: str | None) -> Tensor | None:
    """Integers would be divided as floats, unless the quotient is truncated."""
    if mode != "floor" or not promoted(a, b).is_integer:
        return None
    quotient = aten.call(key, a, b, "trunc")
    return quotient - (a - quotient * b).ne(a % b).to(quotient.dtype)


@decomposes_each("div.Tensor_mode remainder.Tensor fmod.Tensor")
def divide_safely(key: str, aten: Aten, a: Tensor, b: Tensor, *mode: Any) -> Tensor | None:
    """IREE fills the unused lanes of a vector with zeros, and then traps on dividing by them."""
    if promoted(a, b).kind != "int" or mode == (None,) or b.numel == 1:
        return None
    return aten.plain(key, a, aten.choose(b.eq(0), 1, b), *mode)


@decomposes("neg")
def neg(aten: Aten, x: Tensor) -> Tensor | None:
    """An integer would be negated as a float."""
    return x * -1 if x.dtype.kind == "int" else None


@decomposes("pow.Tensor_Scalar")
def power_by_number(aten: Aten, x: Tensor, exponent: Any) -> Tensor | None:
    if x.dtype.is_float and isinstance(exponent, float) and exponent % 1 and abs(exponent) != 0.5:
        return aten.plain("pow.Tensor_Scalar", aten.choose(x.eq(-math.inf), math.inf, x), exponent)
    if not (x.dtype.is_integer and isinstance(exponent, int) and exponent >= 0):
        return None
    if exponent < 2:
        return x if exponent else aten.full_like(x, 1)
    half = aten.pow_tensor_scalar(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


@decomposes("pow.Tensor_Tensor")
def power(aten: Aten, base: Tensor, exponent: Tensor) -> Tensor | None:
    if base.dtype is not exponent.dtype or None in (base.sizes, exponent.sizes):
        return None
    return (float_power if base.dtype.is_float else _integer_power)(aten, base, exponent)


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
