"""Convolutions, as matrix products."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp, ops
from ..resources import reserve
from ..values import Array
from .common import along, rounds_once
from .pads import padded
from .registry import kernel
from .windows import (
    Axis,
    covered,
    given_axes,
    sliding_axes,
    taps,
    window_counts,
    with_total_padding,
)

_PATCH_BYTES = 32 << 20


def convolve(op: OnnxOp, x: Array, w: Array) -> Array:
    groups = op.attribute("group")
    (batch, channels), (filters, depth) = x.shape[:2], w.shape[:2]
    if channels != groups * depth or filters % groups:
        raise Invalid(f"has {channels} channels for weights {list(w.shape)} in {groups} groups")
    axes = sliding_axes(op, x.shape[2:], w.shape[2:])
    shape = (batch, filters, *window_counts(axes))
    reserve(shape, x.itemsize)
    if 0 in shape:
        return np.zeros(shape, x.dtype)
    x, weights = covered(x, axes), w.reshape(groups, filters // groups, math.prod(w.shape[1:]))
    if depth == 1 and filters == groups:
        return _depthwise(x, weights[:, 0], axes)
    # Bands of output rows, so that the patch matrix stays small.
    first, *rest = axes
    row_bytes = batch * groups * weights.shape[2] * math.prod(shape[3:]) * x.itemsize
    rows = max(_PATCH_BYTES // max(row_bytes, 1), 1)
    bands: list[Array] = []
    for start in range(0, first.windows, rows):
        band = first._replace(windows=min(rows, first.windows - start))
        bands.append(_patch_product(x[:, :, start * first.stride :], weights, [band, *rest]))
    return (bands[0] if len(bands) == 1 else np.concatenate(bands, -1)).reshape(shape)


def _depthwise(x: Array, weights: Array, axes: Sequence[Axis]) -> Array:
    y = np.zeros((*x.shape[:2], *window_counts(axes)), x.dtype)
    term = np.empty_like(y)
    for tap, weight in zip(taps(x, axes), weights.T):
        y += np.multiply(tap, along(weight, 1, x.ndim), out=term)
    return y


def _patch_product(x: Array, weights: Array, axes: Sequence[Axis]) -> Array:
    views = list(taps(x, axes))
    reserve([len(views)], views[0].nbytes)
    patches = views[0] if len(views) == 1 else np.stack(views, 2)
    groups, _, patch_size = weights.shape
    return weights @ patches.reshape(len(x), groups, patch_size, math.prod(window_counts(axes)))


def _biased(y: Array, bias: Array | None) -> Array:
    return y if bias is None else y + along(bias.reshape(y.shape[1]), 1, y.ndim)


@kernel(ops.Conv)
@rounds_once
def conv(op: ops.Conv, x: Array, w: Array, bias: Array | None = None) -> Array:
    return _biased(convolve(op, x, w), bias)


def overlap_add(patches: Array, axes: Sequence[Axis], sizes: Sequence[int]) -> Array:
    """The sum of windows, given as [batch, channel, kernel position, *window]."""
    shape = (*patches.shape[:2], *sizes)
    reserve(shape, patches.itemsize)
    y = np.zeros(shape, patches.dtype)
    for position, tap in enumerate(taps(y, axes)):
        tap += patches[:, :, position]
    return y


@kernel(ops.ConvTranspose)
@rounds_once
def conv_transpose(op: ops.ConvTranspose, x: Array, w: Array, bias: Array | None = None) -> Array:
    (batch, channels, *sizes), groups = x.shape, op.group
    if channels != len(w) or channels % groups:
        raise Invalid(f"has {channels} channels for weights {list(w.shape)} in {groups} groups")
    axes = [axis._replace(windows=axis.size) for axis in given_axes(op, sizes, w.shape[2:])]
    extras = op.output_padding or [0] * len(axes)
    full = [(a.size - 1) * a.stride + a.extent + n for a, n in zip(axes, extras, strict=True)]
    wanted = op.output_shape and op.output_shape[-len(axes) :]
    if not wanted and op.auto_pad.startswith("SAME"):
        wanted = [axis.size * axis.stride for axis in axes]
    for i, size in enumerate(wanted or ()):
        if (total := full[i] - size) < 0:
            axes[i] = axes[i]._replace(before=0, after=total)
        else:
            axes[i] = with_total_padding(axes[i], total, op.auto_pad)
    depth, patch_size = channels // groups, math.prod(w.shape[1:])
    reserve((batch, groups, patch_size, *sizes), x.itemsize)
    weights = w.reshape(groups, depth, patch_size).transpose(0, 2, 1)
    patches = weights @ x.reshape(batch, groups, depth, math.prod(sizes))
    patches = patches.reshape(batch, groups * w.shape[1], math.prod(w.shape[2:]), *sizes)
    y = overlap_add(patches, axes, full)
    return _biased(padded(y, [(0, 0), (0, 0), *((-a.before, -a.after) for a in axes)]), bias)
