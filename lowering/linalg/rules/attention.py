"""Scaled dot-product attention, as two matrix products round a softmax."""

from __future__ import annotations

import math

from ....dialects.diagnostics import Unsupported
from ....dialects.dtypes import BOOL
from ...sizes import Size, maximum, same
from ..builder import Element, Linalg, Number, Tensor, where
from ..builder.types import computed
from .matrices import matmul
from .registry import lowers
from .shapes import transpose


def _for_each_head(b: Linalg, x: Tensor, heads: Size) -> Tensor:
    *batch, own, length, width = x.shape
    if same(own, heads):
        return x
    spaced = x.reshape([*batch, own, 1, length, width])
    repeated = b.broadcast(spaced, [*batch, own, heads // maximum(own, 1), length, width])
    return repeated.reshape([*batch, heads, length, width])


@lowers("scaled_dot_product_attention")
def attention(
    b: Linalg,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout: Number,
    is_causal: bool,
    scale: Number | None,
    shares_heads: bool,
) -> Tensor:
    if dropout != 0:
        raise Unsupported("has dropout, but linalg has no random numbers")
    dtype, wide = query.dtype, computed(query.dtype)
    query, key, value = (b.convert(x, wide) for x in (query, key, value))
    if shares_heads:
        key, value = (_for_each_head(b, x, query.shape[-3]) for x in (key, value))
    products = matmul(b, query, transpose(b, key, -1, -2))
    last = products.rank - 1

    def score(values: list[Element]) -> Element:
        v = values[0]
        v = v / v.like(maximum(query.shape[-1], 1)).sqrt() if scale is None else v * scale
        if mask is not None:
            v += where(values[1], 0, v.like(-math.inf)) if mask.dtype is BOOL else values[1]
        return where(b.position(last) <= b.position(last - 1), v, -math.inf) if is_causal else v

    scores = b.map_all(score, [products] if mask is None else [products, mask], products.shape)
    # A query that sees no key gets zeros.
    peaks = b.reduce("max", [last], wide, lambda v: v, scores)
    shares = b.map(lambda v, peak: (v - where(peak.eq(-math.inf), 0, peak)).exp(), scores, peaks)
    totals = b.reduce("sum", [last], wide, lambda v: v, shares)
    weights = b.map(lambda v, total: v / where(total.eq(0), 1, total), shares, totals)
    return b.convert(matmul(b, weights, value), dtype)
