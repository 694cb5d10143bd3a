"""Pad, and the pad op that windows split off."""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BOOL
from ....dialects.onnx import ops
from ...sizes import (
    Size,
    Symbol,
    as_int,
    equal,
    high,
    is_static,
    less,
    low,
    maximum,
    minimum,
    select,
)
from ..builder import Aten, Scalar, Tensor, aten_of
from .checks import as_length, require_axes, require_summable
from .registry import lowers
from .shapes import axis_marks, wrapped_axis
from .widening import Compute

Widths = Sequence[tuple[Size, Size]]
"""What is added before and after each of the last axes."""

_TORCH_MODES = {"reflect": "reflect", "edge": "replicate", "wrap": "circular"}


def padded_from_inside(x: Tensor, axis: int, before: Size, after: Size, mode: str) -> Tensor:
    """`mode` is as PyTorch names it. Unlike PyTorch, this goes round as often as it takes."""
    if (before, after) == (0, 0):
        return x
    aten, size = aten_of(x), x.size(axis)
    least = as_int(less(0, before + after))
    aten.require(less(least - 1, size), "an empty axis has nothing to copy")
    positions = aten.arange(-before, size + after, 1)
    if mode == "replicate":
        return aten.index_select(x, axis, aten.clamp(positions, 0, size - 1))
    if mode == "circular":
        return aten.index_select(x, axis, positions % maximum(size, 1))
    period = maximum(2 * (size - 1), 1)
    phase = positions % period
    return aten.index_select(x, axis, aten.minimum(phase, period - phase))


def _in_torch_order(widths: Widths) -> list[Size]:
    return [width for pair in reversed(widths) for width in pair]


def _from_first_padded(widths: Widths) -> Widths:
    return widths[next((i for i, pair in enumerate(widths) if pair != (0, 0)), len(widths)) :]


def cropped(aten: Aten, x: Tensor, widths: Widths) -> Tensor:
    """Without as many elements as the widths say, none of which is negative."""
    for axis, (before, after) in enumerate(widths, x.rank - len(widths)):
        if less(x.size(axis), before + after) is True:
            raise Invalid(f"crops more than the {x.size(axis)} elements of axis {axis}")
        if (before, after) != (0, 0):
            end = None if after == 0 else -after if isinstance(after, int) else x.size(axis) - after
            x = aten.slice(x, axis, before, end)
    return x


def _positive_part(widths: Widths, sign: int = 1) -> Widths:
    return _from_first_padded([(maximum(sign * a, 0), maximum(sign * b, 0)) for a, b in widths])


def pad_with(aten: Aten, x: Tensor, widths: Widths, fill: Scalar = 0) -> Tensor:
    """Negative widths crop, and may reach into what the other side adds."""
    if added := _in_torch_order(_positive_part(widths)):
        if isinstance(fill, Symbol) or (isinstance(fill, int) and abs(fill) > 2**53):
            x = aten.constant_pad_nd(x, added, fill)  # aten.pad takes a float.
        else:
            x = aten.pad(x, added, "constant", fill)
    return cropped(aten, x, _positive_part(widths, -1))


def _fits_torch(x: Tensor, widths: Widths, mode: str) -> bool:
    """Torch pads at most three axes, and reflects or wraps at most once."""
    if len(widths) > 3 or x.rank > 5 or x.dtype is BOOL or 0 in x.shape:
        return False
    spare = {"reflect": 1, "wrap": 0}.get(mode)
    return is_static(_in_torch_order(widths)) and all(
        spare is None or pair == (0, 0) or less(size, max(map(high, pair)) + spare) is False
        for size, pair in zip(x.shape[-len(widths) :], widths)
    )


def _pad_from_inside(aten: Aten, x: Tensor, widths: Widths, mode: str) -> Tensor:
    x, widths = cropped(aten, x, _positive_part(widths, -1)), _positive_part(widths)
    if widths and _fits_torch(x, widths, mode):
        # Torch wants one or two axes in front of those that it pads.
        listed = _in_torch_order([*[(0, 0)] * (x.rank - 2 - len(widths)), *widths])
        if len(widths) < x.rank:
            return aten.pad(x, listed, _TORCH_MODES[mode])
        return aten.squeeze(aten.pad(aten.unsqueeze(x, 0), listed, _TORCH_MODES[mode]), 0)
    for axis, pair in enumerate(widths, x.rank - len(widths)):
        x = padded_from_inside(x, axis, *pair, _TORCH_MODES[mode])
    return x


def _widths(rank: int, pads: Sequence[Size], axes: Sequence[Size]) -> Widths:
    if len(pads) != 2 * len(axes):
        raise Invalid(f"has {len(pads)} pads, but needs {2 * len(axes)}")
    axis_marks(axes, rank)
    named = [wrapped_axis(axis, rank) for axis in axes]

    def on(axis: int, side: Sequence[Size]) -> Size:
        return sum(as_int(equal(name, axis)) * width for name, width in zip(named, side))

    return [(on(axis, pads), on(axis, pads[len(axes) :])) for axis in range(rank)]


def _require_room(aten: Aten, x: Tensor, widths: Widths, mode: str) -> None:
    """A slice would quietly stop at the end of its axis."""
    for size, (before, after) in zip(x.shape, widths):
        if low(before) >= 0 and low(after) >= 0:
            continue
        if mode == "constant":
            left = size + before + after
        else:  # What is added is copied from what is kept, so something must be.
            is_extended = less(0, maximum(before, after))
            left = size + minimum(before, 0) + minimum(after, 0) - as_int(is_extended)
        aten.require(less(-1, left), "the pads must not crop more than there is")


@lowers(ops.Pad, compute=Compute.MODULAR)
def pad(
    aten: Aten, op: ops.Pad, x: Tensor, pads: Tensor, fill: Tensor | None, axes: Tensor | None
) -> Tensor:
    if axes is None and x.sizes is None:
        x = aten.ranked(x, len(pads.ints()) // 2)
    named = list(range(x.rank)) if axes is None else axes.ints()
    require_axes(aten, named, x.rank)
    if not isinstance(pads.numel, int):
        pads = aten.with_shape(pads, [2 * len(named)])
    widths = _widths(x.rank, pads.ints(), named)
    for width in pads.ints():
        require_summable(aten, width, "the pads must not be larger than any tensor")
    _require_room(aten, x, widths, op.mode)
    if op.mode != "constant":
        return _pad_from_inside(aten, x, widths, op.mode)
    if fill is None or fill.numel == 0:
        return pad_with(aten, x, widths)
    if x.dtype.kind == "complex":
        # Torch's pad takes only a real fill.
        is_inside = pad_with(aten, aten.full(x.shape, 1, dtype=BOOL), widths)
        return aten.where(is_inside, pad_with(aten, x, widths), fill.reshape([]))
    return pad_with(aten, x, widths, fill.as_scalar())


@lowers(ops.CenterCropPad, compute=Compute.MODULAR)
def center_crop_pad(aten: Aten, op: ops.CenterCropPad, x: Tensor, shape: Tensor) -> Tensor:
    axes = [x.axis(axis) for axis in op.axes or range(x.rank)]
    widths: list[tuple[Size, Size]] = [(0, 0)] * x.rank
    wanted = list(x.shape)
    for axis, size in zip(axes, aten.with_shape(shape, [len(axes)]).ints()):
        change = as_length(aten, size) - x.size(axis)
        before = select(less(change, 0), -(-change // 2), change // 2)
        widths[axis], wanted[axis] = (before, change - before), size
    return aten.with_shape(pad_with(aten, x, widths), wanted)
