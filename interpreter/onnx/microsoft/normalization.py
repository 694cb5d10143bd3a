"""Normalisations with the sum before them, or the activation after them, fused in."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....dialects.diagnostics import Invalid, Unsupported
from ....dialects.onnx.microsoft import ops
from ...values import Array
from ..activations import sigmoid
from ..common import axis_in, dtype_for, filled, positions, rounds_once, widened
from ..reductions import Axes, mean
from ..registry import kernel


def _statistics(x: Array, axes: Axes, epsilon: float, centred: bool) -> tuple[Array, Array]:
    """The mean, or 0 if it is not taken off, and the inverse of the deviation from that."""
    average = mean(x if centred else np.zeros_like(x), axes).astype(x.dtype)
    return average, 1 / np.sqrt(mean(np.square(x - average), axes).astype(x.dtype) + epsilon)


def _normalized(x: Array, axes: Axes, epsilon: float, centred: bool = True) -> Array:
    average, inverse = _statistics(x, axes, epsilon, centred)
    return (x - average) * inverse


def _plus(x: Array, other: Array | None) -> Array:
    return x if other is None else x + widened(other)


@kernel(ops.SimplifiedLayerNormalization)
def simplified(op: ops.SimplifiedLayerNormalization, x: Array, scale: Array) -> tuple[Array, Array]:
    axes = tuple(range(axis_in(op.axis, x.ndim), x.ndim))
    _, inverse = _statistics(widened(x), axes, op.epsilon, centred=False)
    y = widened(x) * inverse * widened(scale)
    return y.astype(scale.dtype), inverse.astype(dtype_for(op.stash_type))


@kernel(ops.SkipLayerNormalization, ops.SkipSimplifiedLayerNormalization)
def skip_normalization(op: Any, x: Array, skip: Array, gamma: Array, *optional: Any) -> Any:
    centred = isinstance(op, ops.SkipLayerNormalization)
    beta, bias = filled(optional if centred else (None, *optional), 2)
    total = _plus(_plus(widened(x), skip), bias)
    average, inverse = _statistics(total, (x.ndim - 1,), op.epsilon, centred)
    y = _plus((total - average) * inverse * widened(gamma), beta)
    return y.astype(x.dtype), average, inverse, total.astype(x.dtype)


def _rows(table: Array, ids: Array) -> Array:
    if ((ids < 0) | (ids >= len(table))).any():
        raise Invalid(f"has an index outside [0, {len(table)})")
    return widened(table[ids])


@kernel(ops.EmbedLayerNormalization)
def embed_normalization(op: ops.EmbedLayerNormalization, *operands: Any) -> tuple[Array, ...]:
    ids, segments, words, places, kinds, gamma, beta, mask, place_ids = filled(operands, 9)
    place_ids = positions(ids.shape[1]) if place_ids is None else place_ids
    total = _rows(words, ids) + _rows(places, place_ids)
    if segments is not None:
        total += _rows(kinds, segments)
    y = _plus(_normalized(total, (2,), op.epsilon) * widened(gamma), beta)
    lengths = np.zeros(len(ids)) if mask is None else (mask == 1).sum(1)
    return y.astype(words.dtype), lengths.astype(np.int32), total.astype(words.dtype)


@kernel(ops.GroupNorm, ops.SkipGroupNorm)
@rounds_once
def group_norm(op: Any, x: Array, gamma: Array, beta: Array, *optional: Any) -> tuple[Array, Array]:
    skip, bias = filled(optional, 2)
    if skip is not None and not op.channels_last:
        raise Unsupported("has 'channels_last' 0, for which the layout of 'skip' is not specified")
    total = x if op.channels_last else np.moveaxis(x, 1, 3)
    if skip is not None:
        total = _plus(total + (skip[:, None, None] if skip.ndim == 2 else skip), bias)
    grouped = total.reshape(*total.shape[:3], op.groups, total.shape[3] // op.groups)
    y = _normalized(grouped, (1, 2, 4), op.epsilon).reshape(total.shape) * gamma + beta
    y = y * sigmoid(y) if op.activation else y
    return (y if op.channels_last else np.moveaxis(y, 3, 1)), total


@kernel(ops.GatedRMSNorm)
@rounds_once
def gated_rms_norm(op: ops.GatedRMSNorm, x: Array, scale: Array, gate: Array) -> Array:
    y = (_normalized(x.reshape(-1, len(scale)), (1,), op.epsilon, False) * scale).reshape(x.shape)
    return y * sigmoid(gate) * (1 if op.activation == "sigmoid" else gate)
