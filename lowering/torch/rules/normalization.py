"""Normalisations. Narrow floats have their statistics taken in float32."""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import F64
from ....dialects.onnx import ops
from ...sizes import equal, low, product
from ..builder import Aten, Tensor, aten_of
from .elements import common_float, precise, result_dtype
from .operand_sizes import require_broadcast_to
from .registry import lowers, wants
from .widening import Compute


def _moments(x: Tensor, axes: Sequence[int], keep: bool = True) -> tuple[Tensor, Tensor]:
    return aten_of(x).mean(x, axes, keep), aten_of(x).var(x, axes, correction=0, keepdim=keep)


def _per_channel(x: Tensor, *vectors: Tensor) -> list[Tensor]:
    """`x` and the vectors, with the number of channels that any of them has in its type."""
    aten = aten_of(x)
    if x.sizes is not None and x.rank < 2:
        raise Invalid(f"needs a batch axis and a channel axis, but has {x}")
    fitted = [aten.with_shape(vector, [x.size(1)]).to(x.dtype) for vector in vectors]
    if x.sizes is not None and isinstance(channels := fitted[0].numel, int):
        x = aten.with_shape(x, [x.size(0), channels, *x.shape[2:]])
    return [x, *fitted]


@lowers(ops.BatchNormalization)
def batch_normalization(
    aten: Aten, op: ops.BatchNormalization, x: Tensor, *parameters: Tensor
) -> list[Tensor]:
    wide = x.to(common_float(x, *parameters))
    wide = precise(wide) if op.training_mode else wide
    is_flat = x.sizes is not None and x.rank == 1
    wide = aten.unsqueeze(wide, 1) if is_flat else wide
    wide, scale, bias, mean, variance = _per_channel(wide, *parameters)
    running: list[Tensor] = []
    if op.training_mode:
        current = _moments(wide, [0, *range(2, wide.rank)], keep=False)
        for old, new in zip((mean, variance), current):
            running.append((old * op.momentum + new * (1 - op.momentum)).to(parameters[2].dtype))
        mean, variance = current
    elif wants(op, 1) or wants(op, 2):
        raise Invalid("gives running statistics only in training mode")
    if wide.numel == 0:  # PyTorch needs at least one channel.
        return [x, *running]
    y = aten.batch_norm(wide, scale, bias, mean, variance, False, 0.0, op.epsilon, False)
    return [(y.reshape(x.shape) if is_flat else y).to(x.dtype), *running]


@lowers(ops.InstanceNormalization, compute=Compute.FLOAT32)
def instance_normalization(
    aten: Aten, op: ops.InstanceNormalization, x: Tensor, scale: Tensor, bias: Tensor
) -> Tensor:
    """On halves PyTorch would round the mean before it subtracts it."""
    x, scale, bias = _per_channel(x, scale, bias)
    if x.numel == 0:
        return x
    if x.sizes is not None and all(low(n) for n in x.shape) and low(product(x.shape[2:])) > 1:
        return aten.instance_norm(x, scale, bias, None, None, True, 0.0, op.epsilon, False)
    # PyTorch's instance_norm fails on an empty batch.
    return aten.group_norm(x, scale.numel, scale, bias, op.epsilon, False)


@lowers(ops.GroupNormalization)
def group_normalization(
    aten: Aten, op: ops.GroupNormalization, x: Tensor, scale: Tensor, bias: Tensor
) -> Tensor:
    if op.num_groups < 1:
        raise Invalid(f"needs at least one group, not {op.num_groups}")
    wide = _stashed(x, op.stash_type)
    wide, scale, bias = _per_channel(wide, scale, bias)
    aten.require(equal(scale.numel % op.num_groups, 0), "the groups must divide the channels")
    return aten.group_norm(wide, op.num_groups, scale, bias, op.epsilon, False).to(x.dtype)


def _stashed(x: Tensor, stash_type: int) -> Tensor:
    return x.to(F64) if stash_type == F64.onnx_code else x


def _last_axes(x: Tensor, axis: int) -> list[int]:
    """The axes from `axis` on, which need no rank if it is negative."""
    return list(range(axis, 0) if x.sizes is None and axis < 0 else range(x.axis(axis), x.rank))


