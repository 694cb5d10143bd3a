"""The geometry that convolutions and pools share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from xdsl.ir import Attribute

from ....dialects.diagnostics import Invalid, Unsupported
from ...sizes import Size, as_int, bounded, less, maximum, negation
from ..builder import Linalg
from ..builder.maps import Window, window_properties


class Axis(NamedTuple):
    """The windows along one axis."""

    size: Size
    taps: Size
    stride: int
    pad: Size
    dilation: int
    windows: Size

    @property
    def widths(self) -> tuple[Size, Size]:
        """The padding that the windows reach."""
        reach = (self.windows - 1) * self.stride + (self.taps - 1) * self.dilation + 1
        return self.pad, maximum(reach - self.pad - self.size, 0)


def per_axis(values: Sequence[Any], rank: int) -> list[Any]:
    """One value may stand for all axes."""
    if len(values) not in (1, rank):
        raise Invalid(f"needs {rank} values for its axes, not {len(values)}")
    return list(values) * (rank // len(values))


def window_axes(
    b: Linalg,
    spatial: Sequence[Size],
    taps: Sequence[Size],
    strides: Sequence[Size],
    pads: Sequence[Size],
    dilations: Sequence[Size],
    ceil_mode: bool = False,
) -> list[Axis]:
    axes: list[Axis] = []
    lists = (per_axis(values, len(spatial)) for values in (taps, strides, pads, dilations))
    for size, tap_count, stride, pad, dilation in zip(spatial, *lists):
        if not isinstance(stride, int) or not isinstance(dilation, int):
            raise Unsupported("needs strides and dilations that are known")
        room = size + 2 * pad - ((tap_count - 1) * dilation + 1) + (stride - 1) * ceil_mode
        b.require(negation(less(room, 0)), "a window must fit its padded input")
        count = bounded(room, 0) // stride + 1
        if ceil_mode:  # A last window that starts in the padding is dropped.
            count -= as_int(negation(less((count - 1) * stride, size + pad)))
        axes.append(Axis(size, tap_count, stride, pad, dilation, count))
    return axes


def steps_of(axes: Sequence[Axis]) -> dict[str, Attribute]:
    """The attributes of a named op."""
    return window_properties([axis.stride for axis in axes], [axis.dilation for axis in axes])


def sliding(axes: Sequence[Axis], outer: int, inner: int) -> list[Window]:
    """How the input is read, given the first loop over windows and the first over taps."""
    return [Window(outer + i, axis.stride, inner + i, axis.dilation) for i, axis in enumerate(axes)]
