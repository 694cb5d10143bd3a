"""Recognizing the small integers behind dequantized values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from ...dialects.dtypes import I8, I16, I32
from .program.expressions import Expr, constant, load, remembered
from .program.values import is_literal, literal

_WIDENING = {
    "arith.sitofp": "extsi",
    "arith.extsi": "extsi",
    "arith.uitofp": "extui",
    "arith.extui": "extui",
}
_LARGEST_CODE = 1 << 10


class Quantized(NamedTuple):
    """`code * scale`, where the code is an `i16` from which the zero point has been taken."""

    code: Expr
    scale: Expr | None


class Stored(NamedTuple):
    """A code as `widening(element) - zero`."""

    element: Expr
    widening: str
    zero: Expr


def as_halfword(code: Expr) -> Stored:
    return Stored(code, "extsi", constant(0, I32))


def as_byte(code: Expr, widening: str) -> Stored | None:
    """If the whole tensor has one zero point. Flipping the top bit changes a byte's kind."""
    raw, zero = code.args if code.op == "arith.subi" else (code, constant(0, I16))
    is_byte = raw.op in _WIDENING and raw.args[0].dtype is I8
    if not is_byte or any(x.op == "loop" for x in zero.free):
        return None
    if _WIDENING[raw.op] == widening:
        return Stored(raw.args[0], widening, zero.cast("extsi", I32))
    shift = 128 if widening == "extui" else -128
    moved = (
        zero.cast("extsi", I32) + shift if zero.known is None else constant(zero.known + shift, I32)
    )
    return Stored(raw.args[0] ^ -128, widening, moved)


def quantized(x: Expr, reduced: Sequence[Expr] = ()) -> Quantized | None:
    """The scale is a known number, or else the same for all the `reduced` loops."""
    for value, scale in permutations(x.args) if x.op == "arith.mulf" else ():
        is_known = math.isfinite(scale.known or math.nan)
        if (is_known or (reduced and scale.free.isdisjoint(reduced))) and (code := _code(value)):
            return Quantized(code, scale)
    code = _code(x)
    return code and Quantized(code, None)


def _code(x: Expr) -> Expr | None:
    """The same number as an `i16`, if it is a small whole one."""
    if x.known is not None:
        return constant(x.known, I16) if abs(x.known) < _LARGEST_CODE and x.known % 1 == 0 else None
    if x.op in _WIDENING:
        source = x.args[0]
        if source.dtype.bits == 8:
            return source.cast(_WIDENING[x.op], I16)
        is_signed = _WIDENING[x.op] == "extsi"
        return (source if source.dtype is I16 else _code(source)) if is_signed else None
    if x.op == "load" and is_literal(x.args[0]) and (found := _narrowed(x.args[0])):
        return load(found[0], x.args[1:]).cast(found[1], I16)
    if x.op in ("arith.subf", "arith.subi") and x.dtype.bits >= 32:
        first, second = map(_code, x.args)
        if first and second and largest(first - second) < _LARGEST_CODE:
            return first - second
    return None


@remembered
def _narrowed(source: Expr) -> tuple[Expr, str] | None:
    """A constant that was widened while it was folded, as zero points are. Also the way back."""
    array = source.attr.array
    for kind, widening in ((np.int8, "extsi"), (np.uint8, "extui")):
        with np.errstate(invalid="ignore"):
            if np.array_equal(stored := array.astype(kind), array):
                return literal(stored.view(np.int8), I8), widening
    return None


def largest(code: Expr) -> float:
    return max(-code.low, code.high)
