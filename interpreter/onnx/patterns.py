"""Operators that lay elements out in a fixed pattern."""

from __future__ import annotations

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import ops
from ..resources import reserve
from ..values import Array
from .common import along, axis_in, dtype_for, ints, positions
from .registry import kernel


@kernel(ops.EyeLike)
def eye_like(op: ops.EyeLike, x: Array) -> Array:
    rows, columns = x.shape
    return np.eye(rows, columns, op.k, dtype_for(op.dtype, x.dtype))


@kernel(ops.Trilu)
def trilu(op: ops.Trilu, x: Array, k: Array | None = None) -> Array:
    diagonal = positions(x.shape[-1]) - positions(x.shape[-2])[:, None]
    offset = 0 if k is None else k.item()
    return np.where(diagonal >= offset if op.upper else diagonal <= offset, x, zero_like(x))


def zero_like(x: Array) -> Array:
    return np.array("" if x.dtype == object else 0, x.dtype)


@kernel(ops.DepthToSpace)
def depth_to_space(op: ops.DepthToSpace, x: Array) -> Array:
    (n, c, h, w), b = x.shape, op.attribute("blocksize")
    if op.mode == "CRD":
        blocks = x.reshape(n, c // b**2, b, b, h, w).transpose(0, 1, 4, 2, 5, 3)
    else:
        blocks = x.reshape(n, b, b, c // b**2, h, w).transpose(0, 3, 4, 1, 5, 2)
    return blocks.reshape(n, c // b**2, h * b, w * b)


@kernel(ops.SpaceToDepth)
def space_to_depth(op: ops.SpaceToDepth, x: Array) -> Array:
    (n, c, h, w), b = x.shape, op.attribute("blocksize")
    order = (0, 1, 3, 5, 2, 4) if op.mode == "CRD" else (0, 3, 5, 1, 2, 4)
    blocks = x.reshape(n, c, h // b, b, w // b, b).transpose(order)
    return blocks.reshape(n, c * b * b, h // b, w // b)


@kernel(ops.ReverseSequence)
def reverse_sequence(op: ops.ReverseSequence, x: Array, lengths: Array) -> Array:
    y = x.copy()
    rows = np.moveaxis(y, (op.batch_axis, op.time_axis), (0, 1))
    for row, length in zip(rows, ints(lengths), strict=True):
        if not 0 <= length <= len(row):
            raise Invalid(f"has length {length} for a sequence of {len(row)}")
        row[:length] = row[:length][::-1]
    return y


@kernel(ops.OneHot)
def one_hot(op: ops.OneHot, indices: Array, depth: Array, values: Array) -> Array:
    count, axis = int(depth.item()), axis_in(op.axis, indices.ndim + 1)
    if count < 0:
        raise Invalid(f"has a depth of {count}")
    reserve((max(indices.size, 1), count), 8)
    places = np.expand_dims(indices.astype(np.int64), axis)
    if op.version >= 11:
        places = np.where(places < 0, places + count, places)
    return np.where(places == along(np.arange(count), axis, places.ndim), values[1:], values[:1])
