"""Decompositions of the ops on elements, by the formulas that aten's have."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from .....dialects.constants import Elements
from .....dialects.dtypes import F8E4M3FN, F32, DType
from .....lowering.linalg.builder import Element, Linalg, Tensor, where
from .....lowering.linalg.builder.types import scalar_type
from ..angles import periodic, without_whole_turns
from ..formulas import HYPERBOLICS, float_power

_MOST_SQUARINGS = 6
_MATH_NAMES = {"abs": "absf", "round": "roundeven", "pow.Tensor_Tensor": "powf"}


class _AtenOnElements:
    """The methods of `Aten` that the formulas call."""

    where = choose = staticmethod(where)
    isnan, full_like = staticmethod(Element.is_nan), staticmethod(Element.like)

    def __init__(self, b: Linalg) -> None:
        self.b = b

    def __getattr__(self, key: str) -> Callable[..., Element]:
        return partial(self.plain, key)

    def plain(self, key: str, x: Element, *others: Element) -> Element:
        return x.plain(f"math.{_MATH_NAMES.get(key, key)}", *others)

    def isinf(self, x: Element) -> Element:
        return abs(x).eq(math.inf)

    def reciprocal(self, x: Element) -> Element:
        return 1 / x

    def sign(self, x: Element) -> Element:
        return x.like(1).plain("math.copysign", x)

    def constant(self, column: list[list[float]], dtype: DType) -> Tensor:
        return self.b.literal(Elements.from_array(np.array(column, dtype.numpy).ravel()))

    def embedding(self, table: Tensor, row: Element) -> Element:
        return table[row]

    def squeeze(self, x: Element, axis: int) -> Element:
        return x


def _by_formula(formula: Callable[..., Any], *operands: Any) -> Element:
    return formula(_AtenOnElements(cast(Linalg, operands[-1].b)), *operands)


def _of_any_angle(name: str, x: Element) -> Element | None:
    if x.dtype is not F32:
        return None
    return _by_formula(periodic, name, x, _by_formula(without_whole_turns, x))


def _small_power(x: Element, y: Element) -> Element:
    """For a whole exponent of a few bits."""
    result, left = x.like(1), abs(y)
    for _ in range(_MOST_SQUARINGS):
        half = (left * 0.5).floor()
        result, left, x = where(left.ne(half + half), result * x, result), half, x * x
    return where(y < 0, 1 / result, result)


def _power(x: Element, y: Element) -> Element:
    """`math.powf` may miss a whole power by a last digit."""
    is_small = y.floor().eq(y) & (abs(y) < 2**_MOST_SQUARINGS)
    return where(is_small, _small_power(x, y), _by_formula(float_power, x, y))


def _widened(x: Element, dtype: DType) -> Element | None:
    """The NaN that has a sign would be -480."""
    if x.dtype is not F8E4M3FN:
        return None
    wide = Element(x.b, dtype, x.b.value("arith.extf", [x.ssa], scalar_type(dtype)))
    return where(wide < -448, math.nan, wide)


DECOMPOSITIONS: dict[str, Callable[..., Element | None]] = {
    **{f"math.{name}": partial(_by_formula, formula) for name, formula in HYPERBOLICS.items()},
    **{f"math.{name}": partial(_of_any_angle, name) for name in ("sin", "cos", "tan")},
    "math.powf": _power,
    "arith.extf": _widened,
}