def _sized_by(x: Tensor, scale: Tensor) -> Tensor:
    """`x` with the sizes that its scale tells: the scale is broadcast to it, never the reverse."""
    if x.sizes is None or scale.sizes is None:
        return x
    if scale.rank > x.rank:
        raise Invalid(f"cannot broadcast its scale {scale} to {x}")
    told = [1] * (x.rank - scale.rank) + list(scale.shape)
    sizes = [new if isinstance(new, int) and new != 1 else old for old, new in zip(x.shape, told)]
    require_broadcast_to(x := aten_of(x).with_shape(x, sizes), scale, "scale")
    return x


def _fits(weight: Tensor | None, x: Tensor, axes: Sequence[int]) -> bool:
    """Whether PyTorch takes it as it is. ONNX also broadcasts."""
    return weight is None or weight.sizes == tuple(map(x.size, axes))


@lowers(ops.LayerNormalization)
def layer_normalization(
    aten: Aten, op: ops.LayerNormalization, x: Tensor, scale: Tensor, bias: Tensor | None
) -> list[Tensor | None]:
    x = _sized_by(x, scale)
    require_broadcast_to(x, bias, "bias")
    dtype = scale.dtype  # Before opset 17, onnxruntime lets it differ from the input's.
    axes, wide = _last_axes(x, op.axis), _stashed(x.to(common_float(x, scale)), op.stash_type)
    shape = [x.size(axis) for axis in axes]
    if _fits(scale, x, axes) and _fits(bias, x, axes):
        scale, bias = scale.to(wide.dtype), bias and bias.to(wide.dtype)
        y = aten.layer_norm(wide, shape, scale, bias, op.epsilon, False)
    else:
        y = aten.layer_norm(precise(wide), shape, None, None, op.epsilon, False)
        y = y * scale.to(y.dtype)
        y = y if bias is None else y + bias.to(y.dtype)
    results: list[Tensor | None] = [y.to(dtype), None, None]
    if wants(op, 1):
        results[1] = aten.mean(precise(wide), axes, True).to(result_dtype(op, 1))
    if wants(op, 2):
        variance = aten.var(precise(wide), axes, correction=0, keepdim=True)
        results[2] = aten.rsqrt(variance + op.epsilon).to(result_dtype(op, 2))
    return results


@lowers(ops.RMSNormalization)
def rms_normalization(aten: Aten, op: ops.RMSNormalization, x: Tensor, scale: Tensor) -> Tensor:
    x = _sized_by(x, scale)
    axes, wide = _last_axes(x, op.axis), _stashed(x.to(common_float(x, scale)), op.stash_type)
    shape = [x.size(axis) for axis in axes]
    if _fits(scale, x, axes):
        return aten.rms_norm(wide, shape, scale.to(wide.dtype), op.epsilon).to(scale.dtype)
    y = aten.rms_norm(precise(wide), shape, None, op.epsilon)
    return (y * scale.to(y.dtype)).to(scale.dtype)


@lowers(ops.MeanVarianceNormalization, compute=Compute.FLOAT32)
def mean_variance_normalization(aten: Aten, op: ops.MeanVarianceNormalization, x: Tensor) -> Tensor:
    mean, variance = _moments(x, sorted({x.axis(axis) for axis in op.axes}))
    return (x - mean) / (aten.sqrt(variance) + op.epsilon)


@lowers(ops.LpNormalization, compute=Compute.FLOAT32)
def lp_normalization(aten: Aten, op: ops.LpNormalization, x: Tensor) -> Tensor:
    if op.p not in (1, 2):
        raise Invalid(f"has p {op.p}, which is neither 1 nor 2")
    norm = aten.linalg_vector_norm(x, op.p, [x.axis(op.axis)], True)
    return aten.choose(norm.eq(0), 0, x / norm)


@lowers(ops.LRN, compute=Compute.FLOAT32)
def lrn(aten: Aten, op: ops.LRN, x: Tensor) -> Tensor:
    if op.size < 1:
        raise Invalid(f"needs a size of at least 1, not {op.size}")
    # The channels become the rows of an image, which a pool averages. One more row and column
    # keep the image from being empty, which the pool refuses.
    batch, channels, rest = x.size(0), x.size(1), product(x.shape[2:])
    squares = (x * x).reshape([batch, 1, channels, rest])
    pads = [0, int(not low(rest)), (op.size - 1) // 2, op.size // 2 + int(not low(channels))]
    mean = aten.avg_pool2d(aten.constant_pad_nd(squares, pads, 0), [op.size, 1], [1, 1])
    mean = aten.slice(aten.slice(mean, 2, 0, channels), 3, 0, rest).reshape(x.shape)
    return x / aten.pow_tensor_scalar(mean * op.alpha + op.bias, op.beta)
