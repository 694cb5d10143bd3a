"""MaxPool, AveragePool, LpPool and their global forms."""

from __future__ import annotations

import math
import operator
from functools import reduce

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BF16, F16, F32
from ....dialects.onnx import ops
from ...sizes import Size, less, low, product
from ..builder import Aten, Tensor
from ..windows import Axis, check_spatial_rank, forward_axes, uses_ceil_mode
from .convolutions import convolve
from .pads import pad_with
from .registry import lowers, wants
from .widening import Compute

Pool = ops.MaxPool | ops.AveragePool | ops.LpPool


def _window(aten: Aten, op: Pool, x: Tensor) -> tuple[Tensor, list[Axis]]:
    x = aten.ranked(x, len(op.kernel_shape) + 2)
    axes = forward_axes(op, x.shape[2:], op.kernel_shape)
    check_spatial_rank(axes)
    # A single tap has no gaps, whatever the dilation says.
    return x, [axis._replace(dilation=1) if axis.kernel == 1 else axis for axis in axes]


def _torch_takes_pads(axes: list[Axis], ceil_mode: bool) -> bool:
    """Torch's own padding is symmetric, and at most half the kernel."""
    return all(
        isinstance(axis.before, int)
        and axis.before == axis.after
        and axis.before <= low(axis.kernel) // 2
        and not axis.has_unread_end(ceil_mode)
        for axis in axes
    )


def _split_pads(aten: Aten, x: Tensor, axes: list[Axis], ceil_mode: bool, fill: float) -> Tensor:
    """Torch no longer knows what is padding, so `ceil_mode` turns into padding as well."""
    padded = [axis.with_overhang() if ceil_mode else axis for axis in axes]
    return pad_with(
        aten, x, [(axis.before, axis.without_unread_end().after) for axis in padded], fill
    )


@lowers(ops.MaxPool)
def max_pool(aten: Aten, op: ops.MaxPool, x: Tensor) -> list[Tensor]:
    x, axes = _window(aten, op, x)
    source, padding, ceil_mode = x, [axis.before for axis in axes], uses_ceil_mode(op)
    is_split = not _torch_takes_pads(axes, ceil_mode)
    if is_split:
        fill = -math.inf if x.dtype.is_float else x.dtype.min
        source, padding, ceil_mode = (
            _split_pads(aten, x, axes, ceil_mode, fill),
            [0] * len(axes),
            False,
        )
    strides, dilations = [axis.stride for axis in axes], [axis.dilation for axis in axes]
    key, window = f"max_pool{len(axes)}d", (op.kernel_shape, strides, padding, dilations, ceil_mode)
    # max_pool1d takes no integers. torch-mlir finds no indices in them, and crashes on three axes.
    is_widened = x.dtype.is_integer and (len(axes) != 2 or wants(op, 1))
    pooled = aten.call(
        key + "_with_indices" * wants(op, 1), source.to(F32) if is_widened else source, *window
    )
    y, indices = pooled if wants(op, 1) else (pooled, pooled)
    if is_widened:
        y = aten.clamp(y, x.dtype.min).to(x.dtype)
    if not wants(op, 1):
        return [y]
    if is_split or op.storage_order:
        positions = _positions(indices, source.shape[2:])
        if is_split:
            positions = [_unpadded(aten, *each) for each in zip(positions, axes)]
        indices = _flattened(positions, axes, reverse=bool(op.storage_order))
    planes = aten.iota(product(x.shape[:2])) * product(x.shape[2:])
    if planes.numel == 1:
        return [y, indices]
    return [y, indices + planes.reshape([*x.shape[:2], *[1] * len(axes)])]


def _positions(indices: Tensor, sizes: tuple[Size, ...]) -> list[Tensor]:
    """Torch's indices count through one plane."""
    positions: list[Tensor] = []
    for size in reversed(sizes[1:]):
        positions.insert(0, indices % size)
        indices = indices // size
    return [indices, *positions]


def _unpadded(aten: Aten, position: Tensor, axis: Axis) -> Tensor:
    """If padding won, all real elements equal the fill, and the first of them is the answer."""
    if axis.before == 0:
        return position
    position = position - axis.before
    if axis.dilation == 1:
        return aten.clamp(position, 0)
    return aten.maximum(position, position % axis.dilation)


def _flattened(positions: list[Tensor], axes: list[Axis], *, reverse: bool) -> Tensor:
    (flat, _), *rest = list(zip(positions, axes))[:: -1 if reverse else 1]
    for position, axis in rest:
        flat = flat * axis.size + position
    return flat


def _torch_averages(axes: list[Axis], ceil_mode: bool) -> bool:
    """avg_pool has no dilation, and avg_pool3d wants an input as large as its kernel."""
    is_large = all(
        (axis.before == 0 and not ceil_mode) or less(axis.size, axis.kernel) is False
        for axis in axes
    )
    is_dense = all(axis.dilation == 1 for axis in axes)
    return _torch_takes_pads(axes, ceil_mode) and is_dense and (len(axes) < 3 or is_large)


