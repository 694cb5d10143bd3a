"""How Resize scales each axis, and where each element of its result lies in the input."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import F32, F64, I64
from ...sizes import Size, as_int, bounded, less, maximum, select
from ..builder import Aten, Tensor
from .checks import as_length

_COMMON_FACTORS = range(1, 33)


class ResizedAxis(NamedTuple):
    """One axis. Its scale is `new / old`, two float64 scalars, so that ties stay exact."""

    size: Size
    resized: Size
    new: Tensor
    old: Tensor
    is_exact: bool
    """Whether the scale is known to be `resized / size`."""
    crop: tuple[Tensor, Tensor] | None = None

    @property
    def known_scale(self) -> float | None:
        new, old = self.new.constant, self.old.constant
        return self.factor if new is None or old is None else float(new) / (float(old) or 1)

    @property
    def factor(self) -> int | None:
        """The scale, if it is known to be a small whole number."""
        matches = (k for k in _COMMON_FACTORS if self.is_exact and self.size * k == self.resized)
        return next(matches, None)

    @property
    def is_unchanged(self) -> bool:
        return self.known_scale == 1 and self.size == self.resized and self.crop is None


def by_scales(aten: Aten, sizes: Sequence[Size], scales: Tensor) -> list[ResizedAxis]:
    scales = aten.with_shape(scales, [len(sizes)])
    return [_scaled(aten, size, aten.select(scales, 0, i)) for i, size in enumerate(sizes)]


def _scaled(aten: Aten, size: Size, scale: Tensor) -> ResizedAxis:
    ratio = scale.to(F64), aten.scalar(1, F64)
    if scale.constant is not None:
        if not 0 < (known := float(scale.constant)) < float("inf"):
            raise Invalid(f"needs positive scales, not {known}")
        new, old = known.as_integer_ratio()
        if max(new, old) <= 256:
            return ResizedAxis(size, size * new // old, *ratio, old == 1 or size % old == 0)
    aten.require(((scale > 0) & (scale < math.inf)).as_condition(), "a scale must be positive")
    # The product is rounded to float32, so that 10 times 0.7 is 7, as in ONNX's shape inference.
    resized = (aten.scalar(size, F32) * scale).to(I64).as_size()
    return ResizedAxis(size, bounded(resized, 0), *ratio, False)


def by_sizes(aten: Aten, sizes: Sequence[Size], wanted: Tensor, policy: str) -> list[ResizedAxis]:
    given = aten.with_shape(wanted, [len(sizes)]).ints()
    ratios = [(as_length(aten, new), old) for new, old in zip(given, sizes)]
    if policy == "stretch":
        return [
            ResizedAxis(old, new, aten.scalar(new, F64), aten.scalar(old, F64), True)
            for new, old in ratios
        ]
    if policy not in ("not_larger", "not_smaller"):
        raise Invalid(f"has an unknown keep_aspect_ratio_policy, {policy!r}")

    def tighter(first: tuple[Size, Size], second: tuple[Size, Size]) -> tuple[Size, Size]:
        smaller = less(first[0] * second[1], second[0] * first[1])
        one, other = (first, second) if policy == "not_larger" else (second, first)
        return select(smaller, one[0], other[0]), select(smaller, one[1], other[1])

    new, old = reduce(tighter, ratios)
    ratio = aten.scalar(new, F64), aten.scalar(old, F64)
    return [
        ResizedAxis(n, bounded((2 * n * new + old) // (2 * old), 0), *ratio, False) for n in sizes
    ]


def cropped(aten: Aten, axes: Sequence[ResizedAxis], roi: Tensor) -> list[ResizedAxis]:
    roi = aten.with_shape(roi, [2 * len(axes)]).to(F64)
    ends = [aten.select(roi, 0, i) for i in range(2 * len(axes))]
    return [
        axis if start.constant == 0 and end.constant == 1 else axis._replace(crop=(start, end))
        for axis, start, end in zip(axes, ends, ends[len(axes) :])
    ]


def whole_coordinates(axis: ResizedAxis, transformation: str) -> tuple[Size, Size, Size] | None:
    """`(step, start, divisor)` such that element i lies at `(i * step + start) / divisor`."""
    size, resized = axis.size, maximum(axis.resized, 1)
    if transformation == "align_corners":
        return size - 1, 0, maximum(resized - 1, 1)
    if not axis.is_exact:
        return None
    if transformation in ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel"):
        is_placed = as_int(less(1, resized)) if transformation == "pytorch_half_pixel" else 1
        return 2 * size, (size - resized) * is_placed, 2 * resized
    return (size, 0, resized) if transformation == "asymmetric" else None


def coordinates(aten: Aten, axis: ResizedAxis, transformation: str) -> Tensor:
    """A float64 vector. Each formula divides last, so that a tie comes out as one."""
    size, resized, new, old, _, crop = axis
    i, gaps = aten.iota(resized, F64), maximum(resized - 1, 1)
    match transformation:
        case "asymmetric":
            return i * old / new
        case "tf_half_pixel_for_nn":  # Even this one leaves an axis of scale 1 as it is.
            return (i + new.ne(old).to(F64) / 2) * old / new
        case "half_pixel":
            return (i + 0.5) * old / new - 0.5
        case "pytorch_half_pixel":
            return coordinates(aten, axis, "half_pixel") * as_int(less(1, resized))
        case "half_pixel_symmetric":
            return ((i * 2 + (1 - resized)) * old / new + (size - 1)) / 2
        case "align_corners":
            return i * (size - 1) / gaps
        case "tf_crop_and_resize":
            start, end = crop or (aten.scalar(0, F64), aten.scalar(1, F64))
            i = i + aten.scalar(as_int(less(resized, 2)), F64) / 2  # A lone element is centred.
            return start * (size - 1) + i * (end - start) * (size - 1) / gaps
        case _:
            raise Invalid(f"has an unknown coordinate_transformation_mode, {transformation!r}")
