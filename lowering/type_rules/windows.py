"""Convolutions, pools, pads and resampling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from ...dialects.diagnostics import Invalid
from ...dialects.dtypes import I64
from ..sizes import Size
from .registry import Shape, Typed, agreed, same, type_rule

Ints = Sequence[int]

_T = TypeVar("_T")


def for_each_axis(values: Sequence[_T], count: int) -> list[_T]:
    """One value stands for all axes."""
    return list(values) * count if len(values) == 1 else list(values)


def _window_counts(
    spatial: Sequence[Size],
    kernel: Sequence[Size],
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool = False,
) -> Shape:
    counts: list[Size | None] = []
    per_axis = [for_each_axis(values, len(spatial)) for values in (stride, padding, dilation)]
    for size, taps, step, pad, gap in zip(spatial, kernel, *per_axis):
        room = size + 2 * pad - ((taps - 1) * gap + 1)
        count = (room + (step - 1 if ceil_mode else 0)) // step + 1
        if ceil_mode and isinstance(count, int) and isinstance(size, int):
            count -= (count - 1) * step >= size + pad
        if isinstance(count, int) and count < 1:
            raise Invalid(f"has a window that is larger than its padded input of size {size}")
        counts.append(None if ceil_mode and not isinstance(count, int) else count)
    return counts


@type_rule("convolution", same)
def convolution(
    x: Typed,
    weight: Typed,
    bias: Typed | None,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
) -> Shape:
    batch, channels, *spatial = x.shape
    first, second, *kernel = weight.shape
    taken, made = (first, second * groups) if transposed else (second * groups, first)
    agreed(channels, taken, "the channels of its input and weights")
    if bias is not None and bias.sizes is not None:
        agreed(bias.rank, 1, "the rank of its bias and 1")
        agreed(bias.shape[0], made, "the channels of its bias and weights")
    if not transposed:
        return [batch, made, *_window_counts(spatial, kernel, stride, padding, dilation)]
    per_axis = [
        for_each_axis(values, len(spatial))
        for values in (stride, padding, dilation, output_padding)
    ]
    return [batch, made] + [
        (size - 1) * step - 2 * pad + (taps - 1) * gap + extra + 1
        for size, taps, step, pad, gap, extra in zip(spatial, kernel, *per_axis)
    ]


def _register_pools(rank: int) -> None:
    @type_rule(f"max_pool{rank}d", same)
    @type_rule(f"max_pool{rank}d_with_indices", same, I64)
    def max_pool(x: Typed, kernel: Ints, stride: Ints, pads: Ints, gaps: Ints, ceil: bool) -> Shape:
        kernel = for_each_axis(kernel, rank)
        counts = _window_counts(x.shape[-rank:], kernel, stride or kernel, pads, gaps, ceil)
        return [*x.shape[:-rank], *counts]

    def avg_pool(x: Typed, kernel: Ints, stride: Ints, pads: Ints, ceil: bool, *_: object) -> Shape:
        return max_pool(x, kernel, stride, pads, [1], ceil)

    type_rule(f"avg_pool{rank}d", same)(avg_pool)


for _rank in (1, 2, 3):
    _register_pools(_rank)


@type_rule("pad constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d", same)
@type_rule("replication_pad1d replication_pad2d replication_pad3d", same)
def pad(x: Typed, widths: Sequence[Size], *_: object) -> Shape:
    shape = list(x.shape)
    for index in range(len(widths) // 2):
        size = shape[-1 - index] = shape[-1 - index] + widths[2 * index] + widths[2 * index + 1]
        if isinstance(size, int) and size < 0:
            raise Invalid(f"crops more than the {x.shape[-1 - index]} elements of an axis")
    return shape


@type_rule("upsample_nearest2d upsample_bilinear2d", same)
def upsample(x: Typed, output_size: Sequence[Size], *_: object) -> Shape:
    return [*x.shape[:2], *output_size]


@type_rule("grid_sampler", same)
def grid_sampler(x: Typed, grid: Typed, *_: object) -> Shape:
    return [*x.shape[:2], *grid.shape[1:-1]]
