"""Regions of interest and non-maximum suppression."""

from __future__ import annotations

import math
from itertools import product

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import ops
from ..resources import reserve
from ..values import Array
from .common import rounds_once
from .registry import kernel
from .sampling import Neighbours, neighbours


def _image(x: Array, index: float) -> Array:
    if not 0 <= index < len(x):
        raise Invalid(f"has batch index {index} for a batch of {len(x)}")
    return x[int(index)]


def _bin_samples(op: ops.RoiAlign, ends: Array, bins: int, size: int) -> Neighbours:
    """Along one axis of one region, shaped [bin, sample]."""
    start, end = ends * op.spatial_scale
    if op.version >= 16 and op.coordinate_transformation_mode == "half_pixel":
        start, length = start - 0.5, (end - 0.5) - (start - 0.5)
    else:
        length = max(end - start, 1)
    count = op.sampling_ratio if op.sampling_ratio > 0 else max(math.ceil(length / bins), 0)
    reserve((bins, count), 8)
    places = start + (np.arange(bins)[:, None] + (np.arange(count) + 0.5) / count) * length / bins
    inside = (places >= -1) & (places <= size)
    found = neighbours(np.clip(places, 0, size - 1))
    return [(np.minimum(index, size - 1), weight * inside) for index, weight in found]


@kernel(ops.RoiAlign)
@rounds_once
def roi_align(op: ops.RoiAlign, x: Array, rois: Array, batch_indices: Array) -> Array:
    shape = (len(rois), x.shape[1], op.output_height, op.output_width)
    reserve(shape, x.itemsize)
    y = np.zeros(shape, x.dtype)
    for pooled, roi, batch in zip(y, rois, batch_indices, strict=True):
        rows = _bin_samples(op, roi[1::2], op.output_height, x.shape[2])
        columns = _bin_samples(op, roi[::2], op.output_width, x.shape[3])
        reserve((4, x.shape[1], rows[0][0].size, columns[0][0].size), 8)
        # [corner, channel, bin row, sample row, bin column, sample column]
        terms = np.array(
            [
                _image(x, batch)[:, i[..., None, None], j] * (u[..., None, None] * v)
                for (i, u), (j, v) in product(rows, columns)
            ]
        )
        # In max mode, ONNX's tests take the largest weighted corner, not the largest sample.
        if terms.size:
            pooled[...] = terms.max((0, 3, 5)) if op.mode == "max" else terms.sum(0).mean((2, 4))
    return y


def _bins(ends: Array, count: int) -> list[slice]:
    start, end = (int(math.copysign(math.floor(abs(float(x)) + 0.5), x)) for x in ends)
    step = np.float32(max(end - start + 1, 1)) / count
    edges = ((math.floor(i * step), math.ceil((i + 1) * step)) for i in range(count))
    return [slice(max(start + low, 0), max(start + high, 0)) for low, high in edges]


@kernel(ops.MaxRoiPool)
@rounds_once
def max_roi_pool(op: ops.MaxRoiPool, x: Array, rois: Array) -> Array:
    height, width = op.attribute("pooled_shape")
    reserve((len(rois), x.shape[1], height, width), x.itemsize)
    y = np.zeros((len(rois), x.shape[1], height, width), x.dtype)
    for pooled, roi in zip(y, rois):
        corners = roi[1:] * op.spatial_scale
        rows, columns = _bins(corners[1::2], height), _bins(corners[::2], width)
        for (i, row), (j, column) in product(enumerate(rows), enumerate(columns)):
            if (window := _image(x, roi[0])[:, row, column]).size:
                pooled[:, i, j] = window.max((1, 2))
    return y


def _survivors(low: Array, high: Array, order: Array, most: int, overlap: Array) -> list[int]:
    areas = (high - low).prod(1)
    kept: list[int] = []
    while len(order) and len(kept) < most:
        best, order = order[0], order[1:]
        kept.append(best)
        sides = np.minimum(high[best], high[order]) - np.maximum(low[best], low[order])
        shared = np.maximum(sides, 0).prod(1)
        order = order[~(shared / (areas[best] + areas[order] - shared) > overlap)]
    return kept


@kernel(ops.NonMaxSuppression)
def non_max_suppression(
    op: ops.NonMaxSuppression,
    boxes: Array,
    scores: Array,
    most: Array | None = None,
    overlap: Array | None = None,
    threshold: Array | None = None,
) -> Array:
    if boxes.shape != (len(scores), scores.shape[-1], 4):
        raise Invalid(f"has boxes {list(boxes.shape)} for scores {list(scores.shape)}")
    low, high = boxes[..., :2], boxes[..., 2:]
    if op.center_point_box:
        low, high = low - high / 2, low + high / 2
    else:
        low, high = np.minimum(low, high), np.maximum(low, high)
    limits = 0 if most is None else most.item(), np.zeros(()) if overlap is None else overlap
    selected: list[tuple[int, int, int]] = []
    for batch, kind in np.ndindex(*scores.shape[:2]):
        order = np.argsort(-scores[batch, kind], stable=True)
        if threshold is not None:
            order = order[scores[batch, kind, order] > threshold]
        selected += ((batch, kind, i) for i in _survivors(low[batch], high[batch], order, *limits))
    return np.array(selected, np.int64).reshape(-1, 3)
