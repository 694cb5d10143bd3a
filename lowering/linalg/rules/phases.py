"""A strided transposed convolution that multiplies no zeros.

Position `q * stride + r` of the result takes only the taps `r`, `r + stride` and so on. So each
phase `r` is a small forward convolution, and the phases interleave.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...sizes import Size, bounded, equal, less, negation
from ..builder import Element, Linalg, Tensor
from ..builder.maps import Axes, Window
from .matrices import multiply_add
from .shapes import cat


class _Phases(NamedTuple):
    """Those that have as many taps."""

    first: int
    length: int
    taps: int


class Upsampling(NamedTuple):
    """Along one axis."""

    taps: int
    stride: int
    pad: int
    output_pad: int

    @property
    def widths(self) -> tuple[int, int]:
        """The padding of the input."""
        reach = self.taps - self.pad + self.output_pad
        return (self.taps - 1) // self.stride, max((reach - 1) // self.stride, 0)

    @property
    def phases(self) -> list[_Phases]:
        taps, longer = divmod(self.taps, self.stride)
        kinds = _Phases(0, longer, taps + 1), _Phases(longer, self.stride - longer, taps)
        return [kind for kind in kinds if kind.length]


def by_phases(
    b: Linalg, x: Tensor, weight: Tensor, axes: Sequence[Upsampling], groups: Size
) -> Tensor:
    """Before it is cropped."""
    (batch, channels, *sizes), filters = x.shape, weight.shape[1]
    depth, rank = weight.shape[0] // groups, len(axes)
    b.require(
        equal(channels, depth * groups), "the channels of an input and its weights must agree"
    )
    x = x.with_shape([batch, depth * groups, *sizes]).padded([axis.widths for axis in axes], 0)
    x = x.reshape([batch, groups, depth, *x.shape[2:]])
    counts = [size + axis.widths[1] for size, axis in zip(sizes, axes)]

    def convolved(chosen: Sequence[_Phases]) -> Tensor:
        def tap(i: list[Element]) -> Element:
            places = zip(axes, chosen, i[2 : 2 + rank], i[3 + rank :])
            at = [r + kind.first + (kind.taps - 1 - t) * a.stride for a, kind, r, t in places]
            return weight[i[0] * depth + i[2 + rank], i[1], *at]

        source, lengths = x, [kind.length for kind in chosen]
        for number, (axis, kind, count) in enumerate(zip(axes, chosen, counts), 3):
            source = source.slice(number, axis.widths[0] + 1 - kind.taps, count + kind.taps - 1)
        taps = b.generate([groups, filters, *lengths, depth, *(kind.taps for kind in chosen)], tap)
        shape = [batch, groups, filters, *(n for pair in zip(counts, lengths) for n in pair)]
        channel = len(shape)
        windows = [Window(3 + 2 * n, 1, channel + 1 + n, 1) for n in range(rank)]
        of_taps: Axes = (1, 2, *range(4, channel, 2), *range(channel, channel + 1 + rank))
        inputs = [(source, (0, 1, channel, *windows)), (taps, of_taps)]
        return b.accumulate(inputs, b.full(shape, 0, x.dtype), tuple(range(channel)), multiply_add)

    def joined(chosen: Sequence[_Phases]) -> Tensor:
        if len(chosen) == rank:
            return convolved(chosen)
        parts = [joined([*chosen, kind]) for kind in axes[len(chosen)].phases]
        return cat(b, parts, 4 + 2 * len(chosen))

    spans = [count * axis.stride for count, axis in zip(counts, axes)]
    return joined([]).reshape([batch, groups * filters, *spans])


def cropped(whole: Tensor, x: Tensor, axes: Sequence[Upsampling]) -> Tensor:
    for number, axis in enumerate(axes, 2):
        size = (x.shape[number] - 1) * axis.stride - 2 * axis.pad + axis.taps + axis.output_pad
        whole.b.require(negation(less(size, 0)), "the padding must not be more than the result")
        whole = whole.slice(number, axis.pad, bounded(size, 0))
    return whole
