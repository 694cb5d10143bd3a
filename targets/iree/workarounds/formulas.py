"""Functions that IREE expands to formulas which cancel, overflow or lose special cases.

These are written for aten tensors. `linalg/elements.py` runs them on single elements too.
"""

from __future__ import annotations

import math

from ....lowering.torch.builder import Aten, Tensor

_SQUARE_SWAMPS_ONE = 2**27
_EXPONENTIAL_SWAMPS_ONE = 20


def _log_of_twice(aten: Aten, x: Tensor) -> Tensor:
    return aten.log(x) + math.log(2)


def asinh(aten: Aten, x: Tensor) -> Tensor:
    """log(x + sqrt(x * x + 1)) cancels for negative x, and overflows for large ones."""
    size = aten.abs(x)
    square = size * size
    moderate = aten.log1p(size + square / (aten.sqrt(square + 1) + 1))
    y = aten.where(size > _SQUARE_SWAMPS_ONE, _log_of_twice(aten, size), moderate)
    return aten.where(x.eq(0), x, y * aten.sign(x))


def acosh(aten: Aten, x: Tensor) -> Tensor:
    """x * x - 1 cancels near 1."""
    over = x - 1
    moderate = aten.log1p(over + aten.sqrt(over) * aten.sqrt(x + 1))
    return aten.where(x > _SQUARE_SWAMPS_ONE, _log_of_twice(aten, x), moderate)


def _half_exponential(aten: Aten, size: Tensor) -> Tensor:
    """exp(size) overflows a little before half of it does."""
    root = aten.exp(size * 0.5)
    return root * 0.5 * root


def sinh(aten: Aten, x: Tensor) -> Tensor:
    """(exp(x) - exp(-x)) / 2 cancels near 0."""
    is_moderate = aten.abs(x) < _EXPONENTIAL_SWAMPS_ONE
    near = aten.choose(is_moderate, x, 0)
    moderate = (aten.expm1(near) - aten.expm1(-near)) * 0.5
    return aten.where(is_moderate, moderate, _half_exponential(aten, aten.abs(x)) * aten.sign(x))


def cosh(aten: Aten, x: Tensor) -> Tensor:
    half = _half_exponential(aten, aten.abs(x))
    return half + aten.reciprocal(half) * 0.25


def atanh(aten: Aten, x: Tensor) -> Tensor:
    """log((1 + x) / (1 - x)) / 2 is 0 near 0."""
    return (aten.log1p(x) - aten.log1p(-x)) * 0.5


HYPERBOLICS = {f.__name__: f for f in (sinh, cosh, asinh, acosh, atanh)}


def float_power(aten: Aten, base: Tensor, exponent: Tensor) -> Tensor:
    """It compiles to exp(exponent * log(base)), with few of the special cases.

    What is right already is left as it is, so that PyTorch finds its gradient.
    """
    size = aten.abs(base)
    y = aten.plain("pow.Tensor_Tensor", size, exponent)
    is_one = exponent.eq(0) | base.eq(1) | (base.eq(-1) & aten.isinf(exponent))
    y = aten.choose(is_one & aten.isnan(y), 1, y)
    is_count, half = aten.floor(exponent).eq(exponent), exponent * 0.5
    is_whole = aten.floor(size).eq(size) & is_count & (exponent > 0)
    y = aten.where(is_whole & aten.round(y).ne(y), aten.round(y), y)
    is_negative = (base < 0) | (aten.reciprocal(base) < 0)  # Also -0.
    y = aten.where(is_negative & is_count & aten.floor(half).ne(half), -y, y)
    is_complex = (base < 0) & (size < math.inf) & ~is_count
    return aten.choose(is_complex, math.nan, y)
