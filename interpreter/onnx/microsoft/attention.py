"""Attention and MultiHeadAttention."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....dialects.diagnostics import Invalid, Unsupported
from ....dialects.onnx import OnnxOp
from ....dialects.onnx.microsoft import ops
from ...values import Array
from ..common import along, filled, positions, rounds_once
from ..matrices import product
from ..registry import kernel


def in_heads(x: Array, heads: int) -> Array:
    """[batch, time, hidden] as [batch, head, time, width]."""
    if heads < 1 or x.ndim != 3 or x.shape[2] % heads:
        raise Invalid(f"cannot split {list(x.shape)} into {heads} heads")
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def joined_heads(x: Array) -> Array:
    batch, heads, time, width = x.shape
    return x.swapaxes(1, 2).reshape(batch, time, heads * width)


def scores_of(op: OnnxOp, q: Array, k: Array) -> Array:
    """A scale of 0 stands for the default."""
    return product(q, k.mT) * (op.attribute("scale") or q.shape[3] ** -0.5)


def _kept_keys(mask: Array, batch: int, keys: int) -> Array:
    """Which keys are no padding, shaped to broadcast against the scores."""
    if mask.ndim == 2:
        return mask[:, None, None] > 0
    if mask.ndim == 3:
        return mask[:, None] > 0
    if mask.ndim != 1:
        raise Unsupported(f"has a mask of rank {mask.ndim}")
    if len(mask) not in (batch, 2 * batch, 3 * batch + 2):
        raise Invalid(f"has a mask of {len(mask)} positions for a batch of {batch}")
    kept = positions(keys) < along(mask[:batch], 0, 4)
    return kept & (positions(keys) >= along(mask[batch:], 0, 4)) if len(mask) == 2 * batch else kept


def _attend(
    op: OnnxOp, q: Array, k: Array, v: Array, past: int, mask: Array | None, bias: Array | None
) -> tuple[Array, Array]:
    """The result, and the scores with all that is added to them."""
    scores = scores_of(op, q, k)
    batch, _, queries, keys = scores.shape
    added = np.zeros((queries, keys), scores.dtype)
    if mask is not None:
        fill = op.attribute("mask_filter_value")
        added = np.where(_kept_keys(mask, batch, keys), added, -10000.0 if fill is None else fill)
    if op.attribute("unidirectional") == 1:
        is_later = positions(keys) > positions(queries)[:, None] + past
        is_later[-1:] = False  # It matters only with more new keys than queries.
        added = np.where(is_later, np.finfo(np.float32).min, added)
    scores += added if bias is None else added + bias
    weights = np.exp(scores - scores.max(3, keepdims=True, initial=-np.inf))
    return joined_heads(product(weights / weights.sum(3, keepdims=True), v)), scores


def attend_packed(
    op: OnnxOp, qkv: Array, mask: Array | None, past: Array | None, bias: Array | None = None
) -> tuple[Array, ...]:
    """What Attention and QAttention do after their projection: the result, and `present`."""
    for name in ("do_rotary", "past_present_share_buffer"):
        if op.attribute(name):
            raise Unsupported(f"has '{name}', which is not handled")
    sizes = op.attribute("qkv_hidden_sizes") or [qkv.shape[2] // 3] * 3
    if len(sizes) != 3 or sum(sizes) != qkv.shape[2]:
        raise Invalid(f"cannot split {qkv.shape[2]} columns into a query, a key and a value")
    parts = np.split(qkv, [sizes[0], sizes[0] + sizes[1]], 2)
    q, k, v = (in_heads(x, op.attribute("num_heads")) for x in parts)
    if past is not None:
        k, v = np.concatenate([past[0], k], 2), np.concatenate([past[1], v], 2)
    if mask is not None and mask.shape[1:] == (1,):  # onnxruntime takes it for no mask.
        mask = None
    y, _ = _attend(op, q, k, v, k.shape[2] - q.shape[2], mask, bias)
    return (y, np.stack([k, v])) if k.shape == v.shape else (y,)


@kernel(ops.Attention)
@rounds_once
def attention(op: ops.Attention, x: Array, weights: Array, *optional: Any) -> tuple[Array, ...]:
    bias, mask, past, attention_bias = filled(optional, 4)
    qkv = product(x, weights)
    return attend_packed(op, qkv if bias is None else qkv + bias, mask, past, attention_bias)


@kernel(ops.MultiHeadAttention)
@rounds_once
def multi_head_attention(op: ops.MultiHeadAttention, q: Array, *optional: Any) -> tuple[Array, ...]:
    k, v, bias, mask, attention_bias, past_k, past_v, *shared = filled(optional, 9)
    if any(operand is not None for operand in shared):
        raise Unsupported("has 'past_sequence_length' or 'cache_indirection': not handled")
    if q.ndim == 5:
        q, k, v = (x.reshape(*x.shape[:2], -1) for x in np.moveaxis(q, 3, 0))
    elif k.ndim == 5:
        k, v = (x.reshape(*x.shape[:2], -1) for x in np.moveaxis(k, 3, 0))
    if bias is not None:
        for_q, for_k, for_v = np.split(bias, [q.shape[2], 2 * q.shape[2]])
        q, k, v = (q + for_q, k, v) if k.ndim == 4 else (q + for_q, k + for_k, v + for_v)
    q, k, v = (x if x.ndim == 4 else in_heads(x, op.num_heads) for x in (q, k, v))
    past = 0
    if past_k is not None:
        k, v, past = np.concatenate([past_k, k], 2), np.concatenate([past_v, v], 2), past_k.shape[2]
    y, scores = _attend(op, q, k, v, past, mask, attention_bias)
    return y, k, v, scores
