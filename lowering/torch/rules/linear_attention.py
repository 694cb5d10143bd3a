"""The operators of models that carry a state from call to call in place of a key cache."""

from __future__ import annotations

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import F32
from ....dialects.onnx import ops
from ...sizes import Size, less, low
from ..builder import Aten, Tensor
from ..builder.control import repeat
from .attention import repeat_heads, scaled, split_heads
from .registry import lowers, wants
from .widening import Compute


def _check_heads_and_rule(
    op: ops.LinearAttention, decay: Tensor | None, beta: Tensor | None
) -> None:
    rule = "_".join(name for name, x in (("gated", decay), ("delta", beta)) if x) or "linear"
    if op.update_rule != rule:
        raise Invalid(f"has update_rule {op.update_rule!r}, but the operands of {rule!r}")
    q_heads, k_heads, v_heads = op.q_num_heads, op.kv_num_heads, op.v_num_heads
    if min(q_heads, k_heads) < 1 or q_heads % k_heads:
        raise Invalid("needs q_num_heads to be a positive multiple of kv_num_heads")
    if v_heads and (v_heads < 0 or v_heads % k_heads or q_heads != k_heads):
        raise Invalid("needs v_num_heads to be a multiple of equal q_num_heads and kv_num_heads")


@lowers(ops.LinearAttention, compute=Compute.STORED)
def linear_attention(
    aten: Aten, op: ops.LinearAttention, q: Tensor, k: Tensor, v: Tensor, *optional: Tensor | None
) -> list[Tensor]:
    past, decay, beta = (*optional, *[None] * 3)[:3]
    _check_heads_and_rule(op, decay, beta)
    heads, readers = op.v_num_heads or op.kv_num_heads, op.v_num_heads or op.q_num_heads
    dtype, state_dtype, group = q.dtype, (past or q).dtype, readers // heads
    # Each head of each token becomes a matrix: keys are columns, and the rest rows.
    q = repeat_heads(scaled(split_heads(q.to(F32), op.q_num_heads), op.scale or None), 2, readers)
    batch, steps, _, key_width = q.shape
    q = q.reshape([batch, steps, heads, group, key_width])
    k = repeat_heads(split_heads(k.to(F32), op.kv_num_heads), 2, heads)
    k = aten.unsqueeze(aten.with_shape(k, [batch, steps, heads, key_width]), 4)
    v = aten.unsqueeze(split_heads(v.to(F32), heads), 3)
    decay = decay and aten.unsqueeze(aten.exp(split_heads(decay.to(F32), heads)), 4)
    beta = beta and beta.to(F32).reshape([*aten.ranked(beta, 3).shape, 1, 1])
    shape = [batch, heads, key_width, width := v.size(4)]

    def advance(time: Size, carried: list[Tensor]) -> list[Tensor]:
        state, *records = carried
        key, update = aten.select(k, 1, time), aten.select(v, 1, time)
        if decay:
            state = state * aten.select(decay, 1, time)
        if beta:
            update = aten.select(beta, 1, time) * (update - aten.transpose(key, 2, 3) @ state)
        state = aten.with_shape(state + key * update, shape)
        news = aten.select(q, 1, time) @ state, state
        if steps == 1:
            return [state, *(aten.unsqueeze(new, 1) for new in news[: len(records)])]
        return [state, *(aten.select_scatter(*pair, 1, time) for pair in zip(records, news))]

    carried = [aten.with_shape(past, shape).to(F32) if past else aten.zeros(shape, F32)]
    carried.append(aten.zeros([batch, steps, heads, group, width], F32))
    if wants(op, 2):
        carried.append(aten.zeros([batch, steps, *shape[1:]], F32))
    if steps != 0:
        carried = advance(0, carried) if steps == 1 else repeat(aten, steps, carried, advance)
    state, output, *states = carried
    output = output.reshape([batch, steps, readers * width]).to(dtype)
    return [output, *(x.to(state_dtype) for x in (state, *states))]


@lowers(ops.CausalConvWithState, compute=Compute.FLOAT32)
def causal_conv(
    aten: Aten,
    op: ops.CausalConvWithState,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    past: Tensor | None,
) -> list[Tensor]:
    if op.activation not in ("none", "silu", "swish"):
        raise Invalid(f"has the unknown activation {op.activation!r}")
    x = aten.ranked(x, 3)
    weight = aten.with_shape(weight, [x.size(1), 1, None])
    batch, channels, length = x.size(0), weight.size(0), x.size(2)
    aten.require(less(0, weight.size(2) * max(op.dilation, 0)), "kernel and dilation must be >= 1")
    history = (weight.size(2) - 1) * op.dilation
    if past is None:
        whole = aten.constant_pad_nd(x, [history, 0], 0)
    else:
        whole = aten.cat([aten.with_shape(past, [batch, channels, history]), x], 2)
    # PyTorch refuses a convolution with no output, so one that may have none gets a spare.
    padded = whole if low(length) else aten.constant_pad_nd(whole, [0, 1], 0)
    y = aten.convolution(padded, weight, bias, [1], [0], [op.dilation], False, [0], channels)
    y = aten.with_shape(y if low(length) else aten.slice(y, 2, 0, length), x.shape)
    present = aten.with_shape(aten.slice(whole, 2, length), [batch, channels, history])
    return [y if op.activation == "none" else aten.silu(y), present]
