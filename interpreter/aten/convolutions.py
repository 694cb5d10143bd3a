"""Convolution as matrix products."""

from __future__ import annotations

import math
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..resources import reserve
from ..values import Array
from .operands import Ints, per_axis, same_type
from .pads import surrounded
from .registry import REAL, kernel

_BLOCK = 1 << 17
"""Elements of gathered windows that stay in the cache until they are multiplied."""
_SHORT_ROW = 100


@kernel("convolution", REAL, widen=True)
def convolution(
    x: Array,
    weight: Array,
    bias: Array | None,
    strides: Ints,
    pads: Ints,
    dilations: Ints,
    transposed: bool,
    output_pads: Ints,
    groups: int,
) -> Array:
    same_type(x, weight, bias)
    rank = x.ndim - 2
    if weight.ndim != x.ndim or not 1 <= rank <= 3:
        raise ValueError("needs an input and weights that both have rank 3, 4 or 5")
    taken = len(weight) if transposed else weight.shape[1] * groups
    if groups < 1 or len(weight) % groups or x.shape[1] != taken or 0 in weight.shape[2:]:
        raise ValueError(
            f"cannot apply weights of shape {list(weight.shape)} in {groups} groups"
            f" to shape {list(x.shape)}"
        )
    strides = per_axis(strides, rank, "stride", 1)
    pads = per_axis(pads, rank, "padding", 0)
    dilations = per_axis(dilations, rank, "dilation", 1)
    if transposed:
        extras = per_axis(output_pads, rank, "output padding", 0)
        result = _transposed(x, weight, strides, pads, dilations, extras, groups)
    else:
        padded = surrounded(x, [(pad, pad) for pad in pads], 0)
        result = _forward(padded, weight, strides, dilations, groups)
    if bias is not None:
        if bias.shape != result.shape[1:2]:
            raise ValueError(f"needs a bias for each of its {result.shape[1]} channels")
        result += bias.reshape(-1, *[1] * rank)
    return result


def _windows(x: Array, taps: Ints, strides: Ints, dilations: Ints) -> Array:
    """A view of shape [batch, channels, *taps, *windows]."""
    counts = [
        (size - (count - 1) * dilation - 1) // stride + 1
        for size, count, stride, dilation in zip(x.shape[2:], taps, strides, dilations)
    ]
    if min(counts) < 1:
        raise ValueError(f"has a kernel larger than its padded input of size {list(x.shape[2:])}")
    steps = [step * n for by in (dilations, strides) for step, n in zip(x.strides[2:], by)]
    return as_strided(x, (*x.shape[:2], *taps, *counts), (*x.strides[:2], *steps))


def _forward(x: Array, weight: Array, strides: Ints, dilations: Ints, groups: int) -> Array:
    taps = weight.shape[2:]
    windows = _windows(x, taps, strides, dilations)
    shape = windows.shape[x.ndim :]
    is_flat = strides == (1, 1) and taps != (1, 1) and x.flags.c_contiguous and x.size
    if is_flat and groups == 1 and 0 < 2 * len(weight) <= x.shape[1] and x.shape[3] < 2 * shape[1]:
        return _shifted_sum(x, weight, dilations, shape)
    if not is_flat or not x.shape[3] // 2 < shape[1] < _SHORT_ROW:
        return _multiplied(windows, weight, groups)
    # Short rows are slow to gather. Read on across their ends, and skip those results.
    length = (shape[0] - 1) * x.shape[3] + shape[1]
    flat = as_strided(x, (*windows.shape[:4], length), (*windows.strides[:4], x.itemsize))
    result = _multiplied(flat, weight, groups)
    steps = (*result.strides[:2], x.shape[3] * x.itemsize, x.itemsize)
    return as_strided(result, (*result.shape[:2], *shape), steps).copy()


