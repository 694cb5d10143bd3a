"""Scaled dot-product attention."""

from __future__ import annotations

from ...dialects.diagnostics import Invalid
from .registry import Shape, Typed, agreed, broadcast, same, type_rule


@type_rule("scaled_dot_product_attention", same)
def attention(query: Typed, key: Typed, value: Typed, *options: object) -> Shape:
    if min(query.rank, key.rank, value.rank) < 2:
        raise Invalid("needs matrices as its query, key and value")
    agreed(query.shape[-1], key.shape[-1], "the widths of a query and a key")
    agreed(key.shape[-2], value.shape[-2], "the numbers of keys and values")
    own = 3 if options[-1] else 2  # With `enable_gqa`, the heads are the query's too.
    batch = broadcast(query.shape[:-own], key.shape[:-own], value.shape[:-own])
    return [*batch, *query.shape[-own:-1], value.shape[-1]]
