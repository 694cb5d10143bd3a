"""Resize: `upsample_nearest2d` where that is exact, or else one axis at a time.

`upsample_bilinear2d` would often be right too, but torch-mlir cannot compile it.
"""

from __future__ import annotations

import struct

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BF16, F16, F32, F64, I64
from ....dialects.onnx import ops
from ...sizes import Size, bounded
from ..builder import Aten, Tensor, aten_of
from ..builder.control import either
from .registry import lowers
from .resize_axes import ResizedAxis, by_scales, by_sizes, coordinates, cropped, whole_coordinates
from .widening import WIDER, Compute

# With a whole factor, these pairs repeat each element. "simple" is the rounding of Upsample.
_REPEATING = {
    ("asymmetric", "floor"),
    ("asymmetric", "simple"),
    ("tf_half_pixel_for_nn", "floor"),
} | {
    (transformation, rounding)
    for transformation in ("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric")
    for rounding in ("round_prefer_floor", "round_prefer_ceil")
}


@lowers(ops.Resize, compute=Compute.STORED)
def resize(aten: Aten, op: ops.Resize, x: Tensor, *optional: Tensor | None) -> Tensor:
    given = [None if t is None or t.numel == 0 else t for t in optional]
    roi, scales, sizes = (*given, None, None, None)[:3]
    if op.mode not in ("nearest", "linear", "cubic"):
        raise Invalid(f"has an unknown mode, {op.mode!r}")
    if (target := sizes or scales) is None:
        raise Invalid("needs scales or sizes")
    if op.axes is None and isinstance(target.numel, int):
        x = aten.ranked(x, target.numel)
    dims = [x.axis(dim) for dim in op.axes or range(x.rank)]
    old = [x.shape[dim] for dim in dims]
    policy = op.keep_aspect_ratio_policy
    axes = by_sizes(aten, old, sizes, policy) if sizes else by_scales(aten, old, target)
    if roi and op.coordinate_transformation_mode == "tf_crop_and_resize":
        axes = cropped(aten, axes, roi)
    changed = {dim: axis for dim, axis in zip(dims, axes) if not axis.is_unchanged}
    shape = [changed[dim].resized if dim in changed else size for dim, size in enumerate(x.shape)]
    if 0 in shape:
        return aten.zeros(shape, x.dtype)
    if not changed:
        return x
    is_image = x.rank == 4 and x.dtype.is_float and min(changed) >= 2
    if is_image and (upsampled := _repeated(aten, op, x, changed, shape[2:])):
        return upsampled
    y = (_nearest if op.mode == "nearest" else _interpolated)(aten, op, x, changed)
    return _extrapolated(aten, op, aten.with_shape(y, shape), changed)


def _repeated(
    aten: Aten, op: ops.Resize, x: Tensor, axes: dict[int, ResizedAxis], sizes: list[Size]
) -> Tensor | None:
    factors = [axes[dim].factor if dim in axes else 1 for dim in (2, 3)]
    repeats = (op.coordinate_transformation_mode, op.nearest_mode) in _REPEATING
    if op.mode == "nearest" and repeats and all(map(_divides_right, factors)):
        return aten.upsample_nearest2d(x, sizes, *factors)
    return None


def _divides_right(factor: int | None) -> bool:
    """Torch multiplies by a float32 reciprocal. One rounded down can pick the element before."""
    return factor is not None and struct.unpack("f", struct.pack("f", 1 / factor))[0] >= 1 / factor


def _clamped(aten: Aten, places: Tensor, size: Size) -> Tensor:
    return aten.clamp(places.to(I64), 0, size - 1)


def _nearest(aten: Aten, op: ops.Resize, x: Tensor, axes: dict[int, ResizedAxis]) -> Tensor:
    y = x.to(WIDER.get(x.dtype, x.dtype))
    for dim, axis in axes.items():
        places = _nearest_in_integers(aten, op, axis) or _nearest_in_floats(aten, op, axis)
        y = aten.index_select(y, dim, _clamped(aten, places, axis.size))
    return y.to(x.dtype)


def _nearest_in_integers(aten: Aten, op: ops.Resize, axis: ResizedAxis) -> Tensor | None:
    """In integers where it can be, since rounding on a long axis would pick a neighbour."""
    if (line := whole_coordinates(axis, op.coordinate_transformation_mode)) is None:
        return None
    step, start, divisor = line
    nudges = {
        "floor": 0,
        "ceil": 2 * divisor - 1,
        "round_prefer_floor": divisor - 1,
        "round_prefer_ceil": divisor,
    }
    if op.nearest_mode not in nudges:
        return None
    doubled = aten.iota(axis.resized) * (2 * step) + (2 * start + nudges[op.nearest_mode])
    return aten.call("div.Scalar_mode", doubled, 2 * divisor, "trunc")  # Negatives are clamped.