def _shifted_sum(x: Array, weight: Array, dilations: Ints, shape: Ints) -> Array:
    """With fewer filters than channels, multiplying first leaves less to gather."""
    filters, channels, *taps = weight.shape
    (height, width), row = shape, x.shape[3]
    reserve([len(x), filters, height, row], x.itemsize)
    stacked = weight.transpose(2, 3, 0, 1).reshape(-1, channels)
    result = np.empty((len(x), filters, height, width), x.dtype)
    span = (taps[0] - 1) * dilations[0]
    band = max(4 * _BLOCK // (len(stacked) * row) - span, 4 * span, 1)
    reserve([len(stacked), min(band, height) + span, row], x.itemsize)
    for image, top in product(range(len(x)), range(0, height, band)):
        rows = min(band, height - top)
        part = x[image, :, top : top + rows + span].reshape(channels, -1)
        terms = (stacked @ part).reshape(*taps, filters, -1)
        total = np.zeros((filters, rows * row), x.dtype)
        length = (rows - 1) * row + width
        for down, right in np.ndindex(*taps):
            start = down * dilations[0] * row + right * dilations[1]
            total[:, :length] += terms[down, right, :, start : start + length]
        result[image, :, top : top + rows] = total.reshape(filters, rows, row)[..., :width]
    return result


def _multiplied(windows: Array, weight: Array, groups: int) -> Array:
    batch, counts = len(windows), windows.shape[weight.ndim :]
    depth, positions = math.prod(weight.shape[1:]), math.prod(counts)
    reserve([batch, len(weight), positions], weight.itemsize)
    filters = weight.reshape(groups, len(weight) // groups, depth)
    shape = (batch, len(weight), *counts)
    if depth == weight.shape[1] or windows.size <= _BLOCK:  # A 1x1 kernel needs no gathering.
        return (filters @ windows.reshape(batch, groups, depth, positions)).reshape(shape)
    result = np.empty((batch, *filters.shape[:2], positions), weight.dtype)
    windows = windows.reshape(batch, groups, weight.shape[1], *windows.shape[2:])
    # A block is several whole groups, or else some rows of one.
    row = positions // counts[0]
    group_step = max(_BLOCK // (depth * positions), 1)
    row_step = max(_BLOCK // (depth * row), 256 // row, 1)
    reserve([depth, min(row_step, counts[0]), row], weight.itemsize)
    for image, group, top in np.ndindex(batch, -(-groups // group_step), -(-counts[0] // row_step)):
        some = slice(group * group_step, (group + 1) * group_step)
        rows = slice(top * row_step, (top + 1) * row_step)
        block = windows[image, some, ..., rows, *[slice(None)] * (len(counts) - 1)]
        target = result[image, some, :, rows.start * row : rows.stop * row]
        np.matmul(filters[some], block.reshape(len(block), depth, -1), out=target)
    return result.reshape(shape)


def _transposed(
    x: Array, weight: Array, strides: Ints, pads: Ints, dilations: Ints, extras: Ints, groups: int
) -> Array:
    """Each tap adds a matrix product to a strided part of the result, which is then cropped."""
    if any(extra >= max(pair) for extra, *pair in zip(extras, strides, dilations)):
        raise ValueError("needs output padding that is less than its stride or dilation")
    sizes, taps = x.shape[2:], weight.shape[2:]
    spans = [(size - 1) * stride + 1 for size, stride in zip(sizes, strides)]
    whole = [s + (n - 1) * d + extra for s, n, d, extra in zip(spans, taps, dilations, extras)]
    if 0 in sizes or any(size <= 2 * pad for size, pad in zip(whole, pads)):
        raise ValueError("leaves nothing of its output")
    channels = (len(x), groups * weight.shape[1])
    reserve([*channels, *whole], x.itemsize)
    is_tiling = taps == tuple(strides) and set(dilations) == {1} and not any(extras)
    result = (np.empty if is_tiling else np.zeros)((*channels, *whole), x.dtype)
    grouped = x.reshape(len(x), groups, len(weight) // groups, math.prod(sizes))
    filters = weight.reshape(groups, len(weight) // groups, *weight.shape[1:]).swapaxes(1, 2)
    for tap in np.ndindex(taps):
        part = [
            slice(n * d, n * d + span, s) for n, d, span, s in zip(tap, dilations, spans, strides)
        ]
        term = (np.ascontiguousarray(filters[..., *tap]) @ grouped).reshape(*channels, *sizes)
        if is_tiling:
            result[..., *part] = term
        else:
            result[..., *part] += term
    return result[..., *[slice(pad, size - pad) for size, pad in zip(whole, pads)]]
