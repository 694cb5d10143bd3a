"""The operators that ONNX dropped in opset 10, and that onnxruntime still runs before it."""

from __future__ import annotations

import numpy as np

from ....dialects.diagnostics import Invalid
from ....dialects.onnx.microsoft import ops
from ...values import Array
from ..common import along, axes_in, ints, rounds_once
from ..registry import kernel
from .activations import activated


@kernel(ops.Affine)
@rounds_once
def affine(op: ops.Affine, x: Array) -> Array:
    return op.alpha * x + op.beta


@kernel(ops.Scale)
@rounds_once
def scale(op: ops.Scale, x: Array) -> Array:
    return op.scale * x


@kernel(ops.ScaledTanh, ops.ParametricSoftplus)
@rounds_once
def scaled_activation(op: ops.ScaledTanh | ops.ParametricSoftplus, x: Array) -> Array:
    return activated(x, op.op_type, [n for n in (op.alpha, op.beta) if n is not None])


@kernel(ops.ImageScaler)
@rounds_once
def image_scaler(op: ops.ImageScaler, x: Array) -> Array:
    if x.ndim != 4 or (op.bias and len(op.bias) != x.shape[1]):
        raise Invalid(f"needs an image with a channel for each bias, not shape {list(x.shape)}")
    return op.scale * x + along(np.array(op.bias or [0], x.dtype), 1, 4)


@kernel(ops.Crop)
def crop(op: ops.Crop, x: Array) -> Array:
    (left, top, right, bottom), (_, _, height, width) = op.border or [], x.shape
    rows, columns = op.scale or (height - top - bottom, width - left - right)
    if min(left, top, rows, columns, height - top - rows, width - left - columns) < 0:
        raise Invalid(f"reaches outside an image of shape {list(x.shape)}")
    return x[:, :, top : top + rows, left : left + columns]


@kernel(ops.DynamicSlice)
def dynamic_slice(
    op: ops.DynamicSlice, x: Array, starts: Array, ends: Array, axes: Array | None = None
) -> Array:
    named = axes_in(range(len(starts)) if axes is None else ints(axes), x.ndim)
    ranges = dict(zip(named, map(slice, ints(starts), ints(ends)), strict=True))
    return x[tuple(ranges.get(axis, slice(None)) for axis in range(x.ndim))]
