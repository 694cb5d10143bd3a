"""GroupQueryAttention, whose cache has a different length for each entry of the batch."""

from __future__ import annotations

import math

from .....dialects.diagnostics import Invalid, Unsupported
from .....dialects.dtypes import I64
from .....dialects.onnx.microsoft import ops
from ....sizes import Size, bounded, equal, maximum
from ...builder import Aten, Tensor, aten_of
from ..attention import repeat_heads
from ..checks import inside_axis
from ..registry import lowers
from ..widening import Compute
from .attention import by_head, can_fuse, fused, joined_heads, scores_of
from .refusals import refuse_if_given
from .rotary import rotated

_Op = ops.GroupQueryAttention
_QUANTIZED_CACHE = ("k_quant_type", "v_quant_type", "k_scale", "v_scale")


def _heads(op: _Op, q: Tensor, k: Tensor | None, v: Tensor | None) -> list[Tensor]:
    aten, heads, shared = aten_of(q), op.num_heads, op.kv_num_heads
    if min(heads, shared) < 1 or heads % shared:
        raise Invalid(f"cannot share {shared} heads among {heads}")
    if k is None or v is None:
        packed, ends = (
            by_head(q, heads + 2 * shared),
            (0, heads, heads + shared, heads + 2 * shared),
        )
        return [aten.slice(packed, 1, *ends[index : index + 2]) for index in range(3)]
    q = by_head(q, heads)
    batch, _, time, width = q.shape
    new = 0 if k.size(1) == 0 else time  # A layer that shares another's cache adds nothing.
    if (has_keys := equal(k.size(1), new)) is False:
        raise Unsupported("needs as many new keys as queries, or none")
    aten.require(has_keys, "there must be as many new keys as queries")
    shape = [batch, new, shared * width]
    return [q, *(by_head(aten.with_shape(x, shape), shared) for x in (k, v))]


def _present(past: Tensor | None, new: Tensor, cached: Tensor, keys: Size) -> Tensor:
    """Each entry's `cached` rows of the past, then its new rows, then zeros."""
    aten, (batch, heads, time, width) = aten_of(new), new.shape
    if past and past.dtype is not new.dtype:
        raise Unsupported(f"has a cache of {past.dtype}, which is not the query's type")
    old = [aten.with_shape(past, [batch, heads, None, width])] if past else []
    room = past.size(2) if past else 0
    parts = old if time == 0 else [*old, new]
    rows = aten.cat([*parts, aten.zeros([batch, heads, 1, width], new.dtype)], 2)
    own = aten.iota(keys)
    source = aten.where(own < cached, own, aten.clamp(own - cached, None, time) + room)
    index = aten.unsqueeze(aten.unsqueeze(inside_axis(source, rows.size(2)), 1), 3)
    return aten.gather(rows, 2, aten.broadcast_to(index, [batch, heads, keys, width]))


def _rotary_places(places: Tensor, ids: Tensor | None, total: Size, has_counts: bool) -> Tensor:
    aten, (batch, time) = aten_of(places), places.shape
    if ids is None:
        return places
    ids = aten.with_shape(aten.slice(aten.ranked(ids, 2), 1, 0, time), [batch, time])
    if has_counts or (is_first_prompt := equal(total, time)) is False:
        return ids
    from_first = aten.select(aten.select(ids, 0, 0), 0, 0) + aten.iota(time)
    return aten.where(aten.from_condition(is_first_prompt), from_first, ids)


def _visible(op: _Op, places: Tensor, last: Tensor, keys: Size) -> Tensor:
    """Which keys each query sees, as [batch, 1, query, key]. Padding sees the last token's."""
    aten = aten_of(places)
    newest = aten.minimum(places, last) if op.causal else aten.broadcast_to(last, places.shape)
    visible = aten.iota(keys) <= aten.unsqueeze(newest, 2)
    if op.local_window_size > 0:
        # But its window moves on, as in onnxruntime, until it holds the last token alone.
        end = newest if op.smooth_softmax == 1 else places
        oldest = aten.minimum(end - (op.local_window_size - 1), last)
        visible &= aten.iota(keys) >= aten.unsqueeze(oldest, 2)
    return aten.unsqueeze(visible, 1)


