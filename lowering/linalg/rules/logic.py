"""Comparisons, truth values, bits and choices."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial

from ....dialects.dtypes import BOOL
from ...type_rules.registry import promoted
from ..builder import Element, Linalg, Number, Tensor, where
from .registry import elementwise, lowers

elementwise("eq.Tensor eq.Scalar")(Element.eq)
elementwise("ne.Tensor ne.Scalar")(Element.ne)
elementwise("isnan")(Element.is_nan)
elementwise("bitwise_not")(Element.__invert__)
for _name in ("lt", "le", "gt", "ge"):
    elementwise(f"{_name}.Tensor {_name}.Scalar")(getattr(operator, _name))


def _on_truths(function: Callable[[Element, Element], Element], x: Element, y: Element) -> Element:
    return function(x.to(BOOL), y.to(BOOL))


for _name in ("and", "or", "xor"):
    _function = getattr(Element, f"__{_name}__")
    elementwise(f"bitwise_{_name}.Tensor")(_function)
    elementwise(f"logical_{_name}")(partial(_on_truths, _function))


@elementwise("logical_not")
def logical_not(x: Element) -> Element:
    return ~x.to(BOOL)


@elementwise("isinf")
def is_infinite(x: Element) -> Element:
    return abs(x).eq(math.inf) if x.dtype.is_float else x.like(0)


def _is_too_far(count: Element) -> Element:
    """MLIR leaves such a shift undefined, where PyTorch shifts every bit out."""
    if count.known is not None:
        return Element.of(count.b, not 0 <= count.known < count.dtype.bits, BOOL)
    return (count < 0) | (count >= count.dtype.bits)


@elementwise("bitwise_left_shift.Tensor")
def shift_left(x: Element, count: Element) -> Element:
    return where(_is_too_far(count), 0, x << count)


@elementwise("bitwise_right_shift.Tensor")
def shift_right(x: Element, count: Element) -> Element:
    emptied = x >> x.dtype.bits - 1 if x.dtype.kind == "int" else 0
    return where(_is_too_far(count), emptied, x >> count)


@lowers("where.self")
def choose(b: Linalg, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    dtype = promoted(x, y)
    return b.map(lambda c, u, v: where(c.to(BOOL), u.to(dtype), v.to(dtype)), condition, x, y)


@lowers("masked_fill.Scalar")
def masked_fill(b: Linalg, x: Tensor, mask: Tensor, value: Number) -> Tensor:
    return b.map(lambda v, masked: where(masked, value, v), x, mask)
