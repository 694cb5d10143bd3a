"""Non-maximum suppression, and pooling over regions of interest.

Each is one loop, whose trips work on all classes or all regions at once.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BOOL, I32, I64
from ....dialects.onnx import ops
from ...sizes import Condition, Size, bounded, maximum, minimum
from ..builder import Aten, Tensor, aten_of
from ..builder.control import loop, repeat
from .checks import checked_positions
from .registry import lowers
from .scatters import true_positions
from .widening import Compute


def _corners(aten: Aten, boxes: Tensor, is_centred: bool) -> tuple[Tensor, Tensor]:
    first, second = aten.slice(boxes, 2, 0, 2), aten.slice(boxes, 2, 2, 4)
    if is_centred:
        return first - second / 2, first + second / 2
    return aten.minimum(first, second), aten.maximum(first, second)


def _overlaps(aten: Aten, low: Tensor, high: Tensor, chosen: Tensor) -> Tensor:
    """Intersection over union of the box chosen for each class with all boxes."""

    def area(sides: Tensor) -> Tensor:
        return aten.select(sides, 3, 0) * aten.select(sides, 3, 1)

    batch = aten.along(aten.iota(chosen.size(0)), 0, 3)
    own_low, own_high = (aten.index(corner, [batch, chosen]) for corner in (low, high))
    low, high = aten.unsqueeze(low, 1), aten.unsqueeze(high, 1)
    shared = area(aten.relu(aten.minimum(own_high, high) - aten.maximum(own_low, low)))
    return shared / (area(own_high - own_low) + area(high - low) - shared)


@lowers(ops.NonMaxSuppression)
def non_max_suppression(
    aten: Aten,
    op: ops.NonMaxSuppression,
    boxes: Tensor,
    scores: Tensor,
    most: Tensor | None,
    overlap: Tensor | None,
    threshold: Tensor | None,
) -> Tensor:
    scores = aten.ranked(scores, 3)
    batches, classes, count = scores.shape
    boxes = aten.with_shape(aten.ranked(boxes, 3), [batches, count, 4])
    rounds = minimum(maximum(most.as_size(), 0), count) if most else 0
    if 0 in (rounds, batches, classes):
        return aten.zeros([0, 3], I64)
    low, high = _corners(aten, boxes, bool(op.center_point_box))
    limit = overlap.reshape([]) if overlap else 0.0
    alive = scores > threshold.reshape([]) if threshold else aten.full(scores.shape, 1, dtype=BOOL)
    is_number = scores.eq(scores)

    def choose_best(trip: Size, carried: list[Any]) -> tuple[Condition, list[Tensor]]:
        alive, picks = carried
        standing = aten.choose(alive & is_number, scores, -math.inf)
        is_best = alive & standing.eq(aten.amax(standing, [2], True))
        found, best = aten.max(is_best.to(I32), 2, True)
        picks = aten.slice_scatter(picks, aten.choose(found > 0, best, -1), 2, trip, trip + 1)
        alive = alive & aten.iota(count).ne(best) & ~(_overlaps(aten, low, high, best) > limit)
        return aten.any(aten.flatten(alive), 0).as_condition(), [alive, picks]

    unfilled = aten.full([batches, classes, rounds], -1, dtype=I64)
    picks = loop(aten, rounds, [alive, unfilled], choose_best)[1]
    assert isinstance(picks, Tensor)
    filled = true_positions(aten.flatten(picks) >= 0)
    row, per_batch = filled // maximum(rounds, 1), maximum(classes, 1)
    chosen = aten.index_select(aten.flatten(picks), 0, filled)
    return aten.stack([row // per_batch, row % per_batch, chosen], 1)


class Sample(NamedTuple):
    """Along one axis, what one sample of every bin reads. Shaped [region, tap, bin]."""

    indices: Tensor
    exists: Tensor
    """Bins differ in their number of samples."""
    weights: Tensor | None = None


class Bins(NamedTuple):
    """One axis of all regions."""

    counts: Tensor
    most: Size
    sample: Callable[[Size], Sample]


def _largest(counts: Tensor) -> Size:
    aten = aten_of(counts)
    return bounded(aten.amax(aten.constant_pad_nd(aten.flatten(counts), [0, 1]), [0]).as_size(), 0)


def _pooled(
    x: Tensor, images: Tensor, rows: Bins, columns: Bins, shape: list[int], how: str
) -> Tensor:
    """The mean or the maximum of each bin's samples, and 0 for a bin that has none."""
    aten, pixels = aten_of(x), x.permute([0, 2, 3, 1])
    images = aten.along(checked_positions(images.to(I64), x.size(0)), 0, 5)
    neutral = 0.0 if how == "avg" else -math.inf

    def crossed(row: Tensor, column: Tensor) -> list[Tensor]:
        """To broadcast as [region, row tap, column tap, row, column]."""
        (regions, taps, bins), (_, other_taps, other_bins) = row.shape, column.shape
        return [
            row.reshape([regions, taps, 1, bins, 1]),
            column.reshape([regions, 1, other_taps, 1, other_bins]),
        ]

    def both(row: Tensor, column: Tensor) -> Tensor:
        first, second = crossed(row, column)
        return aten.unsqueeze(first & second if first.dtype is BOOL else first * second, -1)

    def add_sample(trip: Size, carried: list[Tensor]) -> list[Tensor]:
        across = maximum(columns.most, 1)
        row, column = rows.sample(trip // across), columns.sample(trip % across)
        terms = aten.index(pixels, [images, *crossed(row.indices, column.indices)])
        if row.weights and column.weights:
            terms = terms * both(row.weights, column.weights)
        terms = aten.choose(both(row.exists, column.exists), terms, neutral)
        if how == "avg":
            return [carried[0] + aten.sum(terms, [1, 2])]
        return [aten.maximum(carried[0], aten.amax(terms, [1, 2]))]

    result = [images.size(0), *shape, x.size(1)]
    (y,) = repeat(
        aten, rows.most * columns.most, [aten.full(result, neutral, dtype=x.dtype)], add_sample
    )
    counts = aten.flatten(both(rows.counts, columns.counts), 0, 2)
    y = aten.choose(counts > 0, y / counts if how == "avg" else y, 0)
    return aten.with_shape(y, result).permute([0, 3, 1, 2])


def _ends(aten: Aten, boxes: Tensor, axis: int) -> list[Tensor]:
    """From x1, y1, x2, y2, where each region starts and ends on axis 2 or 3 of the image."""
    return [aten.along(aten.select(boxes, 1, first + 3 - axis), 0, 3) for first in (0, 2)]


def _aligned_bins(aten: Aten, op: ops.RoiAlign, ends: list[Tensor], bins: int, size: Size) -> Bins:
    is_shifted = op.coordinate_transformation_mode == "half_pixel"
    start, end = (edge * op.spatial_scale - (0.5 if is_shifted else 0) for edge in ends)
    step = (end - start if is_shifted else aten.clamp(end - start, 1)) / bins
    if op.sampling_ratio > 0:
        most = op.sampling_ratio
        counts = aten.full(step.shape, float(most), dtype=step.dtype)
    else:
        counts = aten.relu(aten.ceil(step))
        most = _largest(counts)
    edges = start + aten.iota(bins, step.dtype) * step

    def sample(i: Size) -> Sample:
        places = edges + step * (2 * i + 1) / (aten.clamp(counts, 1) * 2)
        inside, nearest = (places >= -1) & (places <= size), aten.clamp(places, 0, size - 1)
        taps = aten.floor(nearest) + aten.constant([[0], [1]], step.dtype)
        weights = aten.choose(inside, 1 - aten.abs(taps - nearest), 0)
        return Sample(aten.clamp(taps.to(I64), 0, size - 1), counts > i, weights)

    return Bins(counts, most, sample)


@lowers(ops.RoiAlign, compute=Compute.FLOAT32)
def roi_align(aten: Aten, op: ops.RoiAlign, x: Tensor, boxes: Tensor, images: Tensor) -> Tensor:
    """In max mode, ONNX's tests take the largest weighted corner, not the largest sample."""
    if op.mode not in ("avg", "max"):
        raise Invalid(f"has an unknown mode, {op.mode!r}")
    if op.coordinate_transformation_mode not in ("half_pixel", "output_half_pixel"):
        raise Invalid("has an unknown coordinate_transformation_mode")
    x, boxes = aten.ranked(x, 4), aten.with_shape(aten.ranked(boxes, 2), [None, 4])
    shape = _checked([op.output_height, op.output_width])
    rows, columns = (
        _aligned_bins(aten, op, _ends(aten, boxes, axis), bins, x.size(axis))
        for axis, bins in enumerate(shape, 2)
    )
    return _pooled(x, aten.with_shape(images, [boxes.size(0)]), rows, columns, shape, op.mode)


def _checked(shape: list[int]) -> list[int]:
    if len(shape) != 2 or min(shape) < 1:
        raise Invalid(f"needs a positive height and width for its bins, not {shape}")
    return shape


def _whole_bins(aten: Aten, ends: list[Tensor], bins: int, size: Size) -> Bins:
    start, end = (aten.trunc(edge + aten.sign(edge) / 2) for edge in ends)
    step, steps = aten.clamp(end - start + 1, 1) / bins, aten.iota(bins, start.dtype)
    first = aten.clamp(aten.floor(steps * step) + start, 0, size).to(I64)
    counts = aten.clamp(aten.ceil((steps + 1) * step) + start, 0, size).to(I64) - first

    def sample(i: Size) -> Sample:
        return Sample(aten.clamp(first + i, 0, size - 1), counts > i)

    return Bins(counts, _largest(counts), sample)


@lowers(ops.MaxRoiPool, compute=Compute.FLOAT32)
def max_roi_pool(aten: Aten, op: ops.MaxRoiPool, x: Tensor, rois: Tensor) -> Tensor:
    x, rois = aten.ranked(x, 4), aten.with_shape(aten.ranked(rois, 2), [None, 5])
    boxes, shape = aten.slice(rois, 1, 1) * op.spatial_scale, _checked(op.pooled_shape)
    rows, columns = (
        _whole_bins(aten, _ends(aten, boxes, axis), bins, x.size(axis))
        for axis, bins in enumerate(shape, 2)
    )
    return _pooled(x, aten.select(rois, 1, 0), rows, columns, shape, "max")
