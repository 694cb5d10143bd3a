"""The arithmetic of a sliding window, axis by axis. It is static exactly when the sizes are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...dialects.diagnostics import Invalid, Unsupported
from ...dialects.onnx import OnnxOp
from ..sizes import Size, as_int, ceil_div, less, maximum, negation


class Axis(NamedTuple):
    size: Size
    kernel: Size
    stride: int
    dilation: int
    before: Size = 0
    after: Size = 0
    """The pads. Those of a transposed convolution crop its output, or if negative extend it."""

    @property
    def extent(self) -> Size:
        """From the window's first tap to its last."""
        return (self.kernel - 1) * self.dilation + 1

    def windows(self, ceil_mode: bool = False) -> Size:
        """The number of windows."""
        room = self.size + self.before + self.after - self.extent
        if not ceil_mode:
            return room // self.stride + 1
        last = ceil_div(room, self.stride)
        starts_in_end_padding = negation(less(last * self.stride, self.size + self.before))
        return last + 1 - as_int(starts_in_end_padding)

    def with_overhang(self) -> Axis:
        """Padded at the end so that rounding down gives the windows that `ceil_mode` gives."""
        if self.stride == 1 and less(self.after, self.extent) is True:
            return self
        end = (self.windows(ceil_mode=True) - 1) * self.stride + self.extent
        return self._replace(after=maximum(end - self.size - self.before, 0))

    def has_unread_end(self, ceil_mode: bool) -> bool:
        """Whether the axis has one window, and more behind it."""
        return self.windows(ceil_mode) == 1 and self.without_unread_end() != self

    def without_unread_end(self) -> Axis:
        after = self.extent - self.size - self.before
        return (
            self._replace(after=after) if self.windows() == 1 and isinstance(after, int) else self
        )

    def with_total(self, total: Size, auto_pad: str) -> Axis:
        """The odd cell goes at the end for SAME_UPPER, and otherwise in front."""
        small = total // 2
        before, after = (
            (small, total - small) if auto_pad == "SAME_UPPER" else (total - small, small)
        )
        return self._replace(before=before, after=after)


def auto_pad_of(op: OnnxOp) -> str:
    return op.attribute("auto_pad") or "NOTSET"


def _per_axis(op: OnnxOp, name: str, count: int, default: int) -> list[int]:
    values: list[int] = op.attribute(name) or [default] * count
    if len(values) != count:
        raise Invalid(f"has {name} {values}, but needs {count} values")
    return values


def _declared_axes(op: OnnxOp, sizes: Sequence[Size], kernel: Sequence[Size]) -> list[Axis]:
    rank = len(sizes)
    if rank < 1 or len(kernel) != rank:
        raise Invalid("needs an input of rank 3 or more, and a kernel for its spatial axes")
    pads = _per_axis(op, "pads", 2 * rank, 0) if auto_pad_of(op) == "NOTSET" else [0] * 2 * rank
    steps = _per_axis(op, "strides", rank, 1), _per_axis(op, "dilations", rank, 1)
    return [Axis(*each) for each in zip(sizes, kernel, *steps, pads[:rank], pads[rank:])]


def forward_axes(op: OnnxOp, sizes: Sequence[Size], kernel: Sequence[Size]) -> list[Axis]:
    """The spatial axes of a pool or convolution."""
    axes, auto_pad = _declared_axes(op, sizes, kernel), auto_pad_of(op)
    if not auto_pad.startswith("SAME"):
        return axes
    # ceil(size / stride) windows: the last one starts this many elements before the last element.
    slack = [(axis.size + (axis.stride - 1)) % axis.stride for axis in axes]
    return [a.with_total(maximum(a.extent - 1 - n, 0), auto_pad) for a, n in zip(axes, slack)]


def uses_ceil_mode(op: OnnxOp) -> bool:
    """With `auto_pad`, the specification's two formulas give the same size."""
    return bool(op.attribute("ceil_mode")) and auto_pad_of(op) == "NOTSET"


def output_padding_of(op: OnnxOp, rank: int) -> list[int]:
    return _per_axis(op, "output_padding", rank, 0)


def transposed_axes(op: OnnxOp, sizes: Sequence[Size], kernel: Sequence[Size]) -> list[Axis]:
    """The spatial axes of a ConvTranspose, with what is cropped after `output_padding` is added."""
    axes, auto_pad = _declared_axes(op, sizes, kernel), auto_pad_of(op)
    wanted: list[int] = op.attribute("output_shape") or []
    if wanted and len(wanted) not in (len(axes), len(axes) + 2):
        raise Invalid(f"has output_shape {wanted}, but needs {len(axes)} values")
    if not wanted and not auto_pad.startswith("SAME"):
        return axes
    resolved: list[Axis] = []
    for index, (axis, extra) in enumerate(zip(axes, output_padding_of(op, len(axes)))):
        total = axis.extent + extra - axis.stride  # What is left over from size * stride.
        if wanted:
            total = total + axis.size * axis.stride - wanted[index - len(axes)]
        before = axis.with_total(maximum(total, 0), auto_pad).before
        resolved.append(axis._replace(before=before, after=total - before))
    return resolved


def check_spatial_rank(axes: Sequence[Axis]) -> None:
    if len(axes) > 3:
        raise Unsupported(f"has {len(axes)} spatial axes, but PyTorch's windows have at most 3")
