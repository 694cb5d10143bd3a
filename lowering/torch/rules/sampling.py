"""Operators that read images between their pixels: GridSample, its AffineGrid, and DeformConv."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import F64, I64
from ....dialects.onnx import ops
from ...sizes import Size, UnknownRank, bounded, maximum, product
from ..builder import Aten, Tensor, aten_of
from ..windows import forward_axes
from .registry import lowers
from .resize import cubic_weight
from .unfolding import window_positions
from .widening import Compute

MODES = ["linear", "nearest", "cubic"]
PADDINGS = ["zeros", "border", "reflection"]
"""Both in the order of PyTorch's codes."""


class Sampling(NamedTuple):
    mode: str
    padding_mode: str
    align_corners: bool


class Taps(NamedTuple):
    """Along one axis, the pixels that each sample reads, as [batch, tap, sample]."""

    positions: Tensor
    weights: Tensor | None


def _taps(places: Tensor, mode: str = "linear") -> Taps:
    aten, places = aten_of(places), aten_of(places).unsqueeze(places, 1)
    if mode == "nearest":
        return Taps(aten.round(places), None)
    steps = [[0], [1]] if mode == "linear" else [[-1], [0], [1], [2]]
    positions = aten.floor(places) + aten.constant(steps, places.dtype)
    distance = aten.abs(positions - places)
    return Taps(positions, 1 - distance if mode == "linear" else cubic_weight(distance, -0.75))


def _sampled(images: Tensor, axes: Sequence[Taps]) -> Tensor:
    """From [batch, channel, ...] to [batch, sample, channel]. Pixels outside are zero."""
    aten, rank = aten_of(images), len(axes)

    def crossed(x: Tensor, axis: int) -> Tensor:
        """With an axis for the taps of each spatial axis."""
        return x.reshape([x.size(0), *[1] * axis, x.size(1), *[1] * (rank - 1 - axis), x.size(2)])

    indices = [aten.along(aten.iota(images.size(0)), 0, rank + 2)]
    inside = weights = None
    for axis, (taps, size) in enumerate(zip(axes, images.shape[2:])):
        positions = crossed(taps.positions, axis)
        within = (positions >= 0) & (positions < size)
        indices.append(aten.choose(within, positions, 0).to(I64))
        inside = inside & within if inside else within
        if taps.weights:
            weights = crossed(taps.weights, axis) * (weights or 1)
    assert inside is not None
    read = aten.index(images.permute([0, *range(2, rank + 2), 1]), indices)
    terms = read * aten.unsqueeze(weights, -1) if weights else read
    terms = aten.choose(aten.unsqueeze(inside, -1), terms, 0)
    return aten.sum(terms, list(range(1, rank + 1))) if weights else aten.flatten(terms, 1, -2)


def _grid_taps(how: Sampling, unit: Tensor, size: Size) -> Taps:
    aten = aten_of(unit)

    def folded(places: Tensor) -> Tensor:
        if how.padding_mode == "reflection":
            start, span = (0.0, maximum(size - 1, 1)) if how.align_corners else (-0.5, size)
            places = start - aten.abs((places - start) % (2 * span) - span) + span
        return places if how.padding_mode == "zeros" else aten.clamp(places, 0, size - 1)

    places = (unit + 1) / 2 * (size - 1) if how.align_corners else ((unit + 1) * size - 1) / 2
    positions, weights = _taps(places if how.mode == "cubic" else folded(places), how.mode)
    return Taps(folded(positions), weights)


def gathered(x: Tensor, grid: Tensor, how: Sampling) -> Tensor:
    aten = aten_of(x)
    units = aten.flatten(grid, 1, -2)
    axes = [_grid_taps(how, aten.select(units, 2, -1 - i), n) for i, n in enumerate(x.shape[2:])]
    is_blended = how.mode != "nearest" and x.dtype.kind not in ("float", "complex")
    y = _sampled(x.to(F64) if is_blended else x, axes).to(x.dtype)
    return aten.transpose(y, 1, 2).reshape([*x.shape[:2], *grid.shape[1:-1]])


@lowers(ops.GridSample, compute=Compute.FLOAT32)
def grid_sample(aten: Aten, op: ops.GridSample, x: Tensor, grid: Tensor) -> Tensor:
    if op.mode not in MODES or op.padding_mode not in PADDINGS:
        raise Invalid(f"has an unknown mode, {op.mode!r}, or padding_mode, {op.padding_mode!r}")
    if (rank := grid.rank if x.sizes is None else x.rank) < 3:
        raise Invalid("needs an input of rank 3 or more")
    x = aten.ranked(x, rank)
    grid = aten.with_shape(aten.ranked(grid, rank), [x.size(0), *[None] * (rank - 2), rank - 2])
    how = Sampling(op.mode, op.padding_mode, bool(op.align_corners))
    if x.dtype is grid.dtype and rank == 4 and how[:2] == ("linear", "zeros"):
        return aten.grid_sampler(x, grid, 0, 0, how.align_corners)
    return gathered(x, grid, how)


@lowers(ops.AffineGrid, compute=Compute.FLOAT32)
def affine_grid(aten: Aten, op: ops.AffineGrid, theta: Tensor, size: Tensor) -> Tensor:
    theta = aten.ranked(theta, 3)
    rank = theta.size(1) if isinstance(theta.size(1), int) else size.numel - 2
    if not isinstance(rank, int):
        raise UnknownRank
    theta = aten.with_shape(theta, [None, rank, rank + 1])
    sizes = [bounded(n, 0) for n in aten.with_shape(size, [rank + 2]).ints()[2:]]

    def column(index: int) -> Tensor:
        return aten.select(theta, 2, index).reshape([theta.size(0), *[1] * rank, rank])

    grid = column(rank)
    for axis, n in enumerate(sizes):
        steps = aten.iota(n, theta.dtype) * 2
        units = (steps / maximum(n - 1, 1) if op.align_corners else (steps + 1) / n) - 1
        grid = grid + aten.along(units, axis + 1, rank + 2) * column(rank - 1 - axis)
    return grid


@lowers(ops.DeformConv, compute=Compute.FLOAT32)
def deform_conv(
    aten: Aten,
    op: ops.DeformConv,
    x: Tensor,
    w: Tensor,
    offset: Tensor,
    bias: Tensor | None,
    mask: Tensor | None,
) -> Tensor:
    x = aten.ranked(x, w.rank)
    axes = forward_axes(op, x.shape[2:], op.kernel_shape or w.shape[2:])
    counts = [bounded(axis.windows(), 0) for axis in axes]
    taps, windows = product(axis.kernel for axis in axes), product(counts)
    parts, channels = x.size(0) * op.offset_group, x.size(1) // op.offset_group
    offsets = offset.reshape([parts, taps, len(axes), windows])
    places = [
        aten.flatten(aten.select(offsets, 2, i) + (positions - axis.before).to(x.dtype), 1)
        for i, (axis, positions) in enumerate(zip(axes, window_positions(aten, axes)))
    ]
    patches = _sampled(x.reshape([parts, channels, *x.shape[2:]]), [_taps(at) for at in places])
    if mask:
        patches = patches * mask.reshape([parts, taps * windows, 1])
    terms = w.size(1) * taps
    columns = aten.transpose(patches, 1, 2).reshape([x.size(0), op.group, terms, windows])
    y = w.reshape([op.group, w.size(0) // op.group, terms]) @ columns
    y = y.reshape([x.size(0), w.size(0), *counts])
    return y + aten.along(bias, 1, y.rank) if bias else y
