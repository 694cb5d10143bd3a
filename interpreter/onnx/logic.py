"""Comparisons, logic and bits, element by element."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ...dialects.onnx import OnnxOp, ops
from ..values import Array
from .common import (
    reserve_broadcast,
    second_operand,
    widened,
)
from .registry import kernel

_BINARY: dict[type[OnnxOp], Callable[[Array, Array], Any]] = {
    ops.And: np.logical_and,
    ops.BitwiseAnd: np.bitwise_and,
    ops.BitwiseOr: np.bitwise_or,
    ops.BitwiseXor: np.bitwise_xor,
    ops.Equal: np.equal,
    ops.Greater: np.greater,
    ops.GreaterOrEqual: np.greater_equal,
    ops.Less: np.less,
    ops.LessOrEqual: np.less_equal,
    ops.Or: np.logical_or,
    ops.Xor: np.logical_xor,
}


@kernel(*_BINARY)
def binary(op: OnnxOp, a: Array, b: Array) -> Array:
    return _BINARY[type(op)](a, second_operand(op, a, b))


@kernel(ops.Not, ops.BitwiseNot)
def invert(op: OnnxOp, x: Array) -> Array:
    return np.asarray(np.invert(x))


@kernel(ops.BitShift)
def bit_shift(op: ops.BitShift, x: Array, count: Array) -> Array:
    reserve_broadcast(x, count)
    return np.left_shift(x, count) if op.direction == "LEFT" else np.right_shift(x, count)


@kernel(ops.Where)
def where(op: ops.Where, condition: Array, x: Array, y: Array) -> Array:
    reserve_broadcast(condition, x, y)
    return np.where(condition, x, y)


@kernel(ops.IsNaN)
def is_nan(op: ops.IsNaN, x: Array) -> Array:
    return np.isnan(widened(x))


@kernel(ops.IsInf)
def is_inf(op: ops.IsInf, x: Array) -> Array:
    x = widened(x)
    return np.isinf(x) & np.where(x > 0, bool(op.detect_positive), bool(op.detect_negative))
