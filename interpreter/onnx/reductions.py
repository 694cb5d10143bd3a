"""Reductions. Floats accumulate in float64."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OPERATORS, OnnxOp, ops
from ..values import Array
from .common import (
    axes_in,
    axis_in,
    highest,
    is_float,
    lowest,
    rounds_once,
    truncated_quotient,
    widened,
)
from .registry import kernel

Axes = tuple[int, ...]


def _sum(x: Array, axes: Axes) -> Array:
    return np.sum(x, axes, np.float64 if is_float(x) else None, keepdims=True)


def mean(x: Array, axes: Axes) -> Array:
    total, count = _sum(x, axes), math.prod(x.shape[axis] for axis in axes)
    return total / count if is_float(x) else truncated_quotient(total, count or 1)


def _log_sum_exp(x: Array, axes: Axes) -> Array:
    x = x.astype(np.float64)
    peak = x.max(axes, keepdims=True, initial=-np.inf)
    peak = np.where(np.isfinite(peak), peak, 0)
    return np.log(_sum(np.exp(x - peak), axes)) + peak


_REDUCTIONS: dict[str, Callable[[Array, Axes], Array]] = {
    "ReduceL1": lambda x, axes: _sum(np.abs(x), axes),
    "ReduceL2": lambda x, axes: np.sqrt(_sum(np.square(x, dtype=np.float64), axes)),
    "ReduceLogSum": lambda x, axes: np.log(_sum(x, axes)),
    "ReduceLogSumExp": _log_sum_exp,
    "ReduceMax": lambda x, axes: x.max(axes, keepdims=True, initial=lowest(x.dtype)),
    "ReduceMean": mean,
    "ReduceMin": lambda x, axes: x.min(axes, keepdims=True, initial=highest(x.dtype)),
    "ReduceProd": lambda x, axes: x.prod(axes, np.float64 if is_float(x) else None, keepdims=True),
    "ReduceSum": _sum,
    "ReduceSumSquare": lambda x, axes: _sum(x * x, axes),
}


@kernel(*(OPERATORS[name] for name in _REDUCTIONS))
@rounds_once
def reduce(op: OnnxOp, x: Array, axes: Array | None = None) -> Array:
    named = tuple(set(axes_in(op.attribute("axes") or () if axes is None else axes, x.ndim)))
    if not named and not op.attribute("noop_with_empty_axes"):
        named = tuple(range(x.ndim))
    y = _REDUCTIONS[op.op_type](x, named)
    return y if op.attribute("keepdims") else np.squeeze(y, named)


@kernel(ops.ArgMax, ops.ArgMin)
def arg_extreme(op: ops.ArgMax | ops.ArgMin, x: Array) -> Array:
    axis, find = axis_in(op.axis, x.ndim), np.argmax if op.op_type == "ArgMax" else np.argmin
    if not x.shape[axis]:
        raise Invalid("reduces an empty axis")
    x = np.flip(x, axis) if op.select_last_index else x
    found = np.asarray(find(widened(x), axis, keepdims=bool(op.keepdims)), np.int64)
    return x.shape[axis] - 1 - found if op.select_last_index else found
