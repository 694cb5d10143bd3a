"""Resize and Upsample, one axis at a time."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp, ops
from ..resources import reserve
from ..values import Array
from .common import along, axes_in, highest, ints, is_float, lowest, widened
from .registry import kernel


class ResizedAxis(NamedTuple):
    """One axis. Its scale is `new / old`, kept as a ratio so that ties stay exact."""

    size: int
    resized: int
    new: float
    old: float = 1
    start: float = 0
    end: float = 1


_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def _coordinates(axis: ResizedAxis, transformation: str) -> Array:
    """Where each element of the result lies in the input."""
    size, resized, new, old, start, end = axis
    i = np.arange(resized, dtype=np.float64)
    centres = (i + 0.5) * old / new
    match transformation:
        case "half_pixel":
            return centres - 0.5
        case "half_pixel_symmetric":
            return (i + 0.5 - resized / 2) * old / new + (size - 1) / 2
        case "pytorch_half_pixel":
            return centres - 0.5 if resized > 1 else i
        case "tf_half_pixel_for_nn":
            return centres
        case "align_corners":
            return i * (size - 1) / max(resized - 1, 1)
        case "asymmetric":
            return i * old / new
        case "tf_crop_and_resize":
            if resized == 1:
                return i + (start + end) * (size - 1) / 2
            return start * (size - 1) + i * (end - start) * (size - 1) / (resized - 1)
        case _:
            raise Invalid(f"has an unknown coordinate_transformation_mode, {transformation!r}")


def cubic_weight(distance: Array, a: float) -> Array:
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = a * (((distance - 5) * distance + 8) * distance - 4)
    return np.where(distance <= 1, near, np.where(distance < 2, far, 0))


def _interpolate(op: OnnxOp, x: Array, dim: int, axis: ResizedAxis, places: Array) -> Array:
    cubic = op.attribute("mode") == "cubic"
    squeeze = min(axis.new / axis.old, 1) if op.attribute("antialias") else 1
    reach = math.ceil((2 if cubic else 1) / squeeze)
    reserve((2 * reach, axis.resized), 8)
    indices = np.floor(places).astype(np.int64) + np.arange(1 - reach, reach + 1)[:, None]
    distance = np.abs(indices - places) * squeeze
    if cubic:
        weights = cubic_weight(distance, op.attribute("cubic_coeff_a"))
    else:
        weights = np.maximum(1 - distance, 0)
    if op.attribute("exclude_outside"):
        weights = np.where((indices >= 0) & (indices < axis.size), weights, 0)
    total = weights.sum(0)
    weights = (weights / np.where(total == 0, 1, total)).astype(x.dtype)
    terms = (x.take(i, dim, mode="clip") * along(w, dim, x.ndim) for i, w in zip(indices, weights))
    return sum(terms, np.zeros((), x.dtype))


def _resize(op: OnnxOp, x: Array, axes: dict[int, ResizedAxis]) -> Array:
    shape = [axes[dim].resized if dim in axes else size for dim, size in enumerate(x.shape)]
    reserve(shape, x.itemsize)
    if 0 in shape:
        return np.zeros(shape, x.dtype)
    is_old = isinstance(op, ops.Upsample) or op.version < 11
    transformation = "asymmetric" if is_old else op.attribute("coordinate_transformation_mode")
    nearest = op.attribute("mode") == "nearest"
    is_whole = not is_float(x) and x.dtype.kind != "c"
    y = x if nearest else x.astype(np.float64) if is_whole else widened(x)
    outside = np.zeros((), bool)
    for dim, axis in axes.items():
        if axis.new == axis.old and axis[-2:] == (0, 1):
            continue
        places = _coordinates(axis, transformation)
        if transformation == "tf_crop_and_resize":
            outside = outside | along((places < 0) | (places > axis.size - 1), dim, x.ndim)
        if nearest:
            # The old versions name no rounding. This is onnxruntime's, which ONNX's tests had.
            old_rounding = "ceil" if axis.new < axis.old else "floor"
            rounding = _ROUNDINGS[old_rounding if is_old else op.attribute("nearest_mode")]
            y = y.take(rounding(places).astype(np.int64), dim, mode="clip")
        else:
            y = _interpolate(op, y, dim, axis, places)
    if not nearest and is_whole:
        y = np.clip(np.rint(y), lowest(x.dtype), highest(x.dtype))
    if outside.any():
        y = np.where(outside, np.array(op.attribute("extrapolation_value")).astype(y.dtype), y)
    return y.astype(x.dtype, copy=False)


def _by_scales(sizes: list[int], scales: Array) -> list[ResizedAxis]:
    if len(scales) != len(sizes) or not (scales > 0).all():
        raise Invalid(f"needs {len(sizes)} positive scales, not {scales.tolist()}")
    # The product is rounded to float32, so that 10 times 0.7 is 7 as in onnxruntime.
    return [ResizedAxis(n, int(np.float32(n) * s), float(s)) for n, s in zip(sizes, scales)]


def _by_sizes(sizes: list[int], wanted: list[int], policy: str) -> list[ResizedAxis]:
    if len(wanted) != len(sizes):
        raise Invalid(f"has {len(wanted)} sizes for {len(sizes)} axes")
    if policy == "stretch":
        return [ResizedAxis(n, m, m, n) for n, m in zip(sizes, wanted)]
    choose = min if policy == "not_larger" else max
    new, old = choose(zip(wanted, sizes), key=lambda ratio: ratio[0] / ratio[1])
    return [ResizedAxis(n, (2 * n * new + old) // (2 * old), new, old) for n in sizes]


@kernel(ops.Resize)
def resize(op: ops.Resize, x: Array, *operands: Array | None) -> Array:
    given = [None, *operands] if op.version < 11 else operands
    roi, scales, wanted = (
        v if v is not None and v.size else None for v in (*given, None, None, None)[:3]
    )
    dims = axes_in(op.axes or range(x.ndim), x.ndim)
    sizes = [x.shape[dim] for dim in dims]
    if wanted is not None:
        if wanted.min() < 0:
            raise Invalid(f"has a negative size in {ints(wanted)}")
        axes = _by_sizes(sizes, ints(wanted), op.keep_aspect_ratio_policy)
    elif scales is not None:
        axes = _by_scales(sizes, scales)
    else:
        raise Invalid("needs scales or sizes")
    if roi is not None and op.coordinate_transformation_mode == "tf_crop_and_resize":
        starts, ends = roi.astype(np.float64).reshape(2, len(axes))
        axes = [axis._replace(start=a, end=b) for axis, a, b in zip(axes, starts, ends)]
    return _resize(op, x, dict(zip(dims, axes)))


@kernel(ops.Upsample)
def upsample(op: ops.Upsample, x: Array, scales: Array | None = None) -> Array:
    if scales is None:
        scales = np.array(op.scales or [1, 1, op.height_scale, op.width_scale], np.float32)
    return _resize(op, x, dict(enumerate(_by_scales(list(x.shape), scales))))
