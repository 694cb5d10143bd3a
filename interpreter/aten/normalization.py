"""Batch, instance, group, layer and RMS normalization."""

from __future__ import annotations

import math

import numpy as np

from ..values import Array
from .operands import Ints, same_type
from .reductions import Axes, average
from .registry import FLOAT, kernel


def _standardized(x: Array, axes: Axes, eps: float) -> Array:
    result = x - average(x, axes)
    result *= 1 / np.sqrt(average(result * result, axes) + eps)
    return result


def _per_channel(x: Array, *vectors: Array | None) -> list[Array | None]:
    same_type(x, *vectors)
    if x.ndim < 2 or any(v is not None and v.size != x.shape[1] for v in vectors):
        raise ValueError("needs one weight, bias or statistic for each channel")
    return [None if v is None else v.reshape(-1, *[1] * (x.ndim - 2)) for v in vectors]


def _affine(result: Array, weight: Array | None, bias: Array | None) -> Array:
    """In place."""
    if weight is not None:
        result *= weight
    if bias is not None:
        result += bias
    return result


@kernel("batch_norm", FLOAT, widen=True)
def batch_norm(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    mean: Array | None,
    variance: Array | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
    *,
    batch_axes: Axes = (0,),
) -> Array:
    weight, bias, mean, variance = _per_channel(x, weight, bias, mean, variance)
    if training:
        return _affine(_standardized(x, (*batch_axes, *range(2, x.ndim)), eps), weight, bias)
    if mean is None or variance is None:
        raise ValueError("needs running statistics outside training")
    scale = (1 if weight is None else weight) / np.sqrt(variance + eps)
    return _affine(x * scale, None, (0 if bias is None else bias) - mean * scale)


@kernel("instance_norm", FLOAT, widen=True)
def instance_norm(*operands: Array) -> Array:
    return batch_norm(*operands, batch_axes=())  # pyright: ignore[reportArgumentType]


@kernel("group_norm", FLOAT, widen=True)
def group_norm(
    x: Array, groups: int, weight: Array | None, bias: Array | None, eps: float, cudnn: bool
) -> Array:
    weight, bias = _per_channel(x, weight, bias)
    if groups < 1 or x.shape[1] % groups:
        raise ValueError(f"cannot split {x.shape[1]} channels into {groups} groups")
    grouped = x.reshape(len(x), groups, math.prod(x.shape[1:]) // groups)
    return _affine(_standardized(grouped, (2,), eps).reshape(x.shape), weight, bias)


def _last_axes(x: Array, shape: Ints, *weights: Array | None) -> Axes:
    given = [x.shape[-len(shape) :], *[w.shape for w in weights if w is not None]]
    if not shape or any(other != tuple(shape) for other in given):
        raise ValueError(f"needs its weights and the end of its input to have shape {list(shape)}")
    return tuple(range(x.ndim - len(shape), x.ndim))


@kernel("layer_norm", FLOAT, widen=True)
def layer_norm(
    x: Array, shape: Ints, weight: Array | None, bias: Array | None, eps: float, cudnn: bool
) -> Array:
    same_type(x, weight, bias)
    return _affine(_standardized(x, _last_axes(x, shape, weight, bias), eps), weight, bias)


@kernel("rms_norm", FLOAT, widen=True)
def rms_norm(x: Array, shape: Ints, weight: Array | None, eps: float | None) -> Array:
    eps = float(np.finfo(x.dtype).eps) if eps is None else eps
    return _affine(x / np.sqrt(average(x * x, _last_axes(x, shape, weight)) + eps), weight, None)
