"""The backward ops of PyTorch's core set that it does not decompose, with ops of our set."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...dialects.diagnostics import Unsupported
from ...dialects.dtypes import I64
from ...lowering.sizes import Size
from ...lowering.torch.builder import Aten, Tensor
from ...lowering.type_rules.windows import for_each_axis
from .translations import translates


def _known_size(x: Tensor, axis: int) -> int:
    if not isinstance(size := x.size(axis), int):
        raise Unsupported("needs its spatial sizes to be known")
    return size


def _spread(
    aten: Aten,
    gradient: Tensor,
    axis: int,
    size: int,
    windows: Sequence[range],
    shares: Sequence[int],
) -> Tensor:
    """Along one axis, add a share of each element to every place in its window."""
    sources = [index for index, window in enumerate(windows) for _ in window]
    targets = aten.constant([place for window in windows for place in window], I64)
    shared = gradient / aten.along(aten.constant(shares, gradient.dtype), axis, gradient.rank)
    parts = aten.index_select(shared, axis, aten.constant(sources, I64))
    places = aten.broadcast_to(aten.along(targets, axis, parts.rank), parts.shape)
    shape = list(gradient.shape)
    shape[axis] = size
    return aten.scatter_reduce(aten.zeros(shape, gradient.dtype), axis, places, parts, "sum")


@translates("_adaptive_avg_pool2d_backward")
def adaptive_average(aten: Aten, gradient: Tensor, x: Tensor) -> Tensor:
    for axis in (-2, -1):
        size, count = _known_size(x, axis), _known_size(gradient, axis)
        windows = [range(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]
        gradient = _spread(aten, gradient, axis, size, windows, [len(each) for each in windows])
    return gradient


@translates("avg_pool2d_backward")
def average(aten: Aten, gradient: Tensor, x: Tensor, *settings: Any) -> Tensor:
    kernels, strides, pads, _, counts_pads, divisor = settings
    axes = zip((-2, -1), *(for_each_axis(each, 2) for each in (kernels, strides or kernels, pads)))
    for axis, kernel, stride, pad in axes:
        size = _known_size(x, axis)
        starts = [i * stride - pad for i in range(_known_size(gradient, axis))]
        padded = [range(start, min(start + kernel, size + pad)) for start in starts]
        windows = [range(max(each.start, 0), min(each.stop, size)) for each in padded]
        counted = padded if counts_pads else windows
        shares = [1 if divisor else len(each) for each in counted]
        gradient = _spread(aten, gradient, axis, size, windows, shares)
    return gradient / (divisor or 1)


@translates("max_pool2d_with_indices_backward")
def maximum(aten: Aten, gradient: Tensor, x: Tensor, *settings: Any) -> Tensor:
    planes = aten.flatten(aten.zeros(x.shape, gradient.dtype), -2)
    places, parts = (aten.flatten(each, -2) for each in (settings[-1], gradient))
    return aten.scatter_reduce(planes, -1, places, parts, "sum").reshape(x.shape)


def _leading(aten: Aten, x: Tensor, sizes: Sequence[Size]) -> Tensor:
    """A convolution may give more than was asked for, from elements that its stride skipped."""
    for axis, size in enumerate(sizes, 2):
        x = aten.slice(x, axis, 0, size)
    return x


@translates("convolution_backward")
def convolution(
    aten: Aten, gradient: Tensor, x: Tensor, weight: Tensor, _: object, *settings: Any
) -> tuple[Tensor, Tensor, Tensor]:
    *windows, is_transposed, _, groups, _ = settings
    count = x.rank - 2
    strides, pads, dilations = (for_each_axis(each, count) for each in windows)
    # All that a stride may have skipped at the end. What is too much is cut off.
    skipped = [0 if is_transposed else stride - 1 for stride in strides]
    of_input = aten.convolution(
        gradient, weight, None, strides, pads, dilations, not is_transposed, skipped, groups
    )
    # The batch is what is summed over, so it takes the place of the channels.
    wide, narrow = (gradient, x) if is_transposed else (x, gradient)
    batch, channels, *spatial = wide.shape
    split = wide.reshape([batch, groups, channels // groups, *spatial])
    images = aten.transpose(split, 0, 2).reshape([channels // groups, groups * batch, *spatial])
    filters = aten.transpose(narrow, 0, 1)
    of_weight = aten.convolution(
        images, filters, None, dilations, pads, strides, False, [0] * count, groups
    )
    return (
        _leading(aten, of_input, x.shape[2:]),
        _leading(aten, aten.transpose(of_weight, 0, 1), weight.shape[2:]),
        aten.sum(gradient, [0, *range(2, x.rank)]),
    )
