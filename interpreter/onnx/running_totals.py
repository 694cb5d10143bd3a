"""Sums and products along an axis, with every step kept."""

from __future__ import annotations

import numpy as np

from ...dialects.onnx import ops
from ..values import Array
from .common import (
    axis_in,
    is_float,
    rounds_once,
)
from .registry import kernel


@kernel(ops.CumSum, ops.CumProd)
@rounds_once
def cumulate(op: ops.CumSum | ops.CumProd, x: Array, axis: Array) -> Array:
    combine = np.add if isinstance(op, ops.CumSum) else np.multiply
    direction = -1 if op.reverse else 1
    rows = np.moveaxis(x, axis_in(axis.item(), x.ndim), 0)[::direction]
    if op.exclusive:
        rows = np.concatenate([np.full_like(rows[:1], combine.identity), rows[:-1]])
    totals = combine.accumulate(rows, 0, np.float64 if is_float(x) else x.dtype)
    return np.moveaxis(totals[::direction], 0, axis.item())


@kernel(ops.LogCumSumExp)
@rounds_once
def log_cum_sum_exp(op: ops.LogCumSumExp, x: Array) -> Array:
    return np.logaddexp.accumulate(x, axis_in(op.axis, x.ndim), np.float64)
