"""Elementwise ops on several operands, which are broadcast and promoted."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...dialects import dtypes
from ..special import power
from ..values import Array
from .operands import Operand, Scalar, cast, computed, fitted, floating, promoted, reserve_broadcast
from .registry import (
    BOOL,
    COMMON,
    INTEGER,
    NOT_FLOAT8,
    NUMBER,
    ORDERED,
    REAL,
    WIDE_UNSIGNED,
    Types,
    kernel,
    require,
)

Function = Callable[[Array, Array], Any]


def _binary(function: Function, types: Types | None, a: Operand, b: Operand) -> Array:
    dtype = promoted(a, b) if types is None else require(promoted(a, b), types)
    reserve_broadcast(dtype, a, b)
    return cast(function(computed(a, dtype), computed(b, dtype)), dtype)


def _compare(function: Function, types: Types | None, a: Operand, b: Operand) -> Array:
    dtype = promoted(a, b) if types is None else require(promoted(a, b), types)
    reserve_broadcast(dtypes.BOOL, a, b)
    return np.asarray(function(cast(a, dtype), cast(b, dtype)))


def _scaled(function: Function, alpha: Scalar) -> Function:
    def scale(a: Array, b: Array) -> Array:
        if isinstance(alpha, float) and a.dtype.kind in "biu":
            raise ValueError("needs an integer alpha for integer tensors")
        return function(a, b if alpha == 1 else b * cast(alpha, promoted(b)))

    return scale


@kernel("add.Tensor add.Scalar")
def add(a: Array, b: Operand, alpha: Scalar) -> Array:
    return _binary(_scaled(np.add, alpha), COMMON, a, b)


@kernel("sub.Tensor sub.Scalar")
def sub(a: Operand, b: Operand, alpha: Scalar) -> Array:
    if dtypes.BOOL in (promoted(a), promoted(b)):
        raise ValueError("PyTorch does not subtract booleans")
    return _binary(_scaled(np.subtract, alpha), NUMBER, a, b)


@kernel("rsub.Scalar")
def rsub(a: Array, b: Scalar, alpha: Scalar) -> Array:
    return sub(b, a, alpha)


def _of_divisor(function: Function) -> Function:
    def divide(a: Array, b: Array) -> Array:
        if b.dtype.kind in "iu" and a.size and not b.all():
            raise ValueError("divides an integer by zero")
        return function(a, b)

    return divide


def _truncated_quotient(a: Array, b: Array) -> Array:
    return np.trunc(a / b) if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


@kernel("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode")
def div(a: Array, b: Operand, rounding_mode: str | None = None) -> Array:
    if rounding_mode is None:
        dtype = require(floating(promoted(a, b)), NOT_FLOAT8)
        reserve_broadcast(dtype, a, b)
        return cast(computed(a, dtype) / computed(b, dtype), dtype)
    if rounding_mode not in ("floor", "trunc"):
        raise ValueError(f"has the unknown rounding mode {rounding_mode!r}")
    function = np.floor_divide if rounding_mode == "floor" else _truncated_quotient
    return _binary(_of_divisor(function), REAL, a, b)


def _power(base: Array, exponent: Array) -> Array:
    if base.dtype.kind != "i":
        return power(base, exponent) if base.dtype.kind == "f" else np.power(base, exponent)
    inverse = np.where(np.abs(base) == 1, base ** (exponent & 1), 0)
    return np.where(exponent < 0, inverse, base ** np.maximum(exponent, 0))


@kernel("pow.Tensor_Scalar")
def power_of_number(base: Array, exponent: Scalar) -> Array:
    dtype = promoted(base, exponent)
    if exponent in (0, 1):
        return cast(base, dtype) if exponent else np.ones(base.shape, dtype.numpy)
    if dtype.is_integer and exponent < 0:
        raise ValueError("raises an integer to a negative power")
    x = computed(base, require(dtype, NUMBER))
    fitted(exponent, dtype)
    if exponent in (2, 3):
        return cast(x * x if exponent == 2 else x * x * x, dtype)
    if abs(exponent) == 0.5:
        return cast(np.sqrt(x) if exponent > 0 else 1 / np.sqrt(x), dtype)
    return cast(x**exponent, dtype)


@kernel("clamp clamp.Tensor")
def clamp(x: Array, low: Operand | None, high: Operand | None) -> Array:
    bounds = [bound for bound in (low, high) if bound is not None]
    if not bounds:
        raise ValueError("needs a lower or an upper bound")
    dtype = require(promoted(x, *bounds), ORDERED if len(bounds) == 1 else REAL)
    reserve_broadcast(dtype, x, *bounds)
    bounds = [cast(b, dtype) if isinstance(b, np.ndarray) else fitted(b, dtype) for b in bounds]
    function: Any = np.minimum if low is None else np.maximum if high is None else np.clip
    return cast(function(computed(x, dtype), *[computed(b, dtype) for b in bounds]), dtype)


@kernel("where.self", BOOL | {dtypes.U8})
def where(condition: Array, a: Array, b: Array) -> Array:
    dtype = promoted(a, b)
    reserve_broadcast(dtype, condition, a, b)
    return np.where(condition, cast(a, dtype), cast(b, dtype))


@kernel("masked_fill.Scalar", COMMON)
def masked_fill(x: Array, mask: Array, value: Scalar) -> Array:
    require(promoted(mask), BOOL)
    return where(mask, fitted(value, promoted(x)), x)


_BITS = BOOL | INTEGER | WIDE_UNSIGNED
_BINARY: dict[str, tuple[Function, Types | None]] = {
    "mul.Tensor mul.Scalar": (np.multiply, None),
    "pow.Tensor_Tensor pow.Scalar": (_power, NUMBER),
    "maximum": (np.maximum, ORDERED),
    "minimum": (np.minimum, ORDERED),
    "remainder.Tensor remainder.Scalar": (_of_divisor(np.remainder), REAL),
    "fmod.Tensor": (_of_divisor(np.fmod), REAL),
    "bitwise_and.Tensor": (np.bitwise_and, _BITS),
    "bitwise_or.Tensor": (np.bitwise_or, _BITS),
    "bitwise_xor.Tensor": (np.bitwise_xor, _BITS),
    "bitwise_left_shift.Tensor": (np.left_shift, INTEGER),
    "bitwise_right_shift.Tensor": (np.right_shift, INTEGER),
}
_COMPARISONS: dict[str, tuple[Function, Types | None]] = {
    "eq.Tensor eq.Scalar": (np.equal, None),
    "ne.Tensor ne.Scalar": (np.not_equal, None),
    "lt.Tensor lt.Scalar": (np.less, ORDERED),
    "le.Tensor le.Scalar": (np.less_equal, ORDERED),
    "gt.Tensor gt.Scalar": (np.greater, ORDERED),
    "ge.Tensor ge.Scalar": (np.greater_equal, ORDERED),
    "logical_and": (np.logical_and, COMMON),
    "logical_or": (np.logical_or, COMMON),
    "logical_xor": (np.logical_xor, COMMON),
}
for _table, _apply in ((_BINARY, _binary), (_COMPARISONS, _compare)):
    for _keys, _entry in _table.items():
        kernel(_keys)(partial(_apply, *_entry))
