"""Pad and CenterCropPad."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import ops
from ..resources import reserve
from ..values import Array
from .common import axes_in, ints
from .patterns import zero_like
from .registry import kernel

Widths = Sequence[tuple[int, int]]
"""Elements to add before and after each axis, or to take away if negative."""


def padded(x: Array, widths: Widths, mode: Any = "constant", fill: Any = 0) -> Array:
    """`x`, cropped first and then padded."""
    if not any(before or after for before, after in widths):
        return x
    shape = [n + before + after for n, (before, after) in zip(x.shape, widths, strict=True)]
    if min(shape) < 0:
        raise Invalid(f"crops more than there is: {list(x.shape)} would become {shape}")
    reserve(shape, x.itemsize)
    kept = x[tuple(slice(max(-b, 0), max(n + min(a, 0), 0)) for n, (b, a) in zip(x.shape, widths))]
    if mode != "constant" and all(shape):
        return np.pad(kept, np.maximum(widths, 0), mode)
    y = np.full(shape, fill, x.dtype)
    y[tuple(slice(max(b, 0), max(b, 0) + n) for n, (b, _) in zip(kept.shape, widths))] = kept
    return y


@kernel(ops.Pad)
def pad(
    op: ops.Pad,
    x: Array,
    pads: Array | None = None,
    value: Array | None = None,
    axes: Array | None = None,
) -> Array:
    amounts = ints(op.pads or op.paddings or () if pads is None else pads)
    named = axes_in(range(x.ndim) if axes is None else axes, x.ndim)
    if len(amounts) != 2 * len(named):
        raise Invalid(f"has {len(amounts)} pads for {len(named)} axes")
    by_axis = dict(zip(named, zip(amounts, amounts[len(named) :])))
    fill = value.reshape(()) if value is not None and value.size else op.value
    widths = [by_axis.get(axis, (0, 0)) for axis in range(x.ndim)]
    return padded(x, widths, op.mode, zero_like(x) if fill is None else fill)


@kernel(ops.CenterCropPad)
def center_crop_pad(op: ops.CenterCropPad, x: Array, shape: Array) -> Array:
    widths = [(0, 0)] * x.ndim
    for axis, size in zip(axes_in(op.axes or range(x.ndim), x.ndim), ints(shape), strict=True):
        change = size - x.shape[axis]
        before = change // 2 if change > 0 else -(-change // 2)
        widths[axis] = (before, change - before)
    return padded(x, widths, fill=zero_like(x))
