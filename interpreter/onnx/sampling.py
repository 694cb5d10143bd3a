"""Operators that read images between their pixels: GridSample and DeformConv."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from ...dialects.onnx import ops
from ..resources import reserve
from ..values import Array
from .common import along, ints, rounds_once
from .registry import kernel
from .resize import cubic_weight
from .windows import sliding_axes, window_counts

Neighbours = list[tuple[Array, Array]]
"""Along one axis, the index and weight of each pixel that a sample reads."""


def neighbours(places: Array, mode: str = "linear") -> Neighbours:
    if mode == "nearest":
        return [(np.rint(places).astype(np.int64), np.ones_like(places))]
    low = np.floor(places)
    index, share = low.astype(np.int64), places - low
    if "cubic" in mode:
        return [(index + k, cubic_weight(np.abs(share - k), -0.75)) for k in range(-1, 3)]
    return [(index, 1 - share), (index + 1, share)]


def _sample(images: Array, axes: Sequence[Neighbours]) -> Array:
    """From [batch, channel, ...], at places shaped [batch, ...]. Pixels outside are zero."""
    places = axes[0][0][0]
    shape = (*places.shape, images.shape[1])
    reserve(shape, 8)
    pixels = np.moveaxis(images, 1, -1)
    total = np.zeros(shape, complex if images.dtype.kind == "c" else float)
    batch = along(np.arange(len(images)), 0, places.ndim)
    for corner in product(*axes):
        indices, weights = zip(*corner)
        inside = np.all([(i >= 0) & (i < n) for i, n in zip(indices, images.shape[2:])], 0)
        values = pixels[(batch, *(np.where(inside, i, 0) for i in indices))]
        if images.dtype.kind in "iu" and all(len(axis) == 1 for axis in axes):  # Stays exact.
            return np.moveaxis(np.where(inside[..., None], values, 0), -1, 1)
        total += np.where(inside[..., None], values * np.prod(weights, 0)[..., None], 0)
    return np.moveaxis(total, -1, 1)


def _reflected(places: Array, size: int, align_corners: int) -> Array:
    low, span = (0, size - 1) if align_corners else (-0.5, size)
    return low + span - np.abs((places - low) % (2 * span) - span) if span else places * 0


@kernel(ops.GridSample)
@rounds_once
def grid_sample(op: ops.GridSample, x: Array, grid: Array) -> Array:
    def bounded(places: Array, size: int) -> Array:
        if op.padding_mode == "reflection":
            places = _reflected(places, size, op.align_corners)
        return places if op.padding_mode == "zeros" else np.clip(places, 0, size - 1)

    axes: list[Neighbours] = []
    for size, unit in zip(x.shape[2:], np.moveaxis(grid, -1, 0)[::-1], strict=True):
        places = (unit + 1) / 2 * (size - 1) if op.align_corners else ((unit + 1) * size - 1) / 2
        found = neighbours(places if "cubic" in op.mode else bounded(places, size), op.mode)
        axes.append([(bounded(index, size).astype(np.int64), weight) for index, weight in found])
    return _sample(x, axes)


@kernel(ops.AffineGrid)
@rounds_once
def affine_grid(op: ops.AffineGrid, theta: Array, size: Array) -> Array:
    sizes = ints(size)[2:]
    reserve((len(theta), *sizes, len(sizes) + 1), 8)
    units = (
        np.linspace(-1, 1, n) if op.align_corners else (2 * np.arange(n) + 1) / n - 1 for n in sizes
    )
    points = np.stack([*np.meshgrid(*units, indexing="ij")[::-1], np.ones(sizes)], -1)
    return np.einsum("nij,...j->n...i", theta, points)


@kernel(ops.DeformConv)
@rounds_once
def deform_conv(
    op: ops.DeformConv,
    x: Array,
    w: Array,
    offset: Array,
    bias: Array | None = None,
    mask: Array | None = None,
) -> Array:
    axes = sliding_axes(op, x.shape[2:], w.shape[2:])
    rank, counts, parts = len(axes), window_counts(axes), len(x) * op.offset_group
    taps, windows = math.prod(w.shape[2:]), math.prod(counts)
    offsets = offset.reshape(parts, taps, rank, windows)
    in_kernel, in_output = (np.indices(shape).reshape(rank, -1) for shape in (w.shape[2:], counts))
    places = (
        offsets[:, :, i] + (in_kernel[i, :, None] * a.dilation + in_output[i] * a.stride - a.before)
        for i, a in enumerate(axes)
    )
    images = x.reshape(parts, x.shape[1] // op.offset_group, *x.shape[2:])
    patches = _sample(images, [neighbours(axis) for axis in places])
    if mask is not None:
        patches = patches * mask.reshape(parts, 1, taps, windows)
    weights = w.reshape(op.group, len(w) // op.group, w.shape[1] * taps)
    y = weights @ patches.reshape(len(x), op.group, w.shape[1] * taps, windows)
    y = y.reshape(len(x), len(w), *counts)
    return y if bias is None else y + along(bias, 1, y.ndim)
