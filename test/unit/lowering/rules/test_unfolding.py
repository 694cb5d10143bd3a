import numpy as np
import pytest

from support import iota, run_node


@pytest.mark.parametrize("constant", [[], [1, 2]])
@pytest.mark.parametrize(
    ("size", "options", "want"),
    [
        (4, {}, [1, 6, 8, 6]),
        (3, {"pads": [0, 1, 0, 0]}, [6, 8, 6]),
        (5, {"dilations": [1, 2]}, [1, 2, 7, 5, 6]),
        (7, {"strides": [1, 2]}, [1, 4, 2, 5, 3, 6, 0]),
    ],
)
def test_col2im_adds_overlapping_windows(size, options, want, constant):
    operands = [iota(1, 2, 3), np.int64([1, size]), np.int64([1, 2])]
    assert run_node("Col2Im", operands, constant=constant, **options).ravel().tolist() == want


@pytest.mark.parametrize(
    ("shape", "want"), [(None, [[0, 1], [2, 0]]), (np.int64([1, 2, 3]), [[0, 1, 2], [0, 0, 0]])]
)
def test_max_unpool_indexes_the_whole_result(shape, want):
    operands = [iota(1, 2, 1), np.int64([[[1], [2]]]), shape]
    assert run_node("MaxUnpool", operands, kernel_shape=[2], dynamic=True)[0].tolist() == want