def _softmax_with_sink(scores: Tensor, sink: Tensor) -> Tensor:
    """The sink is one more score in each row, which takes its share and has no value."""
    aten = aten_of(scores)
    peak = aten.maximum(aten.amax(scores, [3], True), sink)
    weights = aten.exp(scores - peak)
    return weights / (aten.sum(weights, [3], True) + aten.exp(sink - peak))


def _attend(
    op: _Op, qkv: list[Tensor], visible: Tensor, bias: Tensor | None, sink: Tensor | None
) -> Tensor:
    q, k, v = qkv
    aten, keys = aten_of(q), k.size(2)
    if sink:
        sink = aten.along(aten.with_shape(sink, [op.num_heads]), 1, 4)
    elif op.smooth_softmax == 1:
        sink = aten.scalar(0.0, q.dtype)
    if not (op.softcap or bias or sink) and can_fuse(q, k, v):
        return fused(op, q, k, v, visible)
    scores = scores_of(op, q, k)
    if op.softcap and op.softcap > 0:
        scores = aten.tanh(scores / op.softcap) * op.softcap
    if bias:  # It ends with the last token, and the cache may go on.
        columns = aten.clamp(aten.iota(keys), None, bias.size(3) - 1)
        bias = aten.index_select(aten.with_shape(bias, [None, None, q.size(2), None]), 3, columns)
        scores = aten.with_shape(scores + bias, scores.shape)
    scores = aten.choose(visible, scores, -math.inf)
    weights = _softmax_with_sink(scores, sink) if sink else aten.softmax(scores, 3)
    return weights @ repeat_heads(v, 1, op.num_heads)


@lowers(ops.GroupQueryAttention, compute=Compute.FLOAT32)
def group_query_attention(aten: Aten, op: _Op, q: Tensor, *operands: Tensor | None) -> list[Tensor]:
    k, v, past_k, past_v, last, total, *optional = (*operands, *[None] * 10)
    cos, sin, ids, bias, sink, _, _, q_norm, k_norm, counts = optional[:10]
    assert last and total
    refuse_if_given(op, "sliding_window_cache", "qk_output", *_QUANTIZED_CACHE)
    if op.local_window_size == 0:
        raise Unsupported("has 'local_window_size' 0, which hides every key")
    if not op.causal and op.local_window_size > 0:
        raise Invalid("has a local window, but is not causal")
    q, k, v = _heads(op, aten.ranked(q, 3), k, v)
    (batch, _, time, width), adds_keys = q.shape, k.size(2) != 0
    last = last.reshape([batch, 1]).to(I64)
    cached = aten.clamp(last + 1 - (counts.reshape([batch, 1]).to(I64) if counts else time), 0)
    places = cached + aten.iota(time)
    if q_norm and k_norm:
        q = aten.rms_norm(q, [width], q_norm, op.q_norm_epsilon or op.qk_norm_epsilon)
        k = aten.rms_norm(k, [width], k_norm, op.k_norm_epsilon or op.qk_norm_epsilon)
    elif q_norm or k_norm:
        raise Invalid("needs 'q_norm_weight' and 'k_norm_weight' together")
    if op.do_rotary == 1:
        if not (cos and sin):
            raise Invalid("needs 'cos_cache' and 'sin_cache' to rotate")
        turns = _rotary_places(places, ids, total.as_size(), counts is not None)
        if counts:  # Padding may lie beyond the caches.
            turns = aten.clamp(turns, None, cos.size(0) - 1)
        q = rotated(q, turns, cos, sin, op.rotary_interleaved == 1)
        k = rotated(k, turns, cos, sin, op.rotary_interleaved == 1) if adds_keys else k
    keys = bounded(maximum(past_k.size(2) if past_k else 0, total.as_size()), 0)
    kept = cached if adds_keys else last + 1
    k, v = _present(past_k, k, kept, keys), _present(past_v, v, kept, keys)
    y = _attend(op, [q, k, v], _visible(op, places, last, keys), bias, sink)
    if op.local_window_size > 0 and op.smooth_softmax != 1:
        is_past_window = places - last >= op.local_window_size
        y = aten.choose(aten.unsqueeze(aten.unsqueeze(is_past_window, 1), 3), 0, y)
    return [joined_heads(y), k, v]
