"""Operators that make tensors, or only move their elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import ops
from ..resources import reserve
from ..values import Array
from .common import axes_in, axis_in, dtype_for, ints, is_float, positions, widened
from .registry import kernel


@kernel(ops.Constant)
def constant(op: ops.Constant) -> Array:
    return op.elements.to_array()


@kernel(ops.ConstantOfShape)
def constant_of_shape(op: ops.ConstantOfShape, shape: Array) -> Array:
    value = np.zeros((), np.float32) if op.value is None else op.value.to_array().reshape(())
    return np.broadcast_to(value, ints(shape))


@kernel(ops.Range)
def range_(op: ops.Range, start: Array, limit: Array, delta: Array) -> Array:
    first, end, step = (widened(x).reshape(()) for x in (start, limit, delta))
    if step == 0:
        raise Invalid("has a delta of zero")
    if is_float(start):
        count = math.ceil((float(end) - float(first)) / float(step))
    else:
        count = math.ceil(Fraction(int(end) - int(first), int(step)))
    reserve([count], 8)
    return (first + np.arange(max(count, 0)) * step).astype(start.dtype)


@kernel(ops.EyeLike)
def eye_like(op: ops.EyeLike, x: Array) -> Array:
    rows, columns = x.shape
    return np.eye(rows, columns, op.k, dtype_for(op.dtype, x.dtype))


@kernel(ops.Identity)
def identity(op: ops.Identity, x: Any) -> Any:
    return x


@kernel(ops.Shape)
def shape(op: ops.Shape, x: Array) -> Array:
    return np.array(x.shape[op.start : op.end], np.int64)


@kernel(ops.Size)
def size(op: ops.Size, x: Array) -> Array:
    return np.array(x.size, np.int64)


@kernel(ops.Reshape)
def reshape(op: ops.Reshape, x: Array, shape: Array | None = None) -> Array:
    sizes = ints(op.attribute("shape") if shape is None else shape)
    if min(sizes, default=0) < -1:
        raise Invalid(f"has a negative size in shape {sizes}")
    if 0 in sizes and not op.allowzero:
        sizes = [size or x.shape[axis] for axis, size in enumerate(sizes)]
    return x.reshape(sizes)


@kernel(ops.Flatten)
def flatten(op: ops.Flatten, x: Array) -> Array:
    axis = op.axis if op.axis == x.ndim else axis_in(op.axis, x.ndim)
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


@kernel(ops.Squeeze)
def squeeze(op: ops.Squeeze, x: Array, axes: Array | None = None) -> Array:
    given = (op.axes or None) if axes is None else axes  # An empty attribute counts as absent.
    return x.squeeze(None if given is None else tuple(set(axes_in(given, x.ndim))))


@kernel(ops.Unsqueeze)
def unsqueeze(op: ops.Unsqueeze, x: Array, axes: Array | None = None) -> Array:
    return np.expand_dims(x, ints(op.attribute("axes") if axes is None else axes))


@kernel(ops.Transpose)
def transpose(op: ops.Transpose, x: Array) -> Array:
    return x.transpose(op.perm)


@kernel(ops.Expand)
def expand(op: ops.Expand, x: Array, shape: Array) -> Array:
    return np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(ints(shape))))


@kernel(ops.Tile)
def tile(op: ops.Tile, x: Array, repeats: Array, axis: Array | None = None) -> Array:
    counts = [int(count) for count in repeats.flat]
    if axis is not None:  # Opset 1 repeats along one axis.
        counts = [counts[0] if i == int(axis.item()) % x.ndim else 1 for i in range(x.ndim)]
    if len(counts) != x.ndim:
        raise Invalid(f"has {len(counts)} repeats for rank {x.ndim}")
    reserve(counts, x.nbytes)
    return np.tile(x, counts)


@kernel(ops.Concat)
def concat(op: ops.Concat, *parts: Array) -> Array:
    reserve([1], sum(part.nbytes for part in parts))
    # As in onnxruntime, an empty part's other sizes need not fit.
    filled = [part for part in parts if part.size] or parts
    return np.concatenate(filled, op.axis if "axis" in op.attributes else 1)


def split_into(x: Array, sizes: Sequence[int], axis: int) -> list[Array]:
    if sum(sizes) != x.shape[axis] or min(sizes, default=0) < 0:
        raise Invalid(f"cannot split {x.shape[axis]} elements into {list(sizes)}")
    return np.split(x, list(accumulate(sizes)), axis)[:-1]


@kernel(ops.Split)
def split(op: ops.Split, x: Array, sizes: Array | None = None) -> tuple[Array, ...]:
    axis, count = axis_in(op.axis or 0, x.ndim), len(op.results)
    given = ints(op.split or ()) if sizes is None else [int(size) for size in sizes.flat]
    if not given:
        chunk = -(-x.shape[axis] // count)
        given = [chunk] * count
        if op.num_outputs is not None:
            given = [max(0, min(chunk, x.shape[axis] - i * chunk)) for i in range(count)]
    if len(given) != count:
        raise Invalid(f"has {len(given)} sizes for {count} results")
    return tuple(split_into(x, given, axis))


@kernel(ops.Slice)
def slice_(
    op: ops.Slice,
    x: Array,
    starts: Array | None = None,
    ends: Array | None = None,
    axes: Array | None = None,
    steps: Array | None = None,
) -> Array:
    firsts = ints(op.attribute("starts") if starts is None else starts)
    lasts = ints(op.attribute("ends") if ends is None else ends)
    named = axes_in(op.axes or range(len(firsts)) if axes is None else axes, x.ndim)
    strides = [1] * len(firsts) if steps is None else ints(steps)
    index = [slice(None)] * x.ndim
    for axis, start, end, step in zip(named, firsts, lasts, strides, strict=True):
        # Going backwards from before the first element, ONNX takes it and Python does not.
        index[axis] = slice(max(start, -x.shape[axis]), end, step)
    return x[(*index, ...)]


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
