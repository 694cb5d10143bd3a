"""Where the windows of a convolution or a pool lie."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp
from ..values import Array
from .pads import padded


class Axis(NamedTuple):
    """One spatial axis, on which `windows` windows slide over `size` padded elements."""

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int = 0
    after: int = 0
    windows: int = 0

    @property
    def extent(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def span(self) -> int:
        """From the start of the first window to the end of the last."""
        return (self.windows - 1) * self.stride + self.extent if self.windows else 0


def given_axes(op: OnnxOp, sizes: Sequence[int], kernel: Sequence[int]) -> list[Axis]:
    """The axes as the attributes give them, before `auto_pad`."""
    rank = len(sizes)
    strides, dilations = (op.attribute(name) or [1] * rank for name in ("strides", "dilations"))
    explicit = op.attribute("auto_pad") in (None, "NOTSET")
    pads = (explicit and op.attribute("pads")) or [0] * 2 * rank
    columns = (sizes, kernel, strides, dilations, pads[:rank], pads[rank:])
    if any(len(column) != rank for column in columns):
        raise Invalid(f"has a kernel, strides, dilations or pads unfit for {rank} spatial axes")
    return [Axis(*row) for row in zip(*columns)]


def with_total_padding(axis: Axis, total: int, auto_pad: str) -> Axis:
    """The odd element goes at the end for SAME_UPPER, and otherwise in front."""
    before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
    return axis._replace(before=before, after=total - before)


def sliding_axes(op: OnnxOp, sizes: Sequence[int], kernel: Sequence[int]) -> list[Axis]:
    auto_pad = op.attribute("auto_pad") or "NOTSET"
    axes: list[Axis] = []
    for axis in given_axes(op, sizes, kernel):
        room = axis.size + axis.before + axis.after - axis.extent
        if auto_pad.startswith("SAME"):
            axis = axis._replace(windows=-(-axis.size // axis.stride))
            axis = with_total_padding(axis, max(axis.span - axis.size, 0), auto_pad)
        elif auto_pad == "NOTSET" and op.attribute("ceil_mode"):
            last = -(-room // axis.stride)
            starts_in_end_padding = last * axis.stride >= axis.before + axis.size
            axis = axis._replace(windows=last + 1 - starts_in_end_padding)
        else:
            axis = axis._replace(windows=room // axis.stride + 1)
        if axis.windows < 0:
            raise Invalid(f"has a window of {axis.extent}, but only {room + axis.extent} elements")
        axes.append(axis)
    return axes


def covered(x: Array, axes: Sequence[Axis], fill: Any = 0) -> Array:
    """`x`, padded to hold every window, with any overhang of `ceil_mode`."""
    widths = [(a.before, max(a.span - a.before - a.size, 0)) for a in axes]
    return padded(x, [(0, 0)] * (x.ndim - len(axes)) + widths, fill=fill)


def taps(x: Array, axes: Sequence[Axis]) -> Iterator[Array]:
    """For each kernel position in row-major order, a view of what it meets in every window."""
    per_axis = (
        [
            slice(k * a.dilation, k * a.dilation + a.windows * a.stride, a.stride)
            for k in range(a.kernel)
        ]
        for a in axes
    )
    return (x[(..., *index)] for index in product(*per_axis))


def window_counts(axes: Sequence[Axis]) -> list[int]:
    return [axis.windows for axis in axes]
