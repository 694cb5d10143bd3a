"""Attention and MultiHeadAttention."""

from __future__ import annotations

from .....dialects.diagnostics import Invalid, Unsupported
from .....dialects.onnx import OnnxOp
from .....dialects.onnx.microsoft import ops
from ....sizes import Size, equal, is_static, same
from ...builder import Aten, Tensor, aten_of
from ..attention import repeat_heads, scaled, split_heads
from ..registry import lowers, wants
from ..widening import Compute
from .refusals import refuse_if_given

_DEFAULT_FILL = -10000.0
_LOWEST = -3.4028234663852886e38
_LOWEST_FUSED_FILL = -1e37
"""A fused kernel may multiply a mask by log2(e). A row that overflows throughout becomes NaN."""


def by_head(x: Tensor, heads: int) -> Tensor:
    """[batch, time, hidden] as [batch, head, time, width]."""
    return aten_of(x).transpose(split_heads(x, heads), 1, 2)


def joined_heads(x: Tensor) -> Tensor:
    batch, heads, time, width = x.shape
    return aten_of(x).transpose(x, 1, 2).reshape([batch, time, heads * width])


def scores_of(op: OnnxOp, q: Tensor, k: Tensor) -> Tensor:
    """A scale of 0 stands for the default."""
    keys = aten_of(q).transpose(repeat_heads(k, 1, q.size(1)), 2, 3)
    return scaled(q, op.attribute("scale") or None) @ keys


def can_fuse(q: Tensor, k: Tensor, v: Tensor) -> bool:
    """A fused kernel needs to know the heads and their widths."""
    return is_static([q.size(1), k.size(1), q.size(3), v.size(3)])


def fused(
    op: OnnxOp, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, causal: bool = False
) -> Tensor:
    """Every query must see some key: fused kernels differ on one that does not."""
    scale, shares_heads = op.attribute("scale") or None, k.size(1) != q.size(1)
    return aten_of(q).scaled_dot_product_attention(
        q, k, v, mask, is_causal=causal, scale=scale, enable_gqa=shares_heads
    )


def _kept_keys(aten: Aten, mask: Tensor, batch: Size, queries: Size, keys: Size) -> Tensor:
    """Which keys are no padding, as [batch, 1, 1 or queries, keys]."""
    if mask.rank == 2:
        return aten.unsqueeze(aten.unsqueeze(aten.broadcast_to(mask > 0, [batch, keys]), 1), 1)
    if mask.rank == 3:
        return aten.unsqueeze(aten.with_shape(mask, [batch, queries, keys]) > 0, 1)
    if mask.rank != 1:
        raise Unsupported(f"has a mask of rank {mask.rank}")

    def per_entry(vector: Tensor, first: Size) -> Tensor:
        return aten.along(
            aten.with_shape(aten.slice(vector, 0, first, first + batch), [batch]), 0, 4
        )

    length = mask.size(0)
    misfit = (length - batch) * (length - 2 * batch) * (length - 3 * batch - 2)
    aten.require(equal(misfit, 0), "a mask of positions must fit the batch")
    kept = aten.iota(keys) < per_entry(mask, 0)
    if (has_starts := equal(length, 2 * batch)) is False:
        return kept
    starts = per_entry(mask, length - batch) * aten.from_condition(has_starts).to(mask.dtype)
    return kept & (aten.iota(keys) >= starts)


def _later_keys(aten: Aten, queries: Size, past: Size, keys: Size) -> Tensor:
    own = aten.iota(queries) + past
    if not same(past + queries, keys):  # The last query sees all keys, however many are new.
        own = aten.choose(aten.iota(queries).eq(queries - 1), keys, own)
    return aten.iota(keys) > own.reshape([1, 1, queries, 1])


def _attend(
    op: OnnxOp, qkv: list[Tensor], past: Size, mask: Tensor | None, bias: Tensor | None
) -> tuple[Tensor, Tensor | None]:
    """The result, and if they were made, the scores with all that is added to them."""
    q, k, v = qkv
    aten, (batch, heads, queries, width) = aten_of(q), q.shape
    k = aten.with_shape(k, [batch, heads, None, width])
    v = aten.with_shape(v, [*k.shape[:3], None])
    keys, is_causal = k.size(2), op.attribute("unidirectional") == 1
    fill = op.attribute("mask_filter_value")
    fill = _DEFAULT_FILL if fill is None else fill
    is_plain = not bias and not wants(op, 3) and (not mask or fill >= _LOWEST_FUSED_FILL)
    fuses = is_plain and can_fuse(q, k, v)
    if fuses and not mask and (not is_causal or (past == 0 and same(keys, queries))):
        return joined_heads(fused(op, q, k, v, None, is_causal)), None
    zero = aten.scalar(0.0, q.dtype)
    added = mask and aten.choose(_kept_keys(aten, mask, batch, queries, keys), zero, fill)
    if is_causal:
        added = aten.choose(_later_keys(aten, queries, past, keys), _LOWEST, added or zero)
    if fuses:
        return joined_heads(fused(op, q, k, v, added)), None
    if bias:
        bias = aten.with_shape(bias, [None, None, queries, keys])
        added = added + bias if added else bias
    scores = scores_of(op, q, k)
    scores = aten.with_shape(scores + added, scores.shape) if added else scores
    return joined_heads(aten.softmax(scores, 3) @ v), scores


