"""TfIdfVectorizer, which `onnx.reference` refuses for many valid pools."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...dialects.onnx import ops
from ..resources import reserve
from ..values import Array
from .registry import kernel


def _columns(op: ops.TfIdfVectorizer) -> dict[tuple[Any, ...], int]:
    """Where each n-gram of the pool is counted."""
    pool: list[Any] = op.pool_int64s or op.pool_strings or []
    ends = [*op.ngram_counts[1:], len(pool)]
    grams = [
        tuple(pool[first : first + length])
        for length, (start, end) in enumerate(zip(op.ngram_counts, ends), 1)
        for first in range(start, end, length)
    ]
    return dict(zip(grams, op.ngram_indexes, strict=True))


@kernel(ops.TfIdfVectorizer)
def tf_idf(op: ops.TfIdfVectorizer, x: Array) -> Array:
    columns, rows = _columns(op), np.atleast_2d(x)
    reserve(shape := (len(rows), max(op.ngram_indexes) + 1), 4)
    counts = np.zeros(shape, np.float32)
    for row, tokens in zip(counts, rows.tolist()):
        for length in range(op.min_gram_length, min(op.max_gram_length, len(tokens)) + 1):
            most_skipped = min(op.max_skip_count, len(tokens)) if length > 1 else 0
            for step in range(1, most_skipped + 2):
                for first in range(len(tokens) - (length - 1) * step):
                    gram = tuple(tokens[first : first + length * step : step])
                    if gram in columns:
                        row[columns[gram]] += 1
    if op.mode == "IDF":
        counts = np.minimum(counts, 1)
    if op.mode != "TF" and op.weights:
        counts = counts * np.array(op.weights[: shape[1]], np.float32)
    return counts if x.ndim == 2 else counts[0]
