"""Upsampling and grid sampling. Coordinates are rounded as PyTorch rounds them."""

from __future__ import annotations

import math
from itertools import product

import numpy as np

from ...dialects.dtypes import U8
from ..resources import reserve
from ..values import Array
from .operands import Ints, same_type
from .registry import FLOAT, kernel

_NEAREST, _BICUBIC = 1, 2
_ZEROS, _REFLECTION = 0, 2


def _check_sizes(x: Array, sizes: Ints) -> None:
    if x.ndim != 4 or len(sizes) != 2 or min(*x.shape[1:], *sizes) < 1:
        raise ValueError(f"cannot resize shape {list(x.shape)} to {list(sizes)}")
    reserve([*x.shape[:2], *sizes], x.itemsize)


def _step(size: int, new_size: int, scale: float | None) -> float:
    return 1 / scale if scale and scale > 0 else size / new_size


@kernel("upsample_nearest2d", FLOAT | {U8})
def upsample_nearest(x: Array, sizes: Ints, *scales: float | None) -> Array:
    _check_sizes(x, sizes)
    if x.shape[2:] == tuple(sizes):
        return x
    for axis in (3, 2):
        size, new_size = x.shape[axis], sizes[axis - 2]
        # PyTorch ignores the scale where it sees a copy or a doubling, but only in small images.
        is_plain = new_size in (size, 2 * size) and sum(sizes) <= 128
        step = np.float32(_step(size, new_size, None if is_plain else scales[axis - 2]))
        sources = (np.arange(new_size, dtype=np.float32) * step).astype(np.intp)
        x = x.take(np.minimum(sources, size - 1), axis)
    return x


@kernel("upsample_bilinear2d", FLOAT, widen=True)
def upsample_bilinear(x: Array, sizes: Ints, align_corners: bool, *scales: float | None) -> Array:
    _check_sizes(x, sizes)
    for axis in (3, 2):
        size, new_size = x.shape[axis], sizes[axis - 2]
        if size == new_size:
            continue
        targets = np.arange(new_size, dtype=x.dtype)
        if align_corners:
            sources = targets * ((size - 1) / max(new_size - 1, 1))
        else:
            sources = np.maximum((targets + 0.5) * _step(size, new_size, scales[axis - 2]) - 0.5, 0)
        low = np.minimum(sources.astype(np.intp), size - 1)
        share = (sources - low).astype(x.dtype).clip(0, 1).reshape(-1, *[1] * (3 - axis))
        x = x.take(low, axis) * (1 - share) + x.take(np.minimum(low + 1, size - 1), axis) * share
    return x


def _folded(position: Array, size: int, padding: int, align_corners: bool) -> Array:
    """Where a position beyond the edge reads from."""
    if padding == _REFLECTION:
        start, span = (0, size - 1) if align_corners else (-0.5, size)
        position = start + span - abs(abs(position - start) % max(2 * span, 1) - span)
    return position if padding == _ZEROS else np.fmin(np.fmax(position, 0), size - 1)


def _cubic(distance: Array) -> Array:
    near = (1.25 * distance - 2.25) * distance * distance + 1
    return np.where(distance <= 1, near, ((-0.75 * distance + 3.75) * distance - 6) * distance + 3)


def _taps(
    grid: Array, size: int, mode: int, padding: int, align_corners: bool
) -> list[tuple[Array, Array]]:
    """The positions that are read along one axis, each with its weight."""
    position = (grid + 1) * ((size - 1) / 2) if align_corners else (grid + 1) * (size / 2) - 0.5
    if mode == _BICUBIC:
        taps = [np.floor(position) + offset for offset in (-1, 0, 1, 2)]
        return [(_folded(t, size, padding, align_corners), _cubic(abs(t - position))) for t in taps]
    position = _folded(position, size, padding, align_corners)
    if mode == _NEAREST:
        return [(np.rint(position), np.ones_like(position))]
    low = np.floor(position)
    return [(low, low + 1 - position), (low + 1, position - low)]


@kernel("grid_sampler", FLOAT, widen=True)
def grid_sampler(x: Array, grid: Array, mode: int, padding: int, align_corners: bool) -> Array:
    same_type(x, grid)
    sizes = x.shape[2:]
    if x.ndim not in (4, 5) or grid.ndim != x.ndim or 0 in sizes:
        raise ValueError("needs an input and a grid that both have rank 4 or 5")
    if (len(grid), grid.shape[-1]) != (len(x), len(sizes)):
        raise ValueError(f"cannot sample shape {list(x.shape)} on grid {list(grid.shape)}")
    if not 0 <= mode <= (_BICUBIC if x.ndim == 4 else _NEAREST) or not 0 <= padding <= _REFLECTION:
        raise ValueError(f"has no mode {mode} with padding {padding} at rank {x.ndim}")
    reserve(shape := (*grid.shape[:-1], x.shape[1]), x.itemsize)
    result, channels_last = np.zeros(shape, x.dtype), np.moveaxis(x, 1, -1)
    images = np.arange(len(x)).reshape(-1, *[1] * len(sizes))
    per_axis = [
        _taps(grid[..., -1 - axis], size, mode, padding, align_corners)
        for axis, size in enumerate(sizes)
    ]
    for corner in product(*per_axis):
        inside = np.all([(at >= 0) & (at < size) for (at, _), size in zip(corner, sizes)], 0)
        values = channels_last[images, *[np.where(inside, at, 0).astype(int) for at, _ in corner]]
        weight = np.asarray(math.prod(weight for _, weight in corner))
        result += np.where(inside[..., None], values, 0) * weight[..., None]
    return np.moveaxis(result, -1, 1)
