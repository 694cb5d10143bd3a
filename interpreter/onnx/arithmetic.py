"""Arithmetic, element by element."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp, ops
from ..special import erf, power
from ..values import Array
from .common import (
    is_float,
    reserve_broadcast,
    rounds_once,
    second_operand,
    truncated_quotient,
    widened,
)
from .registry import kernel

_UNARY: dict[type[OnnxOp], Callable[[Array], Any]] = {
    ops.Abs: np.abs,
    ops.Acos: np.arccos,
    ops.Acosh: np.arccosh,
    ops.Asin: np.arcsin,
    ops.Asinh: np.arcsinh,
    ops.Atan: np.arctan,
    ops.Atanh: np.arctanh,
    ops.Ceil: np.ceil,
    ops.Cos: np.cos,
    ops.Cosh: np.cosh,
    ops.Erf: lambda x: erf(x if is_float(x) else x.astype(np.float64)),
    ops.Exp: np.exp,
    ops.Expm1: np.expm1,
    ops.Floor: np.floor,
    ops.Log: np.log,
    ops.Log1p: np.log1p,
    ops.Neg: np.negative,
    ops.Reciprocal: np.reciprocal,
    ops.Round: np.rint,
    ops.Sign: np.sign,
    ops.Sin: np.sin,
    ops.Sinh: np.sinh,
    ops.Sqrt: np.sqrt,
    ops.Tan: np.tan,
    ops.Tanh: np.tanh,
}


def _divide(a: Array, b: Array) -> Array:
    return a / b if is_float(a) else truncated_quotient(a, b)


def _power(base: Array, exponent: Array) -> Array:
    if exponent.size == 1 and exponent.ndim <= base.ndim and exponent.item() == 2:
        return base * base
    if base.dtype == exponent.dtype == np.float32:
        return power(base, exponent)
    if is_float(base) or is_float(exponent):
        return power(base.astype(np.float64), exponent.astype(np.float64)).astype(base.dtype)
    # A negative power is a fraction, which truncates to zero unless the base is 1 or -1.
    whole = base.astype(np.uint64) ** np.abs(exponent).astype(np.uint64)
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, whole).astype(base.dtype)


_BINARY: dict[type[OnnxOp], Callable[[Array, Array], Any]] = {
    ops.Add: np.add,
    ops.Div: _divide,
    ops.Mul: np.multiply,
    ops.Pow: _power,
    ops.Sub: np.subtract,
}
_FOLDS: dict[type[OnnxOp], Callable[[Array, Array], Any]] = {
    ops.Max: np.maximum,
    ops.Mean: np.add,
    ops.Min: np.minimum,
    ops.Sum: np.add,
}


@kernel(*_UNARY)
@rounds_once
def unary(op: OnnxOp, x: Array) -> Array:
    return _UNARY[type(op)](x)


@kernel(*_BINARY)
def binary(op: OnnxOp, a: Array, b: Array) -> Array:
    return _BINARY[type(op)](a, second_operand(op, a, b))


@kernel(*_FOLDS)
@rounds_once
def fold(op: OnnxOp, *operands: Array) -> Array:
    reserve_broadcast(*operands[:64])
    total = reduce(_FOLDS[type(op)], operands)
    return total / len(operands) if isinstance(op, ops.Mean) else total


@kernel(ops.Mod)
@rounds_once
def mod(op: ops.Mod, a: Array, b: Array) -> Array:
    reserve_broadcast(a, b)
    if not is_float(a) and a.size and not b.all():
        raise Invalid("divides an integer by zero")
    return np.fmod(a, b) if op.fmod else np.mod(a, b)


@kernel(ops.Clip)
def clip(op: OnnxOp, x: Array, low: Array | None = None, high: Array | None = None) -> Array:
    y = widened(x)
    for bound, name, limit, sign in ((low, "min", np.maximum, -1), (high, "max", np.minimum, 1)):
        if bound is not None and bound.size:
            y = limit(y, widened(bound).reshape(()))
        elif op.attribute(name) is not None:
            y = limit(y, op.attribute(name))
        elif is_float(x):
            y = limit(y, sign * _largest_finite(x.dtype))
    return np.asarray(y).astype(x.dtype, copy=False)


def _largest_finite(dtype: np.dtype[Any]) -> float:
    """The number whose bits come just before those of infinity."""
    bits = np.array([np.inf], dtype).view(f"u{dtype.itemsize}")
    return float((bits - 1).view(dtype)[0])
