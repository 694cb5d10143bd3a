"""Max and average pools: a `tensor.pad`, and a named pool where linalg has one."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from ....dialects.dtypes import I64, DType
from ...sizes import Size
from ..builder import Element, Linalg, Tensor, where
from ..builder.maps import Axes
from ..builder.structured import COMBINERS, Reduction, neutral
from ..builder.types import computed
from .registry import lowers
from .windows import Axis, sliding, steps_of, window_axes

Sizes = Sequence[Size]
_LAYOUTS = {1: "ncw", 2: "nchw"}


class _Pool:
    """The windows over a tensor, which is given a batch axis if it has none."""

    def __init__(self, b: Linalg, x: Tensor, axes: list[Axis], how: Reduction) -> None:
        self.b, self.axes, rank = b, axes, len(axes)
        self.how: Reduction = how
        self.shape = [*x.shape[:-rank], *[axis.windows for axis in axes]]
        x = b.convert(x.reshape([1, *x.shape][-rank - 2 :]), computed(x.dtype))
        self.padded = x.padded([axis.widths for axis in axes], neutral(how, x.dtype))
        self.window = Tensor.empty(b, [axis.taps for axis in axes], x.dtype)

    def _initial(self, how: Reduction, dtype: DType) -> Tensor:
        return self.b.full([1, *self.shape][-self.padded.rank :], neutral(how, dtype), dtype)

    def reduced(
        self, how: Reduction, dtype: DType, term: Callable[[list[Element]], Element], *more: Tensor
    ) -> Tensor:
        """Over each window. `term` takes a tap's element, and the window's own in `more`."""
        rank = self.padded.rank
        own: Axes = tuple(range(rank))
        read: Axes = (0, 1, *sliding(self.axes, 2, rank))
        inputs = [(self.padded, read), *[(x, own) for x in more]]
        inputs.append((self.window, tuple(range(rank, rank + len(self.axes)))))
        initial = self._initial(how, dtype)
        return self.b.accumulate(inputs, initial, own, lambda v: COMBINERS[how](v[-1], term(v)))

    def pooled(self) -> Tensor:
        how: Reduction = self.how
        dtype = self.padded.dtype
        if len(self.axes) not in _LAYOUTS or dtype.kind == "uint":
            return self.reduced(how, dtype, lambda values: values[0])
        return self.b.structured(
            f"pooling_{_LAYOUTS[len(self.axes)]}_{how}",
            [self.padded, self.window],
            self._initial(how, dtype),
            lambda values: COMBINERS[how](values[2], values[0]),
            steps_of(self.axes),
        )


def _max_pool(
    rank: int,
    with_indices: bool,
    b: Linalg,
    x: Tensor,
    taps: Sizes,
    strides: Sizes,
    pads: Sizes,
    dilations: Sizes,
    ceil_mode: bool,
) -> Tensor | tuple[Tensor, Tensor]:
    axes = window_axes(b, x.shape[-rank:], taps, strides or taps, pads, dilations, ceil_mode)
    pool = _Pool(b, x, axes, "max")
    peaks = pool.pooled()
    values = b.convert(peaks, x.dtype).reshape(pool.shape)
    return (values, _places(b, pool, peaks).reshape(pool.shape)) if with_indices else values


def _places(b: Linalg, pool: _Pool, peaks: Tensor) -> Tensor:
    """The first of equal maxima wins, but the last NaN. Places count within a channel."""

    def score(values: list[Element]) -> Element:
        v, peak = values[:2]
        place, is_candidate = b.element(0), v.eq(peak)
        for loop, axis in enumerate(pool.axes, 2):
            tap = b.position(loop + len(pool.axes)) * axis.dilation
            at = b.position(loop) * axis.stride + tap - axis.pad
            place, is_candidate = (
                place * axis.size + at,
                is_candidate & (at >= 0) & (at < axis.size),
            )
        place = place.to(I64)
        ranked = where(is_candidate, ~place, I64.min)
        return where(v.is_nan(), place, ranked) if v.dtype.is_float else ranked

    return b.map(lambda v: where(v < 0, ~v, v), pool.reduced("max", I64, score, peaks))


def _avg_pool(
    rank: int,
    b: Linalg,
    x: Tensor,
    taps: Sizes,
    strides: Sizes,
    pads: Sizes,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: Size | None = None,
) -> Tensor:
    axes = window_axes(b, x.shape[-rank:], taps, strides or taps, pads, [1], ceil_mode)
    pool = _Pool(b, x, axes, "sum")

    def counted(loop: int, axis: Axis) -> Element | Size:
        margin = axis.pad if count_include_pad else 0
        if not ceil_mode and (count_include_pad or axis.pad == 0):
            return axis.taps
        start = b.position(loop) * axis.stride - axis.pad
        return (start + axis.taps).min(axis.size + margin) - start.max(-margin)

    def divided(total: Element) -> Element:
        counts = [counted(*each) for each in enumerate(axes, 2)]
        return (total / (math.prod(counts) if divisor is None else divisor)).to(x.dtype)

    return b.map(divided, pool.pooled()).reshape(pool.shape)


for _rank in (1, 2, 3):
    lowers(f"max_pool{_rank}d")(partial(_max_pool, _rank, False))
    lowers(f"max_pool{_rank}d_with_indices")(partial(_max_pool, _rank, True))
    lowers(f"avg_pool{_rank}d")(partial(_avg_pool, _rank))
