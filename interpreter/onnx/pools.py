"""Pools over windows and over whole images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...dialects.onnx import OnnxOp, ops
from ...dialects.specs import is_absent
from ..values import Array
from .common import along, lowest, rounds_once, widened
from .registry import kernel
from .windows import Axis, covered, sliding_axes, taps


def _axes(op: OnnxOp, x: Array) -> list[Axis]:
    return sliding_axes(op, x.shape[2:], op.attribute("kernel_shape"))


def _pool(x: Array, axes: Sequence[Axis], combine: np.ufunc, neutral: Any) -> Array:
    views = taps(covered(x, axes, neutral), axes)
    y = next(views).copy()
    for view in views:
        combine(y, view, out=y)
    return y


@kernel(ops.MaxPool)
def max_pool(op: OnnxOp, x: Array) -> tuple[Array, Array | None]:
    axes, wide = _axes(op, x), widened(x)
    y = _pool(wide, axes, np.maximum, lowest(x.dtype))
    if len(op.results) < 2 or is_absent(op.results[1].type):
        return y.astype(x.dtype, copy=False), None
    plane = math.prod(x.shape[2:])
    places = np.arange(plane).reshape(
        x.shape[2:], order="F" if op.attribute("storage_order") else "C"
    )
    found = np.full(y.shape, -1)
    for view, place in zip(taps(covered(wide, axes), axes), taps(covered(places, axes, -1), axes)):
        found = np.where((found < 0) & ((view == y) | (view != view)), place, found)
    planes = along(np.arange(math.prod(x.shape[:2])).reshape(x.shape[:2]), 0, x.ndim)
    return y.astype(x.dtype, copy=False), np.where(found < 0, -1, planes * plane + found)


@kernel(ops.AveragePool)
@rounds_once
def average_pool(op: ops.AveragePool, x: Array) -> Array:
    axes = _axes(op, x)
    total = _pool(x, axes, np.add, 0)
    if op.count_include_pad:  # The overhang of `ceil_mode` is no padding, and never counts.
        axes = [a._replace(size=a.before + a.size + a.after, before=0, after=0) for a in axes]
    return total / _pool(np.ones([axis.size for axis in axes], x.dtype), axes, np.add, 0)


@kernel(ops.LpPool)
@rounds_once
def lp_pool(op: ops.LpPool, x: Array) -> Array:
    return _pool(np.abs(x.astype(np.float64)) ** op.p, _axes(op, x), np.add, 0) ** (1 / op.p)


@kernel(ops.GlobalAveragePool, ops.GlobalLpPool, ops.GlobalMaxPool)
@rounds_once
def global_pool(op: OnnxOp, x: Array) -> Array:
    spatial = tuple(range(2, x.ndim))
    if isinstance(op, ops.GlobalMaxPool):
        return x.max(spatial, keepdims=True, initial=-np.inf)
    if isinstance(op, ops.GlobalLpPool):
        return (np.abs(x.astype(np.float64)) ** op.p).sum(spatial, keepdims=True) ** (1 / op.p)
    return x.sum(spatial, keepdims=True) / math.prod(x.shape[2:])
