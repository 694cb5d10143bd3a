"""Attention. `onnx.reference` applies the soft cap to the raw scores that it gives in mode 0."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import ops
from ..resources import reserve
from ..values import Array
from .common import along, dtype_for, positions, widened
from .pads import padded
from .registry import kernel


def _in_heads(x: Array, heads: int | None) -> Array:
    """[batch, head, position, feature]."""
    if x.ndim == 4:
        return x
    if not heads:
        raise Invalid("needs q_num_heads and kv_num_heads for operands of rank 3")
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def _bias(
    op: ops.Attention, scores: Array, mask: Array | None, past: int, lengths: Array | None
) -> Array:
    queries, keys = map(positions, scores.shape[2:])
    offset = past if lengths is None else along(lengths, 0, 4) - len(queries)
    ahead: Array = keys - (queries[:, None] + offset)
    visible = np.ones(ahead.shape, bool)
    if op.is_causal:
        visible &= ahead <= 0
    for distance, most in ((ahead, op.right_window_size), (-ahead, op.left_window_size)):
        if most >= 0:
            visible &= distance <= most
    if lengths is not None:
        visible &= keys < along(lengths, 0, 4)
    bias = np.zeros((), scores.dtype)
    if mask is not None:
        bias = (np.where(mask, 0, -np.inf) if mask.dtype == bool else mask).astype(scores.dtype)
        widths = [(0, 0)] * (mask.ndim - 1) + [(0, max(len(keys) - mask.shape[-1], 0))]
        if op.version >= 24:  # Before that, a mask could only broadcast.
            bias = padded(bias, widths, fill=-np.inf)
    return np.where(visible, bias, -np.inf)


def _probabilities(op: ops.Attention, scores: Array) -> Array:
    """A query that sees no key gets zeros."""
    precision = dtype_for(op.softmax_precision, scores.dtype)
    x = widened(scores.astype(precision))
    peak = x.max(-1, keepdims=True, initial=-np.inf)
    weights = np.exp(x - peak)
    shares = np.where(peak == -np.inf, 0, weights / weights.sum(-1, keepdims=True))
    return shares.astype(precision).astype(scores.dtype)


@kernel(ops.Attention)
def attention(op: ops.Attention, query: Array, *operands: Any) -> tuple[Array, ...]:
    q = _in_heads(widened(query), op.q_num_heads)
    k, v = (_in_heads(x, op.kv_num_heads) for x in operands[:2])
    mask, past_key, past_value, lengths = (*operands[2:], None, None, None, None)[:4]
    new = k.shape[2]
    if past_key is not None and past_value is not None:
        k, v = np.concatenate([past_key, k], 2), np.concatenate([past_value, v], 2)
    shared_k, shared_v = (widened(x).repeat(q.shape[1] // x.shape[1], 1) for x in (k, v))
    reserve((*q.shape[:3], k.shape[2]), q.itemsize)
    raw = (q * (q.shape[3] ** -0.5 if op.scale is None else op.scale)) @ shared_k.mT
    capped = op.softcap * np.tanh(raw / op.softcap) if op.softcap > 0 else raw
    biased = capped + _bias(op, raw, mask, k.shape[2] - new, lengths)
    shares = _probabilities(op, biased)
    y = shares @ shared_v
    if query.ndim == 3:
        y = y.swapaxes(1, 2).reshape(*query.shape[:2], y.shape[1] * y.shape[3])
    stage = (raw, capped, biased, shares)[op.qk_matmul_output_mode]
    return y.astype(query.dtype), k, v, stage.astype(query.dtype)
