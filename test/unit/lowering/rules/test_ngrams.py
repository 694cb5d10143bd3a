import numpy as np
import pytest

from support import run_node

# The grams 7, 8, (7, 8) and (8, 8), counted in columns 3, 2, 1 and 0.
POOL = {"pool_int64s": [7, 8, 7, 8, 8, 8], "ngram_counts": [0, 2], "ngram_indexes": [3, 2, 1, 0]}
DEFAULTS = {"mode": "TF", "min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 0}


@pytest.mark.parametrize(
    ("options", "want"),
    [
        ({}, [0, 1, 2, 1]),
        ({"max_skip_count": 1}, [1, 1, 2, 1]),
        ({"max_skip_count": 9, "min_gram_length": 2}, [1, 2, 0, 0]),
        ({"mode": "IDF", "weights": [1.0, 2.0, 3.0, 4.0]}, [0, 3, 2, 1]),
        ({"mode": "TFIDF", "weights": [1.0, 2.0, 3.0, 4.0]}, [0, 3, 4, 1]),
    ],
)
def test_counts(options, want):
    y = run_node("TfIdfVectorizer", [np.int32([7, 8, 0, 8])], **POOL, **DEFAULTS | options)
    assert y.tolist() == want


def test_a_gram_does_not_cross_rows():
    y = run_node("TfIdfVectorizer", [np.int64([[0, 7], [8, 8]])], dynamic=True, **POOL, **DEFAULTS)
    assert y.tolist() == [[0, 0, 0, 1], [1, 0, 2, 0]]
