"""TfIdfVectorizer, which `onnx.reference` refuses for many valid pools."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...dialects.onnx import ops
from ..resources import reserve
from ..values import Array
from .registry import kernel


def _entries(op: ops.TfIdfVectorizer) -> dict[tuple[Any, ...], tuple[int, float]]:
    """The column in which each n-gram of the pool is counted, and its weight."""
    pool: list[Any] = op.pool_int64s or op.pool_strings or []
    ends = [*op.ngram_counts[1:], len(pool)]
    grams = [
        tuple(pool[first : first + length])
        for length, (start, end) in enumerate(zip(op.ngram_counts, ends), 1)
        for first in range(start, end, length)
    ]
    weights = op.weights if op.weights and op.mode != "TF" else [1.0] * len(grams)
    return dict(zip(grams, zip(op.ngram_indexes, weights, strict=True), strict=True))


@kernel(ops.TfIdfVectorizer)
def tf_idf(op: ops.TfIdfVectorizer, x: Array) -> Array:
    entries, rows = _entries(op), np.atleast_2d(x)
    reserve(shape := (len(rows), max(op.ngram_indexes) + 1), 8)
    counts = np.zeros(shape, np.float64)
    for row, tokens in zip(counts, rows.tolist()):
        for length in range(op.min_gram_length, min(op.max_gram_length, len(tokens)) + 1):
            most_skipped = min(op.max_skip_count, len(tokens)) if length > 1 else 0
            for step in range(1, most_skipped + 2):
                for first in range(len(tokens) - (length - 1) * step):
                    gram = tuple(tokens[first : first + length * step : step])
                    if gram in entries:
                        column, weight = entries[gram]
                        row[column] = weight if op.mode == "IDF" else row[column] + weight
    return (counts if x.ndim == 2 else counts[0]).astype(np.float32)
