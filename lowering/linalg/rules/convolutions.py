"""Convolutions: a `tensor.pad`, and a named convolution where linalg has one."""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.dtypes import DType
from ...sizes import Size, equal, same
from ..builder import Element, Linalg, Tensor, where
from ..builder.maps import Axes
from ..builder.types import computed
from .matrices import multiply_add
from .normalization import per_channel
from .phases import Upsampling, by_phases, cropped
from .registry import lowers
from .windows import Axis, per_axis, sliding, steps_of, window_axes

Sizes = Sequence[Size]
_PLAIN = {1: "conv_1d_ncw_fcw", 2: "conv_2d_nchw_fchw", 3: "conv_3d_ncdhw_fcdhw"}
_DEPTHWISE = {1: "depthwise_conv_1d_ncw_cw", 2: "depthwise_conv_2d_nchw_chw"}


def _forward(b: Linalg, x: Tensor, weight: Tensor, axes: list[Axis], groups: Size) -> Tensor:
    (batch, channels, *_), (filters, depth, *taps) = x.shape, weight.shape
    b.require(
        equal(channels, depth * groups), "the channels of an input and its weights must agree"
    )
    x = x.with_shape([batch, depth * groups, *x.shape[2:]]).padded(
        [(a.pad, a.pad) for a in axes], 0
    )
    rank, counts = len(axes), [axis.windows for axis in axes]
    shape = [batch, filters, *counts]

    def named(name: str, inputs: list[Tensor], result: Sizes) -> Tensor:
        return b.structured(name, inputs, b.full(result, 0, x.dtype), multiply_add, steps_of(axes))

    if groups == 1:
        return named(_PLAIN[rank], [x, weight], shape)
    if depth == 1 and same(filters, groups) and rank in _DEPTHWISE:
        return named(_DEPTHWISE[rank], [x, weight.reshape([filters, *taps])], shape)
    x = x.reshape([batch, groups, depth, *x.shape[2:]])
    weight = weight.reshape([groups, filters // groups, depth, *taps])
    grouped = [batch, groups, filters // groups, *counts]
    if rank == 2:
        return named("conv_2d_ngchw_gfchw", [x, weight], grouped).reshape(shape)
    channel = len(grouped)  # The loops over the result come first, and those over the taps last.
    read: Axes = (0, 1, channel, *sliding(axes, 3, channel + 1))
    inputs = [(x, read), (weight, (1, 2, *range(channel, channel + 1 + rank)))]
    zeros = b.full(grouped, 0, x.dtype)
    return b.accumulate(inputs, zeros, tuple(range(channel)), multiply_add).reshape(shape)


def _spread(b: Linalg, x: Tensor, strides: Sizes, begins: Sizes, ends: Sizes) -> Tensor:
    """`x` with zeros between its elements and round them. A negative width crops."""
    spans = [(size - 1) * stride + 1 for size, stride in zip(x.shape[2:], strides)]

    def element(i: list[Element]) -> Element:
        offsets = [position - begin for position, begin in zip(i[2:], begins)]
        inside = [
            at.clamp(0, span - 1) // stride for at, span, stride in zip(offsets, spans, strides)
        ]
        value = x[*i[:2], *inside]
        for at, source, stride in zip(offsets, inside, strides):
            value = where(at.eq(source * stride), value, 0)
        return value

    return b.generate([*x.shape[:2], *map(sum, zip(begins, spans, ends))], element)


def _turned(b: Linalg, weight: Tensor, groups: Size) -> Tensor:
    """The weights of the forward convolution that a transposed one equals."""
    channels, filters, *taps = weight.shape
    depth = channels // groups

    def element(i: list[Element]) -> Element:
        mirrored = [b.element(count - 1) - at for count, at in zip(taps, i[2:])]
        if groups == 1:
            return weight[i[1], i[0], *mirrored]
        return weight[i[0] // filters * depth + i[1], i[0] % filters, *mirrored]

    return b.generate([filters * groups, depth, *taps], element)


@lowers("convolution")
def convolution(
    b: Linalg,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    strides: Sizes,
    pads: Sizes,
    dilations: Sizes,
    transposed: bool,
    output_pads: Sizes,
    groups: Size,
) -> Tensor:
    dtype, taps = x.dtype, weight.shape[2:]
    x, weight = (b.convert(each, computed(dtype)) for each in (x, weight))
    if transposed:
        strides, pads, dilations, output_pads = (
            per_axis(values, len(taps)) for values in (strides, pads, dilations, output_pads)
        )
        known = [n for n in (*taps, *strides, *pads, *output_pads) if isinstance(n, int) and n >= 0]
        if b.skips_zeros and len(known) == 4 * len(taps) and set(dilations) == {1} != set(strides):
            axes = [Upsampling(*known[axis :: len(taps)]) for axis in range(len(taps))]
            return cropped(
                _with_bias(b, by_phases(b, x, weight, axes, groups), bias, dtype), x, axes
            )
        begins = [(count - 1) * gap - pad for count, gap, pad in zip(taps, dilations, pads)]
        ends = [begin + extra for begin, extra in zip(begins, output_pads)]
        x, weight = _spread(b, x, strides, begins, ends), _turned(b, weight, groups)
        strides, pads = [1], [0]
    windows = window_axes(b, x.shape[2:], taps, strides, pads, dilations)
    return _with_bias(b, _forward(b, x, weight, windows, groups), bias, dtype)


def _with_bias(b: Linalg, result: Tensor, bias: Tensor | None, dtype: DType) -> Tensor:
    if (shifts := per_channel(b, result, bias)) is None:
        return b.convert(result, dtype)
    return b.map(lambda v, shift: (v + shift).to(dtype), result, shifts)
