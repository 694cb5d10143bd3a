"""A constant Pad that is empty, follows another, or can be the padding of a window."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from ...dialects.dtypes import STRING
from ...dialects.onnx import OnnxOp, ops
from ..facts import Facts
from ..values import element_type, producer
from .operands import has_one_result, integers, operand, rebuilt, scalar_of


class _Padding(NamedTuple):
    op: ops.Pad
    widths: list[int]
    """Before each axis, and then after each. None is negative."""
    fill: object


def _padding(value: SSAValue, facts: Facts) -> _Padding | None:
    if (op := producer(value, ops.Pad)) is None or op.mode != "constant":
        return None
    if (given := operand(op, 2)) is not None:
        fill = scalar_of(given)
    elif (dtype := element_type(value)) is STRING:
        fill = ""
    else:
        fill = dtype and np.array(op.attribute("value") or 0).astype(dtype.numpy).item()
    widths = _all_widths(op, facts)
    if fill is None or not widths or min(widths) < 0:
        return None
    return _Padding(op, widths, fill)


def _all_widths(op: ops.Pad, facts: Facts) -> list[int] | None:
    widths, rank = integers(op, 1, "pads"), facts.rank(op.args[0])
    if operand(op, 3) is None or widths is None:
        return widths
    axes = integers(op, 3, "axes")
    if not rank or axes is None or 2 * len({axis % rank for axis in axes}) != len(widths):
        return None
    every = np.zeros((2, rank), np.int64)
    every[:, [axis % rank for axis in axes]] = np.reshape(widths, (2, -1))
    return every.ravel().tolist()


def empty_pad(op: ops.Pad, facts: Facts) -> SSAValue | None:
    widths = integers(op, 1, "pads")
    return op.args[0] if widths is not None and not any(widths) else None


def pad_of_pad(op: ops.Pad, facts: Facts) -> OnnxOp | None:
    inner, outer = _padding(op.args[0], facts), _padding(op.result, facts)
    if not inner or not outer or len(inner.widths) != len(outer.widths):
        return None
    if repr(inner.fill) != repr(outer.fill):  # The text tells -0.0 from 0.0.
        return None
    x, widths = inner.op.args[0], [a + b for a, b in zip(inner.widths, outer.widths)]
    if op.version < 11:
        return rebuilt(op, [x], pads=widths)
    return rebuilt(op, [x, np.array(widths, np.int64), *op.args[2:3]])


def pad_into_conv(op: ops.Conv, facts: Facts) -> OnnxOp | None:
    padding = _padding(op.args[0], facts)
    if not padding or padding.fill != 0 or (pads := _joined_pads(op, padding)) is None:
        return None
    return rebuilt(op, [padding.op.args[0], *op.args[1:]], pads=pads, auto_pad=None)


def pad_into_average_pool(op: ops.AveragePool, facts: Facts) -> OnnxOp | None:
    """The Pad's zeros count in the divisor, so the pool's own padding must count too."""
    padding = _padding(op.args[0], facts)
    if not padding or padding.fill != 0 or (any(op.pads or ()) and not op.count_include_pad):
        return None
    if (pads := _pool_pads(op, padding)) is None:
        return None
    return rebuilt(op, [padding.op.args[0]], pads=pads, auto_pad=None, count_include_pad=1)


def pad_into_max_pool(op: ops.MaxPool, facts: Facts) -> OnnxOp | None:
    """A pool's own padding never wins, and its indices do not count it."""
    padding, dtype = _padding(op.args[0], facts), element_type(op.result)
    if not padding or not dtype or padding.fill != (-math.inf if dtype.is_float else dtype.min):
        return None
    if not has_one_result(op) or (pads := _pool_pads(op, padding)) is None:
        return None
    return rebuilt(op, [padding.op.args[0]], pads=pads, auto_pad=None)


def _joined_pads(op: OnnxOp, padding: _Padding) -> list[int] | None:
    rank = len(padding.widths) // 2
    before, after = padding.widths[:rank], padding.widths[rank:]
    if op.attribute("auto_pad") not in ("NOTSET", "VALID") or any(before[:2] + after[:2]):
        return None
    added = before[2:] + after[2:]
    own = op.attribute("pads") or [0] * len(added)
    is_ambiguous = op.attribute("auto_pad") == "VALID" and any(own)
    if is_ambiguous or len(own) != len(added) or min(own, default=-1) < 0:
        return None
    return [a + b for a, b in zip(own, added)]


def _pool_pads(op: ops.AveragePool | ops.MaxPool, padding: _Padding) -> list[int] | None:
    """Only if the windows stay the same, and each has an element of the input."""
    pads = _joined_pads(op, padding)
    if pads is None or op.ceil_mode or any(step != 1 for step in op.dilations or ()):
        return None
    return pads if all(pad < taps for pad, taps in zip(pads, 2 * op.kernel_shape)) else None


PATTERNS = (empty_pad, pad_of_pad, pad_into_conv, pad_into_average_pool, pad_into_max_pool)