def _avg_pool(
    aten: Aten,
    x: Tensor,
    axes: list[Axis],
    ceil_mode: bool,
    count_pads: bool,
    divisor: int | None = None,
) -> Tensor:
    if len(axes) == 1 and divisor:  # avg_pool1d takes no divisor.
        flat = _avg_pool(
            aten, aten.unsqueeze(x, 2), [Axis(1, 1, 1, 1), *axes], ceil_mode, count_pads, divisor
        )
        return aten.squeeze(flat, 2)
    window = [[getattr(axis, name) for axis in axes] for name in ("kernel", "stride", "before")]
    rest = [ceil_mode, count_pads] + [divisor] * (len(axes) > 1)
    return aten.call(f"avg_pool{len(axes)}d", x, *window, *rest)


def _whole_window_means(aten: Aten, x: Tensor, axes: list[Axis], ceil_mode: bool) -> Tensor:
    """Each window's sum over the number of taps, whatever they fall on."""
    unpadded = [axis._replace(before=0, after=0) for axis in axes]
    if all(axis.dilation == 1 for axis in axes):
        return _avg_pool(aten, _split_pads(aten, x, axes, ceil_mode, 0), unpadded, False, True)
    planes = x.reshape([product(x.shape[:2]), 1, *x.shape[2:]])
    kernel = [axis.kernel for axis in axes]
    weights = aten.full([1, 1, *kernel], 1 / low(product(kernel)), dtype=x.dtype)
    padded = [axis.with_overhang() if ceil_mode else axis for axis in axes]
    means = convolve(aten, planes, weights, None, padded)
    return means.reshape([*x.shape[:2], *means.shape[2:]])


def _counted_taps(aten: Aten, axis: Axis, count: Size, count_pads: bool) -> Tensor:
    """For each window, the taps on the input, and on its pads if those count."""
    first, end = axis.before, axis.before + axis.size
    if count_pads:
        first, end = 0, end + axis.after
    starts = aten.iota(count) * axis.stride

    def taps_before(position: Size) -> Tensor:
        reach = position + (axis.dilation - 1) - starts
        return aten.clamp(reach if axis.dilation == 1 else reach // axis.dilation, 0, axis.kernel)

    return taps_before(end) if first == 0 else taps_before(end) - taps_before(first)


@lowers(ops.AveragePool)
def average_pool(aten: Aten, op: ops.AveragePool, x: Tensor) -> Tensor:
    x, axes = _window(aten, op, x)
    ceil_mode, count_pads = uses_ceil_mode(op), bool(op.count_include_pad)
    wide = x.to(F32) if x.dtype in (F16, BF16) else x
    if _torch_averages(axes, ceil_mode):
        source = wide if len(axes) == 3 else x  # avg_pool3d has no half-precision kernel.
        return _avg_pool(aten, source, axes, ceil_mode, count_pads).to(x.dtype)
    y = _whole_window_means(aten, wide, axes, ceil_mode)
    shares: list[Tensor] = []
    for index, axis in enumerate(axes, 2):
        overhangs = ceil_mode and less(axis.after, axis.with_overhang().after) is not False
        if overhangs or not (count_pads or (axis.before, axis.after) == (0, 0)):
            taps = _counted_taps(aten, axis, y.size(index), count_pads)
            shares.append(aten.along(taps.to(y.dtype) / axis.kernel, index, y.rank))
    return (y / reduce(operator.mul, shares) if shares else y).to(x.dtype)


def _root(aten: Aten, x: Tensor, p: float) -> Tensor:
    return x if p == 1 else aten.sqrt(x) if p == 2 else aten.pow_tensor_scalar(x, 1 / p)


@lowers(ops.LpPool, compute=Compute.FLOAT32)
def lp_pool(aten: Aten, op: ops.LpPool, x: Tensor) -> Tensor:
    if op.p <= 0:
        raise Invalid(f"has p = {op.p}, which must be positive")
    x, axes = _window(aten, op, x)
    ceil_mode, taps = uses_ceil_mode(op), math.prod(op.kernel_shape)
    powers = aten.abs(x) if op.p == 1 else aten.pow_tensor_scalar(aten.abs(x), op.p)
    if not _torch_averages(axes, ceil_mode):
        sums = _whole_window_means(aten, powers, axes, ceil_mode) * taps
    elif ceil_mode:
        sums = _avg_pool(aten, powers, axes, True, True, divisor=1)
    else:
        sums = _avg_pool(aten, powers, axes, False, True) * taps
    return _root(aten, sums, op.p)


@lowers(ops.GlobalAveragePool, ops.GlobalMaxPool, ops.GlobalLpPool)
def global_pool(
    aten: Aten, op: ops.GlobalAveragePool | ops.GlobalMaxPool | ops.GlobalLpPool, x: Tensor
) -> Tensor:
    spatial = list(range(2, x.rank))
    if isinstance(op, ops.GlobalLpPool):
        return aten.linalg_vector_norm(x, op.p, spatial, True) if spatial else aten.abs(x)
    reduction = aten.amax if isinstance(op, ops.GlobalMaxPool) else aten.mean
    return reduction(x, spatial, True) if spatial else x
