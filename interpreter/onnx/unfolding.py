"""Col2Im and MaxUnpool, which put windows back into an image."""

from __future__ import annotations

import math

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import ops
from ..resources import reserve
from ..values import Array
from .common import ints, rounds_once
from .convolutions import overlap_add
from .registry import kernel
from .windows import (
    given_axes,
    sliding_axes,
    window_counts,
)


@kernel(ops.Col2Im)
@rounds_once
def col2im(op: ops.Col2Im, columns: Array, image_shape: Array, block_shape: Array) -> Array:
    axes = sliding_axes(op, ints(image_shape), ints(block_shape))
    block = math.prod(ints(block_shape))
    patches = columns.reshape(len(columns), columns.shape[1] // block, block, *window_counts(axes))
    y = overlap_add(patches, axes, [a.before + a.size + a.after for a in axes])
    return y[(..., *(slice(a.before, a.before + a.size) for a in axes))]


@kernel(ops.MaxUnpool)
def max_unpool(op: ops.MaxUnpool, x: Array, indices: Array, shape: Array | None = None) -> Array:
    axes = given_axes(op, x.shape[2:], op.attribute("kernel_shape"))
    axes = [
        a._replace(windows=(a.size - 1) * a.stride + a.kernel - a.before - a.after) for a in axes
    ]
    sizes = [*x.shape[:2], *window_counts(axes)] if shape is None else ints(shape)
    reserve(sizes, x.itemsize)
    if indices.size and indices.min() < 0:
        raise Invalid("has a negative index")
    y = np.zeros(math.prod(sizes), x.dtype)
    y[indices] = x
    return y.reshape(sizes)
