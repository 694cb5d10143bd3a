"""Conv and ConvTranspose."""

from __future__ import annotations

from ....dialects.onnx import ops
from ...sizes import Size, UnknownRank, low, maximum
from ..builder import Aten, Tensor
from ..windows import Axis, check_spatial_rank, forward_axes, output_padding_of, transposed_axes
from .pads import cropped, pad_with
from .registry import lowers


def _ranked(
    aten: Aten, op: ops.Conv | ops.ConvTranspose, x: Tensor, w: Tensor
) -> tuple[Tensor, Tensor]:
    ranks = [len(value.sizes) for value in (w, x) if value.sizes is not None]
    ranks += [len(values) + 2 for values in (op.kernel_shape, op.strides, op.dilations) if values]
    if not ranks:
        raise UnknownRank
    x, w = aten.ranked(x, ranks[0]), aten.ranked(w, ranks[0])
    return x, aten.with_shape(w, [*w.shape[:2], *op.kernel_shape]) if op.kernel_shape else w


def convolve(
    aten: Aten, x: Tensor, w: Tensor, bias: Tensor | None, axes: list[Axis], groups: int = 1
) -> Tensor:
    check_spatial_rank(axes)
    axes = [axis.without_unread_end() for axis in axes]
    padding: list[Size] = [axis.before for axis in axes]
    if not all(isinstance(axis.before, int) and axis.before == axis.after for axis in axes):
        x, padding = (
            pad_with(aten, x, [(axis.before, axis.after) for axis in axes]),
            [0] * len(axes),
        )
    strides, dilations = [axis.stride for axis in axes], [axis.dilation for axis in axes]
    return aten.convolution(x, w, bias, strides, padding, dilations, False, [0] * len(axes), groups)


@lowers(ops.Conv)
def conv(aten: Aten, op: ops.Conv, x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    x, w = _ranked(aten, op, x, w)
    return convolve(aten, x, w, bias, forward_axes(op, x.shape[2:], w.shape[2:]), op.group)


def _native_crop(axis: Axis, front: Size, back: Size) -> tuple[int, int]:
    """The `padding` and `output_padding` that do as much of a crop as torch can.

    Torch crops `padding` from each end, and then gives back less than a stride at the far end.
    """
    if not (isinstance(front, int) and isinstance(back, int)):
        return 0, 0
    most_back = axis.stride - 1
    padding = min(front, back + most_back) if back + most_back >= 0 else 0
    if padding > back:  # With both in use, a padding beyond the kernel is not portable.
        padding = min(padding, low(axis.extent - 1)) if low(axis.extent) > 0 else 0
    return padding, min(max(padding - back, 0), most_back)


@lowers(ops.ConvTranspose)
def conv_transpose(
    aten: Aten, op: ops.ConvTranspose, x: Tensor, w: Tensor, bias: Tensor | None
) -> Tensor:
    x, w = _ranked(aten, op, x, w)
    axes = transposed_axes(op, x.shape[2:], w.shape[2:])
    check_spatial_rank(axes)
    extras = output_padding_of(op, len(axes))
    crops = [(axis.before, axis.after - extra) for axis, extra in zip(axes, extras)]
    native = [_native_crop(axis, *crop) for axis, crop in zip(axes, crops)]
    rest = [(front - pad, back - pad + extra) for (front, back), (pad, extra) in zip(crops, native)]
    extends = any(low(back) < 0 for _, back in rest)
    y = aten.convolution(
        x,
        w,
        None if extends else bias,
        [axis.stride for axis in axes],
        [pad for pad, _ in native],
        [axis.dilation for axis in axes],
        True,
        [extra for _, extra in native],
        op.group,
    )
    if extends:  # What is added at the end gets the bias too, and may then be cropped into.
        y = pad_with(aten, y, [(0, maximum(-back, 0)) for _, back in rest])
        rest = [(front, maximum(back, 0)) for front, back in rest]
    y = cropped(aten, y, rest)
    if op.output_shape:
        y = aten.with_shape(y, [*y.shape[:2], *op.output_shape[-len(axes) :]])
    return y + aten.along(bias, 1, y.rank) if extends and bias else y
