"""Scaled dot-product attention."""

from __future__ import annotations

import numpy as np

from ..values import Array
from .matrices import matmul
from .operands import same_type
from .registry import FLOAT, kernel


def _for_each_head(x: Array, heads: int) -> Array:
    if not x.shape[-3] or heads % x.shape[-3]:
        raise ValueError(f"cannot share {x.shape[-3]} heads among {heads}")
    return x.repeat(heads // x.shape[-3], -3)


@kernel("scaled_dot_product_attention", FLOAT, widen=True)
def attention(
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    dropout: float,
    is_causal: bool,
    scale: float | None,
    shares_heads: bool,
) -> Array:
    same_type(query, key, value)
    if dropout:
        raise ValueError("has dropout, which the interpreter does not draw")
    if shares_heads:
        key, value = (_for_each_head(x, query.shape[-3]) for x in (key, value))
    scores = matmul(query, key.mT)
    scores *= max(query.shape[-1], 1) ** -0.5 if scale is None else scale
    if mask is not None and mask.dtype == bool:
        scores += np.where(mask, 0, -np.inf)
    elif mask is not None:
        same_type(query, mask)
        scores += mask
    if is_causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=bool), scores, -np.inf)
    peak = scores.max(-1, keepdims=True, initial=-np.inf)
    weights = np.exp(scores - peak)
    # A query that sees no key gets zeros.
    return matmul(np.where(peak == -np.inf, 0, weights / weights.sum(-1, keepdims=True)), value)
