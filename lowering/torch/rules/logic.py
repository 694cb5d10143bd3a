"""Comparisons, and logic on booleans and on bits."""

from __future__ import annotations

import math

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BOOL, U64
from ....dialects.onnx import OnnxOp, ops
from ..builder import Aten, Tensor
from . import unsigned
from .elements import binary, result_dtype
from .registry import lowers
from .widening import Compute

_ORDERS: dict[type[OnnxOp], tuple[str, str]] = {
    ops.Less: ("lt", "gt"),
    ops.LessOrEqual: ("le", "ge"),
    ops.Greater: ("gt", "lt"),
    ops.GreaterOrEqual: ("ge", "le"),
}
_CONNECTIVES: dict[type[OnnxOp], str] = {
    ops.And: "logical_and",
    ops.Or: "logical_or",
    ops.Xor: "logical_xor",
    ops.Not: "logical_not",
    ops.BitwiseAnd: "bitwise_and.Tensor",
    ops.BitwiseOr: "bitwise_or.Tensor",
    ops.BitwiseXor: "bitwise_xor.Tensor",
    ops.BitwiseNot: "bitwise_not",
}


@lowers(ops.Equal, compute=Compute.MODULAR)
def equal(aten: Aten, op: ops.Equal, a: Tensor, b: Tensor) -> Tensor:
    return binary("eq", a, b, swapped="eq")


@lowers(*_ORDERS, compute=Compute.ORDERED)
def compare(aten: Aten, op: OnnxOp, a: Tensor, b: Tensor) -> Tensor:
    name, swapped = _ORDERS[type(op)]
    return binary(name, a, b, swapped=swapped)


@lowers(*_CONNECTIVES, compute=Compute.MODULAR)
def connect(aten: Aten, op: OnnxOp, *operands: Tensor) -> Tensor:
    return aten.call(_CONNECTIVES[type(op)], *operands)


@lowers(ops.BitShift, compute=Compute.MODULAR)
def bit_shift(aten: Aten, op: ops.BitShift, x: Tensor, count: Tensor) -> Tensor:
    if op.direction == "LEFT":
        return aten.bitwise_left_shift(x, count)
    if op.direction != "RIGHT":
        raise Invalid(f"has direction {op.direction!r}, which is neither LEFT nor RIGHT")
    if result_dtype(op) is U64:
        return unsigned.shifted_right(x, count)
    return aten.bitwise_right_shift(x, count)


@lowers(ops.Where, compute=Compute.MODULAR)
def where(aten: Aten, op: ops.Where, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return aten.where(condition, x, y)


@lowers(ops.IsNaN)
def is_nan(aten: Aten, op: ops.IsNaN, x: Tensor) -> Tensor:
    return aten.isnan(x)


@lowers(ops.IsInf)
def is_inf(aten: Aten, op: ops.IsInf, x: Tensor) -> Tensor:
    if op.detect_positive and op.detect_negative:
        return aten.isinf(x)
    if op.detect_positive or op.detect_negative:
        return x.eq(math.inf if op.detect_positive else -math.inf)
    return aten.full_like(x, 0, dtype=BOOL)
