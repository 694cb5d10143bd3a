"""Upsampling. Coordinates are rounded as PyTorch rounds them."""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.dtypes import BOOL, F32, DType
from ...sizes import Size, as_int, equal, less, maximum, same
from ..builder import INDEX, Element, Linalg, Tensor, where
from ..builder.types import computed
from ..builder.values import replaced
from .registry import lowers

Scale = float | None
_SMALL_IMAGE = 128


def _step(b: Linalg, size: Size, new_size: Size, scale: Scale, dtype: DType) -> Element:
    if scale and scale > 0:
        return b.element(1 / scale, dtype)
    if isinstance(size, int) and isinstance(new_size, int):
        return b.element(size / new_size, dtype)
    return b.element(size, dtype) / new_size


@lowers("upsample_nearest2d")
def upsample_nearest(b: Linalg, x: Tensor, sizes: Sequence[Size], *scales: Scale) -> Tensor:
    def source(at: Element, size: Size, new_size: Size, scale: Scale) -> Element:
        if scale in (1, 2, 4, 8) and same(new_size, size * int(scale)):  # Exact as floats too.
            return at // int(scale)
        step = _step(b, size, new_size, scale, F32)
        # PyTorch ignores the scale where it sees a copy, or in a small image a doubling.
        is_copy = as_int(equal(x.shape[2], sizes[0])) * as_int(equal(x.shape[3], sizes[1]))
        is_plain = as_int(equal(new_size, size)) + as_int(equal(new_size, 2 * size))
        ignores = is_copy + is_plain * as_int(less(sizes[0] + sizes[1], _SMALL_IMAGE + 1))
        if scale is not None and ignores != 0:
            step = where(b.element(ignores) > 0, _step(b, size, new_size, None, F32), step)
        return (at.to(F32) * step).to(INDEX).min(size - 1)

    shape = [*x.shape[:2], *sizes]
    return b.generate(shape, lambda i: x[*i[:2], *map(source, i[2:], x.shape[2:], sizes, scales)])


def _interpolated(
    b: Linalg, x: Tensor, axis: int, new_size: Size, align_corners: bool, scale: Scale
) -> Tensor:
    size = x.shape[axis]

    def element(i: list[Element]) -> Element:
        target = i[axis].to(x.dtype)
        if align_corners:
            source = target * _step(b, size - 1, maximum(new_size - 1, 1), None, x.dtype)
        else:
            source = ((target + 0.5) * _step(b, size, new_size, scale, x.dtype) - 0.5).max(0)
        is_copy = b.element(equal(size, new_size), BOOL)
        below = where(is_copy, i[axis], source.to(INDEX).min(size - 1))
        share = (source - below).clamp(0, 1)
        first, second = (x[replaced(i, axis, at)] for at in (below, (below + 1).min(size - 1)))
        return where(is_copy, first, first * (1 - share) + second * share)

    return x if same(size, new_size) else b.generate(replaced(x.shape, axis, new_size), element)


@lowers("upsample_bilinear2d")
def upsample_bilinear(
    b: Linalg, x: Tensor, sizes: Sequence[Size], align_corners: bool, *scales: Scale
) -> Tensor:
    result = b.convert(x, computed(x.dtype))
    for axis in (3, 2):
        result = _interpolated(b, result, axis, sizes[axis - 2], align_corners, scales[axis - 2])
    return b.convert(result, x.dtype)
