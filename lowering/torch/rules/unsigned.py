"""Arithmetic on uint64, given as the int64 with the same bits."""

from __future__ import annotations

from ....dialects.dtypes import I64
from ...sizes import INT64_MAX
from ..builder import Tensor, aten_of
from .widening import flip_sign_bit


def _halved(x: Tensor) -> Tensor:
    aten = aten_of(x)
    shifted = aten.bitwise_right_shift(x, aten.constant(1, I64))
    return aten.bitwise_and(shifted, aten.constant(INT64_MAX, I64))


def shifted_right(x: Tensor, count: Tensor) -> Tensor:
    """The first step clears the sign bit, so that the others bring in zeros."""
    return aten_of(x).where(count.eq(0), x, aten_of(x).bitwise_right_shift(_halved(x), count - 1))


def quotient(a: Tensor, b: Tensor) -> Tensor:
    """Half of `a` fits in int64, and twice its quotient is at most one too small."""
    estimate = aten_of(a).choose(b < 0, 0, _halved(a) // b)
    rest = a - estimate * 2 * b
    return estimate * 2 + (flip_sign_bit(rest) >= flip_sign_bit(b)).to(I64)
