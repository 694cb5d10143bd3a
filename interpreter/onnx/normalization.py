"""Normalisations. A `stash_type` may raise their precision, which is at least float32."""

from __future__ import annotations

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import ops
from ...dialects.specs import is_absent
from ..values import Array
from .common import along, axes_in, axis_in, broadcast_to_input, dtype_for, rounds_once, widened
from .reductions import Axes, mean
from .registry import kernel
from .windows import Axis, covered, taps


def _moments(x: Array, axes: Axes) -> tuple[Array, Array]:
    average = mean(x, axes).astype(x.dtype)
    return average, mean(np.square(x - average), axes).astype(x.dtype)


def _standardized(x: Array, axes: Axes, epsilon: float) -> Array:
    average, variance = _moments(x, axes)
    return (x - average) / np.sqrt(variance + epsilon)


def _stashed(x: Array, stash_type: int | None) -> Array:
    return x.astype(np.float64) if dtype_for(stash_type) == np.float64 else widened(x)


def _per_channel(vector: Array, x: Array) -> Array:
    if vector.shape != (channels := x.shape[1:2] or (1,)):
        raise Invalid(
            f"needs one value for each of {channels[0]} channels, not {list(vector.shape)}"
        )
    return along(widened(vector), 1, x.ndim)


@kernel(ops.BatchNormalization)
def batch_normalization(
    op: ops.BatchNormalization, x: Array, *parameters: Array
) -> tuple[Array, ...]:
    scale, bias, old_mean, old_variance = (
        widened(p) if op.spatial == 0 and p.shape == x.shape[1:] else _per_channel(p, x)
        for p in parameters
    )
    wants_statistics = any(not is_absent(result.type) for result in op.results[1:])
    training = op.training_mode if op.version >= 14 else wants_statistics and not op.is_test
    average, variance = old_mean, old_variance
    if training:
        axes = (0,) if op.spatial == 0 else (0, *range(2, x.ndim))
        average, variance = _moments(widened(x), axes)
    y = (widened(x) - average) * (scale / np.sqrt(variance + op.epsilon)) + bias
    running_mean = old_mean * op.momentum + average * (1 - op.momentum)
    running_variance = old_variance * op.momentum + variance * (1 - op.momentum)
    statistics, like = (running_mean, running_variance, average, variance), parameters[2]
    return y.astype(x.dtype, copy=False), *(
        s.reshape(like.shape).astype(like.dtype) for s in statistics
    )


@kernel(ops.InstanceNormalization)
@rounds_once
def instance_normalization(
    op: ops.InstanceNormalization, x: Array, scale: Array, bias: Array
) -> Array:
    y = _standardized(x, tuple(range(2, x.ndim)), op.epsilon)
    return y * _per_channel(scale, x) + _per_channel(bias, x)


@kernel(ops.GroupNormalization)
@rounds_once
def group_normalization(op: ops.GroupNormalization, x: Array, scale: Array, bias: Array) -> Array:
    groups = op.attribute("num_groups")
    depth = x.shape[1] // groups
    grouped = _stashed(x, op.stash_type).reshape(len(x), groups, depth, *x.shape[2:])
    y = _standardized(grouped, tuple(range(2, grouped.ndim)), op.epsilon).reshape(x.shape)
    if op.version < 21:  # One scale and bias per group.
        scale, bias = scale.repeat(depth), bias.repeat(depth)
    return y * _per_channel(scale, x) + _per_channel(bias, x)


@kernel(ops.LayerNormalization)
def layer_normalization(
    op: ops.LayerNormalization, x: Array, scale: Array, bias: Array | None = None
) -> tuple[Array, Array, Array]:
    wide, stash = _stashed(x, op.stash_type), dtype_for(op.stash_type)
    average, variance = _moments(wide, tuple(range(axis_in(op.axis, x.ndim), x.ndim)))
    inverse = 1 / np.sqrt(variance + op.epsilon)
    y = (wide - average) * inverse * broadcast_to_input(widened(scale), x, "scale")
    y = y if bias is None else y + broadcast_to_input(widened(bias), x, "bias")
    return y.astype(scale.dtype, copy=False), average.astype(stash), inverse.astype(stash)


@kernel(ops.RMSNormalization)
def rms_normalization(op: ops.RMSNormalization, x: Array, scale: Array) -> Array:
    x = _stashed(x, op.stash_type)
    weight = broadcast_to_input(widened(scale), x, "scale")
    square = mean(x * x, tuple(range(axis_in(op.axis, x.ndim), x.ndim))).astype(x.dtype)
    return (x / np.sqrt(square + op.epsilon) * weight).astype(scale.dtype)


@kernel(ops.MeanVarianceNormalization)
@rounds_once
def mean_variance_normalization(op: ops.MeanVarianceNormalization, x: Array) -> Array:
    if op.version < 9:  # An experimental operator, of which onnxruntime is the specification.
        axes = [axis for axis in range(min(x.ndim, 4)) if axis != 1 or op.across_channels]
        average, variance = _moments(x, axes_in(axes, x.ndim))
        return (x - average) / (np.sqrt(variance) if op.normalize_variance else 1)
    average, variance = _moments(x, axes_in(op.axes or range(x.ndim), x.ndim))
    return (x - average) / (np.sqrt(variance) + op.epsilon)


@kernel(ops.LpNormalization)
@rounds_once
def lp_normalization(op: ops.LpNormalization, x: Array) -> Array:
    powers = np.abs(x.astype(np.float64)) ** op.p
    norm = powers.sum(axis_in(op.axis, x.ndim), keepdims=True) ** (1 / op.p)
    return np.where(norm == 0, 0, x / norm)


@kernel(ops.LRN)
@rounds_once
def lrn(op: ops.LRN, x: Array) -> Array:
    size, channels = op.attribute("size"), x.shape[1]
    window = [Axis(channels, size, 1, 1, (size - 1) // 2, size // 2, channels)]
    total = np.sum(list(taps(covered(np.moveaxis(x * x, 1, -1), window), window)), 0)
    return x / (op.bias + op.alpha / size * np.moveaxis(total, -1, 1)) ** op.beta
