"""Max and average pools."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from ...dialects.dtypes import I64
from ..values import Array
from .operands import Ints, along, per_axis
from .pads import surrounded
from .registry import FLOAT, HALF, REAL, kernel


class _Axis(NamedTuple):
    """The windows along one axis."""

    size: int
    taps: int
    stride: int
    pad: int
    dilation: int
    windows: int

    @property
    def widths(self) -> tuple[int, int]:
        reach = (self.windows - 1) * self.stride + (self.taps - 1) * self.dilation + 1
        return self.pad, max(reach - self.pad - self.size, 0)

    @property
    def starts(self) -> Array:
        return np.arange(self.windows) * self.stride - self.pad

    def views(self, padded: Array, axis: int) -> Iterator[Array]:
        """For each tap, what it reads in every window."""
        for start in range(0, self.taps * self.dilation, self.dilation):
            end = start + (self.windows - 1) * self.stride + 1
            yield padded[along(axis, slice(start, end, self.stride))]


def _axes(
    rank: int, x: Array, taps: Ints, strides: Ints, pads: Ints, dilations: Ints, ceil_mode: bool
) -> dict[int, _Axis]:
    if x.ndim - rank not in (1, 2) or 0 in x.shape[-rank - 1 :]:
        raise ValueError(f"cannot pool {rank} axes of shape {list(x.shape)}")
    axes: dict[int, _Axis] = {}
    for axis, count, stride, pad, dilation in zip(
        range(x.ndim - rank, x.ndim),
        per_axis(taps, rank, "kernel size", 1),
        per_axis(strides or taps, rank, "stride", 1),
        per_axis(pads, rank, "padding", 0),
        per_axis(dilations, rank, "dilation", 1),
    ):
        if pad > count // 2:
            raise ValueError(f"has padding {pad}, which is over half its kernel size {count}")
        size = x.shape[axis]
        room = size + 2 * pad - (count - 1) * dilation - 1
        windows = (room + (stride - 1) * ceil_mode) // stride + 1
        windows -= ceil_mode and (windows - 1) * stride >= size + pad
        if windows < 1:
            raise ValueError(f"has a window that is larger than its padded input of size {size}")
        axes[axis] = _Axis(size, count, stride, pad, dilation, windows)
    return axes


def _pooled(function: np.ufunc, x: Array, axes: dict[int, _Axis], fill: float) -> Array:
    """One axis after the other, which reads less than whole windows would."""
    x = surrounded(x, [windows.widths for windows in axes.values()], fill)
    for axis, windows in axes.items():
        x = reduce(function, windows.views(x, axis))
    return x


def _lowest(x: Array) -> float:
    return -np.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min


def _max_pool(
    rank: int, x: Array, taps: Ints, strides: Ints, pads: Ints, dilations: Ints, ceil_mode: bool
) -> Array:
    axes = _axes(rank, x, taps, strides, pads, dilations, ceil_mode)
    return _pooled(np.maximum, x, axes, _lowest(x))


def _max_pool_with_indices(
    rank: int, x: Array, taps: Ints, strides: Ints, pads: Ints, dilations: Ints, ceil_mode: bool
) -> tuple[Array, Array]:
    """The first of equal maxima wins, but the last NaN. Indices count within a channel."""
    axes = _axes(rank, x, taps, strides, pads, dilations, ceil_mode)
    widths = [windows.widths for windows in axes.values()]
    positions = np.arange(np.prod(x.shape[-rank:])).reshape(x.shape[-rank:])
    positions = surrounded(positions, widths, -1)
    x = surrounded(x, widths, _lowest(x))
    positions = np.broadcast_to(positions, x.shape)
    for axis, windows in reversed(axes.items()):
        candidates = zip(windows.views(x, axis), windows.views(positions, axis))
        x, positions = next(candidates)
        for value, position in candidates:
            wins = (value > x) | (value != value) | (positions < 0)
            x, positions = np.where(wins, value, x), np.where(wins, position, positions)
    return x, positions


def _avg_pool(
    rank: int,
    x: Array,
    taps: Ints,
    strides: Ints,
    pads: Ints,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None = None,
) -> Array:
    axes = _axes(rank, x, taps, strides, pads, [1], ceil_mode)
    if rank == 3 and any(windows.size < windows.taps for windows in axes.values()):
        raise ValueError("has a window that is larger than its input")
    if divisor_override == 0:
        raise ValueError("has a divisor of zero")
    divisor = np.ones((), np.int64)
    for windows in axes.values():
        margin = windows.pad if count_include_pad else 0
        ends = np.minimum(windows.starts + windows.taps, windows.size + margin)
        divisor = np.multiply.outer(divisor, ends - np.maximum(windows.starts, -margin))
    divisor = divisor_override or divisor.astype(x.dtype)
    sums = _pooled(np.add, x, axes, 0)
    return sums / divisor if x.dtype.kind == "f" else (sums - np.fmod(sums, divisor)) // divisor


for _rank in (1, 2, 3):
    _name = f"max_pool{_rank}d"
    kernel(_name, FLOAT if _rank == 1 else REAL, widen=True)(partial(_max_pool, _rank))
    kernel(f"{_name}_with_indices", REAL, widen=True)(partial(_max_pool_with_indices, _rank))
    _types = (FLOAT - HALF if _rank == 3 else FLOAT) | {I64}
    kernel(f"avg_pool{_rank}d", _types, widen=True)(partial(_avg_pool, _rank))