def _nearest_in_floats(aten: Aten, op: ops.Resize, axis: ResizedAxis) -> Tensor:
    places = coordinates(aten, axis, op.coordinate_transformation_mode)
    match op.nearest_mode:
        case "round_prefer_floor":
            return aten.ceil(places - 0.5)
        case "round_prefer_ceil":
            return aten.floor(places + 0.5)
        case "floor" | "ceil" as rounding:
            return aten.call(rounding, places)
        case "simple":
            return aten.where(axis.new < axis.old, aten.ceil(places), aten.floor(places))
        case rounding:
            raise Invalid(f"has an unknown nearest_mode, {rounding!r}")


def _interpolated(aten: Aten, op: ops.Resize, x: Tensor, axes: dict[int, ResizedAxis]) -> Tensor:
    is_whole = x.dtype.kind not in ("float", "complex")
    y = x.to(F64 if is_whole else F32 if x.dtype in (F16, BF16) else x.dtype)
    for dim, axis in axes.items():
        # Batch and channel axes are rarely resized, and a weight of 0 would spread a NaN there.
        may_stay = dim < x.rank - 2 and axis.known_scale is None
        y = (_blended_unless_unchanged if may_stay else _blended)(aten, op, y, dim, axis)
    if is_whole:
        y = aten.clamp(aten.round(y), float(x.dtype.min), _float_below(x.dtype.max))
    return y.to(x.dtype)


def _float_below(number: int) -> float:
    return float(number - (number >> 53))


def _blended_unless_unchanged(
    aten: Aten, op: ops.Resize, x: Tensor, dim: int, axis: ResizedAxis
) -> Tensor:
    changes = axis.new.ne(axis.old)
    if axis.crop:
        changes = changes | axis.crop[0].ne(0) | axis.crop[1].ne(1)
    return either(aten, changes.as_condition(), lambda: _blended(aten, op, x, dim, axis), lambda: x)


def cubic_weight(distance: Tensor, a: float) -> Tensor:
    """Keys' kernel, for distances that are not negative."""
    near = (distance * (a + 2) - (a + 3)) * distance * distance + 1
    far = (((distance - 5) * distance + 8) * distance - 4) * a
    return aten_of(distance).choose(
        distance <= 1, near, aten_of(distance).choose(distance < 2, far, 0)
    )


def _taps(aten: Aten, op: ops.Resize, axis: ResizedAxis) -> tuple[Tensor, Tensor]:
    """The input positions that each element reads and their weights, as [tap, element]."""
    places = coordinates(aten, axis, op.coordinate_transformation_mode)
    reach: Size = 2 if op.mode == "cubic" else 1
    squeeze = None
    if op.antialias and (axis.known_scale or 0) < 1:  # It only acts on an axis that shrinks.
        squeeze = aten.clamp(axis.new / axis.old, 1 / 2**20, 1)
        reach = bounded(aten.ceil(aten.reciprocal(squeeze) * reach).to(I64).as_size(), 1)
    indices = aten.floor(places) + aten.unsqueeze(aten.iota(2 * reach, F64) + (1 - reach), 1)
    distance = aten.abs(indices - places) * (squeeze or 1)
    if op.mode == "cubic":
        weights = cubic_weight(distance, op.cubic_coeff_a)
    else:
        weights = aten.clamp(1 - distance, 0)
    if op.exclude_outside:
        weights = aten.choose((indices >= 0) & (indices < axis.size), weights, 0)
    if op.exclude_outside or squeeze:
        total = aten.sum(weights, [0])
        weights = weights / aten.choose(total.eq(0), 1, total)
    return _clamped(aten, indices, axis.size), weights


def _blended(aten: Aten, op: ops.Resize, x: Tensor, dim: int, axis: ResizedAxis) -> Tensor:
    indices, weights = _taps(aten, op, axis)
    taps = [indices.size(0), axis.resized]
    read = aten.index_select(x, dim, aten.flatten(indices))
    read = read.reshape([*x.shape[:dim], *taps, *x.shape[dim + 1 :]])
    return aten.sum(read * weights.to(x.dtype).reshape(taps + [1] * (x.rank - 1 - dim)), [dim])


def _extrapolated(aten: Aten, op: ops.Resize, y: Tensor, axes: dict[int, ResizedAxis]) -> Tensor:
    for dim, axis in axes.items():
        if axis.crop:
            places = coordinates(aten, axis, "tf_crop_and_resize")
            outside = (places < 0) | (places > axis.size - 1)
            y = aten.choose(aten.along(outside, dim, y.rank), op.extrapolation_value, y)
    return y
