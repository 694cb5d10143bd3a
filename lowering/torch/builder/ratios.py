"""Sizes that a model works out in floats, as exporters write ceil(length / stride).

The floats are still computed, since they round above 2**24. What they would be without rounding
only serves to leave out broadcasts, which no size so large needs.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ....dialects.dtypes import F32, F64
from ...size_algebra import Meaning
from ...sizes import MAX_SIZE, Size, Symbol, ceil_div, high, low, meaning_of
from .values import Tensor

_MAX_DENOMINATOR = 256
_UNCHANGED = ("to.dtype", "unsqueeze", "squeeze.dim", "reshape")


def ratio_of(key: str, operands: Sequence[Any], result: Tensor) -> tuple[Size, int] | None:
    """The numerator and denominator of a single float that follows from sizes and numbers."""
    x = operands[0]
    if type(x) is not Tensor or result.dtype not in (F32, F64):
        return None
    if key == "to.dtype" and x.items is not None and x.items.size == 1:
        return x.ints()[0], 1
    if x.ratio is None:
        return None
    top, bottom = x.ratio
    if key in _UNCHANGED:
        return x.ratio
    if key in ("ceil", "floor"):
        return ceil_div(top, bottom) if key == "ceil" else top // bottom, 1
    if key.endswith(".Scalar") and operands[2:] in ((), (1,)) and _is_short(operands[1]):
        return _with_number(key.partition(".")[0], top, bottom, operands[1])
    return None


def _is_short(number: object) -> bool:
    """Whether it has so few digits that arithmetic with a modest size is exact."""
    if not isinstance(number, int | float) or not 0 < abs(number) <= 2**16:
        return False
    return number.as_integer_ratio()[1] <= _MAX_DENOMINATOR


def _with_number(name: str, top: Size, bottom: int, number: float) -> tuple[Size, int] | None:
    above, below = number.as_integer_ratio()
    if name in ("add", "sub"):
        return top * below + (above if name == "add" else -above) * bottom, bottom * below
    if bottom.bit_count() > 1 or above < 0:  # Scaling a rounded number may miss a whole one.
        return None
    if name == "mul":
        return top * above, bottom * below
    return (top * below, bottom * above) if name == "div" else None


def as_item(whole: Tensor, ratio: tuple[Size, int]) -> Symbol | None:
    """The element of `whole`, which is a float of that ratio cast to an integer."""
    top, bottom = ratio
    if (bottom > 1 and low(top) < 0) or max(-low(top), high(top)) > MAX_SIZE * _MAX_DENOMINATOR:
        return None
    least, most = min(2 * low(top), 0) - 1, max(2 * high(top), 0) + 1
    meaning = Meaning(Meaning.unknown(least, most).exact, meaning_of(top // bottom).assumed)
    return Symbol("item", whole, low=least, high=most, meaning=meaning)
