"""Scaled dot-product attention and rotary position embeddings."""

from __future__ import annotations

import math
from functools import reduce

from ....dialects import dtypes
from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BOOL
from ....dialects.onnx import ops
from ...sizes import Size, equal, less, maximum, negation
from ..builder import Aten, Tensor, aten_of
from .checks import inside_axis
from .elements import common_float, precise
from .registry import lowers, wants
from .widening import Compute


def split_heads(x: Tensor, heads: int | None) -> Tensor:
    """[batch, time, heads * width] as [batch, time, heads, width]."""
    if heads is None or heads < 1:
        raise Invalid(f"needs a positive number of heads to split {x} into")
    batch, time, packed = aten_of(x).ranked(x, 3).shape
    aten_of(x).require(equal(packed % heads, 0), "the number of heads must divide the hidden size")
    return x.reshape([batch, time, heads, packed // heads])


def repeat_heads(x: Tensor, axis: int, heads: Size) -> Tensor:
    """Each head several times in a row, up to `heads` in all."""
    aten, before, have, after = aten_of(x), x.shape[:axis], x.size(axis), x.shape[axis + 1 :]
    if have == heads:
        return x
    copies = heads // maximum(have, 1)
    aten.require(equal(copies * have, heads), "one number of heads must divide the other")
    spread = aten.broadcast_to(aten.unsqueeze(x, axis + 1), [*before, have, copies, *after])
    return spread.reshape([*before, heads, *after])


def scaled(query: Tensor, scale: float | None) -> Tensor:
    """By default, divided by the square root of a head's width."""
    if scale is not None:
        return query * scale
    if isinstance(width := maximum(query.size(-1), 1), int):
        return query * width**-0.5
    return query * aten_of(query).rsqrt(aten_of(query).scalar(width, query.dtype))


def _position_limits(
    op: ops.Attention, scores: Tensor, past: Size, lengths: Tensor | None
) -> list[Tensor]:
    """Masks of the keys that each query may see, by their positions alone."""
    aten, (batch, _, queries, keys) = aten_of(scores), scores.shape
    left, right = op.left_window_size, 0 if op.is_causal else op.right_window_size
    if min(left, op.right_window_size) < -1:
        raise Invalid("has a window size below -1")
    lengths = lengths and aten.with_shape(lengths, [batch]).reshape([batch, 1, 1, 1])
    limits = [aten.iota(keys) < lengths] if lengths else []
    if max(left, right) < 0:
        return limits
    own = aten.unsqueeze(aten.iota(queries), 1) + (lengths - queries if lengths else past)
    ahead = aten.iota(keys) - own
    limits += [ahead >= -left] if left >= 0 else []
    return [*limits, ahead <= right] if right >= 0 else limits


def _masked(scores: Tensor, mask: Tensor | None, limits: list[Tensor]) -> Tensor:
    aten, shape = aten_of(scores), scores.shape
    if mask is not None:
        is_boolean = mask.dtype is BOOL
        mask = mask if is_boolean else mask.to(scores.dtype)
        if mask.sizes != () and (missing := shape[-1] - mask.size(-1)) != 0:
            aten.require(negation(less(missing, 0)), "the mask must be no longer than the keys")
            mask = aten.constant_pad_nd(mask, [0, missing], 0 if is_boolean else -math.inf)
        scores, limits = (scores, [*limits, mask]) if is_boolean else (scores + mask, limits)
    if limits:
        scores = aten.choose(reduce(aten.logical_and, limits), scores, -math.inf)
    return aten.with_shape(scores, shape)


def _softmax(op: ops.Attention, scores: Tensor, *, may_see_nothing: bool) -> Tensor:
    aten, code = aten_of(scores), op.softmax_precision
    precision = scores.dtype if code is None else dtypes.BY_ONNX_CODE.get(code)
    if precision not in (dtypes.F16, dtypes.BF16, dtypes.F32, dtypes.F64) or not precision:
        raise Invalid(f"has softmax_precision {code}, which is no float type")
    weights = aten.softmax(scores.to(precision), 3).to(scores.dtype)
    if not may_see_nothing:
        return weights
    return aten.choose(aten.any(scores.ne(-math.inf), 3, True), weights, 0)


@lowers(ops.Attention, compute=Compute.STORED)
def attention(
    aten: Aten, op: ops.Attention, q: Tensor, k: Tensor, v: Tensor, *optional: Tensor | None
) -> list[Tensor | None]:
    mask, past_k, past_v, lengths = (*optional, *[None] * 4)[:4]
    if (past_k is None) != (past_v is None) or (past_k and lengths):
        raise Invalid("needs past_key and past_value together, and not with nonpad_kv_seqlen")
    if not 0 <= op.qk_matmul_output_mode <= 3:
        raise Invalid(f"has the unknown qk_matmul_output_mode {op.qk_matmul_output_mode}")
    is_packed = op.q_num_heads is not None if q.sizes is None else q.rank == 3

    def by_head(x: Tensor, heads: int | None, past: Tensor | None = None) -> Tensor:
        x = aten.transpose(split_heads(x, heads), 1, 2) if is_packed else aten.ranked(x, 4)
        return aten.cat([aten.ranked(past, 4), x], 2) if past else x

    q = by_head(q, op.q_num_heads)
    k, v = by_head(k, op.kv_num_heads, past_k), by_head(v, op.kv_num_heads, past_v)
    batch, heads, queries, _ = q.shape
    keys = aten.transpose(repeat_heads(precise(k), 1, heads), 2, 3)
    raw = scaled(precise(q), op.scale) @ keys
    capped = aten.tanh(raw / op.softcap) * op.softcap if op.softcap > 0 else raw
    limits = _position_limits(op, raw, past_k.size(2) if past_k else 0, lengths)
    masked = _masked(capped, mask, limits)
    weights = _softmax(
        op, masked, may_see_nothing=bool(mask or lengths or op.left_window_size >= 0)
    )
    work = common_float(weights, v)
    y = (weights.to(work) @ repeat_heads(v.to(work), 1, heads)).to(q.dtype)
    if is_packed:
        y = aten.transpose(y, 1, 2).reshape([batch, queries, heads * v.size(3)])
    stage = (raw, capped, masked, weights)[op.qk_matmul_output_mode]
    return [y, k, v, stage.to(q.dtype) if wants(op, 3) else None]


@lowers(ops.RotaryEmbedding, compute=Compute.FLOAT32)
def rotary_embedding(
    aten: Aten, op: ops.RotaryEmbedding, x: Tensor, cos: Tensor, sin: Tensor, ids: Tensor | None
) -> Tensor:
    is_packed = x.rank == 3
    heads = split_heads(x, op.num_heads) if is_packed else aten.ranked(x, 4)
    width = heads.size(3)
    turned = op.rotary_embedding_dim or width
    half = turned // 2
    aten.require(equal(turned % 2, 0), "the rotated part of a head must have an even size")
    aten.require(less(turned - 1, width), "the rotated part of a head must fit in it")

    def by_position(cache: Tensor) -> Tensor:
        if ids is not None:
            rows = inside_axis(aten.ranked(ids, 2), cache.size(0))
            cache = aten.embedding(aten.ranked(cache, 2), rows)
        aten.require(equal(cache.size(-1), half), "a cache must have one column for each pair")
        cache = aten.unsqueeze(aten.with_shape(cache, [None, None, half]), 2 if is_packed else 1)
        # Only a cache may be broadcast, and not the slices of the heads.
        shape = [1 if own == 1 else size for own, size in zip(cache.shape, heads.shape[:3])]
        return aten.broadcast_to(cache, [*shape, cache.size(3)])

    cos, sin = by_position(cos), by_position(sin)
    outer = [size if own == 1 else own for own, size in zip(cos.shape, heads.shape[:3])]
    half = cos.size(3)
    spans = [(0, turned, 2), (1, turned, 2)] if op.interleaved else [(0, half), (half, turned)]
    a, b = (aten.with_shape(aten.slice(heads, 3, *span), [*outer, half]) for span in spans)
    pair = [cos * a - sin * b, sin * a + cos * b]
    y = aten.stack(pair, 4).reshape([*outer, turned]) if op.interleaved else aten.cat(pair, 3)
    if turned != width:
        y = aten.cat([y, aten.slice(heads, 3, turned)], 3)
    return y.reshape(x.shape)
