"""Operators that read or change a shape."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import ops
from ..resources import reserve
from ..values import Array
from .common import axes_in, axis_in, ints
from .registry import kernel


@kernel(ops.Constant)
def constant(op: ops.Constant) -> Array:
    return op.elements.to_array()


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
