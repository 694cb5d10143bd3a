import numpy as np
import pytest

import xdsl_onnx
from support import iota, lowered_text, node_model, run_node


@pytest.mark.parametrize("form", [{"constant": [1]}, {"dynamic": True}])
@pytest.mark.parametrize(
    ("x", "k", "largest", "want"),
    [
        (np.float32([1, 3, 1, 3]), 3, 1, [1, 3, 0]),
        (np.float32([1, 3, 1, 3]), 3, 0, [0, 2, 1]),
        (np.float32([1, 3, 1, 3]), 1, 1, [1]),
        (np.float32([0, -0.0, 0]), 3, 0, [0, 1, 2]),
        (np.float32([np.nan, np.inf, np.nan]), 3, 0, [1, 0, 2]),
        (np.uint64([1, 2**63, 2**64 - 1]), 2, 1, [2, 1]),
        (np.float32([1, 2]), 0, 1, []),
    ],
)
def test_top_k_gives_ties_to_the_lower_index(x, k, largest, want, form):
    operands = [x[:, None], np.int64([k])]
    values, indices = run_node("TopK", operands, results=2, axis=0, largest=largest, **form)
    assert indices.ravel().tolist() == want
    assert values.tobytes() == x[want].tobytes()


def test_more_than_there_are_is_refused():
    with pytest.raises(xdsl_onnx.Error, match="k must not exceed"):
        lowered_text(node_model("TopK", [iota(2), np.int64([3])], results=2, constant=[1])[0])


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("x", "options", "want"),
    [
        ([[7, 5], [7, 6]], {}, [[5, 6, 7], [1, 3, 0], [2, 0, 2, 1], [1, 1, 2]]),
        ([[7, 5], [7, 6]], {"sorted": 0}, [[7, 5, 6], [0, 1, 3], [0, 1, 0, 2], [2, 1, 1]]),
        (
            [[2, 1, 2, 1], [0, 9, 0, 8]],
            {"axis": -1},
            [[[1, 1, 2], [8, 9, 0]], [3, 1, 0], [2, 1, 2, 0], [1, 1, 2]],
        ),
        ([], {}, [[], [], [], []]),
    ],
)
def test_unique(x, options, want, dynamic):
    outputs = run_node("Unique", [np.int32(x)], results=4, dynamic=dynamic, **options)
    assert [y.tolist() for y in outputs] == want


def test_all_nans_are_one_value():
    assert run_node("Unique", [np.float32([np.nan, 1, np.nan])], results=4)[3].tolist() == [1, 2]
