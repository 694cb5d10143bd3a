"""Operators that cut, join and make tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import ops
from ..resources import reserve
from ..values import Array
from .common import axes_in, axis_in, ints, is_float, widened
from .registry import kernel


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


@kernel(ops.Gather)
def gather(op: ops.Gather, x: Array, indices: Array) -> Array:
    axis = axis_in(op.axis, x.ndim)
    reserve((*x.shape[:axis], indices.size, *x.shape[axis + 1 :]), x.itemsize)
    return np.asarray(x[(slice(None),) * axis + (indices,)], x.dtype)