def _split(x: Tensor, sizes: list[Size]) -> list[Tensor]:
    """Along the last axis."""
    aten_of(x).require(
        equal(sum(sizes), x.size(-1)), "query, key and value must fill their operand"
    )
    starts = [sum(sizes[:index]) for index in range(len(sizes))]
    parts = [aten_of(x).slice(x, x.rank - 1, start, start + n) for start, n in zip(starts, sizes)]
    return [aten_of(x).with_shape(part, [*x.shape[:-1], n]) for part, n in zip(parts, sizes)]


def _after(past: Tensor, new: Tensor) -> Tensor:
    batch, heads, _, width = new.shape
    return aten_of(new).cat([aten_of(new).with_shape(past, [batch, heads, None, width]), new], 2)


def attend_packed(
    op: OnnxOp, qkv: Tensor, mask: Tensor | None, past: Tensor | None, bias: Tensor | None = None
) -> list[Tensor | None]:
    """What Attention and QAttention do after their projection: the result, and `present`."""
    refuse_if_given(op, "do_rotary", "past_present_share_buffer")
    aten, cached = aten_of(qkv), 0
    sizes = op.attribute("qkv_hidden_sizes") or [qkv.size(2) // 3] * 3
    if len(sizes) != 3:
        raise Invalid(f"has qkv_hidden_sizes {sizes}, but needs three")
    if past and isinstance(past.size(1), int):  # So that both batches have one type.
        qkv = aten.with_shape(qkv, [past.size(1), None, None])
    q, k, v = (by_head(x, op.attribute("num_heads")) for x in _split(qkv, sizes))
    if past:
        past, cached = aten.with_shape(past, [2, *[None] * 4]), past.size(3)
        k, v = _after(aten.select(past, 0, 0), k), _after(aten.select(past, 0, 1), v)
    if mask and mask.rank == 2 and (is_column := equal(mask.size(1), 1)) is not False:
        # onnxruntime takes a mask of one column for none.
        mask = None if is_column is True else aten.choose(aten.from_condition(is_column), 1, mask)
    y, _ = _attend(op, [q, k, v], cached, mask, bias)
    return [y, aten.stack([k, v], 0) if wants(op, 1) else None]


@lowers(ops.Attention, compute=Compute.FLOAT32)
def attention(
    aten: Aten, op: ops.Attention, x: Tensor, weights: Tensor, *optional: Tensor | None
) -> list[Tensor | None]:
    bias, mask, past, score_bias = (*optional, *[None] * 4)[:4]
    qkv = aten.ranked(x, 3) @ aten.ranked(weights, 2)
    qkv = qkv + aten.with_shape(bias, [qkv.size(2)]) if bias else qkv
    return attend_packed(op, qkv, mask, past, score_bias)


def _unpacked(x: Tensor, count: int) -> list[Tensor]:
    """[batch, time, head, count, width] as that many of [batch, time, hidden]."""
    x = aten_of(x).with_shape(x, [None, None, None, count, None])
    return [aten_of(x).flatten(aten_of(x).select(x, 3, index), 2) for index in range(count)]


@lowers(ops.MultiHeadAttention, compute=Compute.FLOAT32)
def multi_head_attention(
    aten: Aten, op: ops.MultiHeadAttention, q: Tensor, *optional: Tensor | None
) -> list[Tensor | None]:
    k, v, bias, mask, score_bias, past_k, past_v = (*optional, *[None] * 7)[:7]
    refuse_if_given(op, "past_sequence_length", "cache_indirection")
    if k is None:
        q, k, v = _unpacked(q, 3)
    elif v is None:
        k, v = _unpacked(k, 2)
    if (past_k is None) != (past_v is None):
        raise Invalid("needs 'past_key' and 'past_value' together")
    if bias:
        hidden = q.size(2)
        for_q, for_k, for_v = _split(bias, [hidden, hidden, bias.size(0) - 2 * hidden])
        # Keys and values that come by head are from a cache, and have their bias.
        q, k, v = (q + for_q, k, v) if k.rank == 4 else (q + for_q, k + for_k, v + for_v)
    q, k, v = (x if x.rank == 4 else by_head(x, op.num_heads) for x in (q, k, v))
    if past_k and past_v:
        k, v = _after(past_k, k), _after(past_v, v)
    y, scores = _attend(op, [q, k, v], past_k.size(2) if past_k else 0, mask, score_bias)
    return [y, k, v, scores]
