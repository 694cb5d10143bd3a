"""GroupQueryAttention, one entry of the batch at a time."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....dialects.diagnostics import Invalid, Unsupported
from ....dialects.onnx.microsoft import ops
from ...resources import reserve
from ...values import Array
from ..common import along, filled, positions, rounds_once
from ..matrices import product
from ..registry import kernel
from .attention import in_heads, joined_heads, scores_of
from .rotary import rotated


def _heads(op: ops.GroupQueryAttention, q: Array, k: Any, v: Any) -> list[Array]:
    heads, shared = op.num_heads, op.kv_num_heads
    if k is None:
        return np.split(in_heads(q, heads + 2 * shared), [heads, heads + shared], 1)
    if k.shape[1] not in (0, q.shape[1]):
        raise Unsupported("needs as many new keys as queries, or none")
    return [in_heads(q, heads), in_heads(k, shared), in_heads(v, shared)]


def _normalized(x: Array, weight: Array, epsilon: float) -> Array:
    return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + epsilon) * weight


def _present(past: Array | None, new: Array, cached: Array, total: int) -> Array:
    """Each entry's cached rows, then its new ones, then zeros."""
    batch, heads, time, width = new.shape
    room = 0 if past is None else past.shape[2]
    shape = batch, heads, max(room, total), width
    if batch and (cached.max() > room or cached.max() + time > shape[2]):
        raise Invalid("has 'seqlens_k' that do not fit its cache and 'total_sequence_length'")
    reserve(shape, new.itemsize)
    present = np.zeros(shape, new.dtype)
    for entry, start in enumerate(cached):
        if past is not None:
            present[entry, :, :start] = past[entry, :, :start]
        present[entry, :, start : start + time] = new[entry]
    return present


def _weights(op: ops.GroupQueryAttention, scores: Array, places: Array, sink: Any) -> Array:
    """`scores` is [head, query, key], and `places` has each query's position."""
    if op.smooth_softmax == 1:  # Only then does onnxruntime stop the window at the last token.
        places = np.minimum(places, scores.shape[2] - 1)
    behind = places[:, None] - positions(scores.shape[2])
    if op.causal:
        scores = np.where(behind >= 0, scores, -np.inf)
    if op.local_window_size > 0:
        scores = np.where(behind < op.local_window_size, scores, -np.inf)
    extra = -np.inf if sink is None else along(sink, 0, 3)
    peak = np.maximum(scores.max(2, keepdims=True, initial=-np.inf), extra)
    weights = np.exp(scores - peak)
    shares = weights / (weights.sum(2, keepdims=True) + np.exp(extra - peak))
    # Padding may be so far from the last token that it sees nothing.
    is_past_window = (behind[:, -1:] >= op.local_window_size) & (op.local_window_size > 0)
    return np.where(is_past_window, 0, shares)


@kernel(ops.GroupQueryAttention)
@rounds_once
def group_query_attention(op: ops.GroupQueryAttention, *operands: Any) -> tuple[Array, ...]:
    q, k, v, past_k, past_v, last, total, *optional = filled(operands, 17)
    cos, sin, ids, bias, sink, k_scale, v_scale, q_norm, k_norm, valid = optional
    if op.sliding_window_cache or op.qk_output or k_scale is not None or v_scale is not None:
        raise Unsupported("has 'sliding_window_cache', 'qk_output' or a quantized cache")
    if op.local_window_size == 0:
        raise Unsupported("has 'local_window_size' 0, which hides every key")
    q, k, v = _heads(op, q, k, v)
    batch, heads, time, _ = q.shape
    lengths, total = last.reshape(batch).astype(np.int64) + 1, int(total.reshape(()))
    cached = lengths - (np.minimum(lengths, time) if valid is None else valid.reshape(batch))
    if batch and (lengths.min() < 1 or cached.min() < 0):
        raise Invalid("has 'seqlens_k' that leave a query no key to see")
    places = cached[:, None] + positions(time)
    if q_norm is not None:
        q = _normalized(q, q_norm, op.q_norm_epsilon or op.qk_norm_epsilon)
        k = _normalized(k, k_norm, op.k_norm_epsilon or op.qk_norm_epsilon)
    if op.do_rotary == 1:
        turns = places if ids is None else ids[:, :time]
        if ids is not None and total == time and valid is None:  # The first prompt.
            turns = ids[:1, :1] + positions(time)
        turns = turns if valid is None else np.minimum(turns, len(cos) - 1)  # For padding.
        q = rotated(q, turns, cos, sin, op.rotary_interleaved == 1)
        k = rotated(k, turns[:, : k.shape[2]], cos, sin, op.rotary_interleaved == 1)
    kept = cached if k.shape[2] else lengths
    k, v = _present(past_k, k, kept, total), _present(past_v, v, kept, total)
    if sink is None and op.smooth_softmax == 1:
        sink = np.zeros(heads, q.dtype)
    y = np.zeros(q.shape, q.dtype)
    for entry, length in enumerate(lengths):
        keys, values = (x[entry, :, :length].repeat(heads // x.shape[1], 0) for x in (k, v))
        scores = scores_of(op, q[entry][None], keys)[0]
        if op.softcap and op.softcap > 0:
            scores = op.softcap * np.tanh(scores / op.softcap)
        if bias is not None:
            scores += bias[entry % len(bias), :, :, :length]
        y[entry] = product(_weights(op, scores, places[entry], sink), values)
    return joined_heads(y), k, v
