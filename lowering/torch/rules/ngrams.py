"""TfIdfVectorizer on integer tokens."""

from __future__ import annotations

from ....dialects.diagnostics import Invalid, Unsupported
from ....dialects.dtypes import F32, I64
from ....dialects.onnx import ops
from ...sizes import minimum
from ..builder import Aten, Tensor
from .registry import lowers


def _occurrences(aten: Aten, rows: Tensor, pool: list[int], length: int, max_skip: int) -> Tensor:
    """How often each row has each n-gram of one length, whose tokens `pool` lists in turn."""
    size = rows.size(1)
    strides = aten.unsqueeze(aten.iota(minimum(max_skip + 1, size) if length > 1 else 1) + 1, 1)
    places = [aten.flatten(aten.iota(size) + strides * i) for i in range(length)]
    found = aten.unsqueeze(places[-1] < size, 1)
    for i, at in enumerate(places):
        tokens = aten.unsqueeze(aten.index_select(rows, 1, aten.clamp(at, None, size - 1)), 2)
        found = found & tokens.eq(aten.constant(pool[i::length], I64))
    return aten.sum(found, [1]).to(F32)


def _weights(op: ops.TfIdfVectorizer) -> list[float]:
    """One for each n-gram of the pool, or none."""
    if op.mode == "TF" or not op.weights:
        return []
    if len(op.weights) != len(op.ngram_indexes):
        raise Invalid("needs one weight for each n-gram of its pool")
    if op.mode == "IDF" and len(set(op.ngram_indexes)) < len(op.ngram_indexes):
        raise Unsupported("has weighted n-grams that share a column, whose IDF ONNX leaves open")
    return op.weights


@lowers(ops.TfIdfVectorizer)
def tf_idf(aten: Aten, op: ops.TfIdfVectorizer, x: Tensor) -> Tensor:
    if op.mode not in ("TF", "IDF", "TFIDF"):
        raise Invalid(f"has an unknown mode, {op.mode!r}")
    weights = _weights(op)
    if x.rank > 2 or op.pool_int64s is None or min(op.ngram_indexes, default=-1) < 0:
        raise Invalid("needs rows of tokens, pool_int64s, and ngram_indexes that are not negative")
    rows = x.to(I64) if x.rank == 2 else x.to(I64).reshape([1, x.numel])
    width, columns = max(op.ngram_indexes) + 1, op.ngram_indexes
    y = aten.zeros([rows.size(0), width], F32)
    for length, (start, end) in enumerate(zip(op.ngram_counts, [*op.ngram_counts[1:], None]), 1):
        pool = op.pool_int64s[start:end]
        count = len(pool) // length
        own, columns = columns[:count], columns[count:]
        own_weights, weights = weights[:count], weights[count:]
        if len(own) * length != len(pool):
            raise Invalid(f"needs whole {length}-grams in its pool, each with an index")
        if own and op.min_gram_length <= length <= op.max_gram_length:
            counts = _occurrences(aten, rows, pool, length, op.max_skip_count)
            counts = aten.clamp(counts, None, 1) if op.mode == "IDF" else counts
            counts = counts * aten.constant(own_weights, F32) if own_weights else counts
            at = aten.broadcast_to(aten.constant(own, I64), counts.shape)
            y = aten.scatter_reduce(y, 1, at, counts, "sum")
    if op.mode == "IDF" and len(set(op.ngram_indexes)) < len(op.ngram_indexes):
        y = aten.clamp(y, None, 1)
    return y if x.rank == 2 else aten.select(y, 0, 0)
