import numpy as np
import pytest

from support import iota, run_node


@pytest.mark.parametrize("form", [{"constant": [1, 2]}, {"dynamic": True}])
def test_one_hot_wraps_once_and_truncates(form):
    operands = [np.float32([-1, 1.9, 3, -4]), np.float32([3.5]), np.uint16([5, 60000])]
    y = run_node("OneHot", operands, axis=0, **form)
    assert y.tolist() == [[5, 5, 5, 5], [5, 60000, 5, 5], [60000, 5, 5, 5]]


def test_one_hot_has_no_negative_indices_before_opset_11():
    y = run_node("OneHot", [np.int64([-1, 1]), np.int64(2), np.int64([0, 1])], opset=9)
    assert y.tolist() == [[0, 0], [0, 1]]


@pytest.mark.parametrize(
    ("k", "want"),
    [(1, [[0, 1, 0], [0, 0, 1]]), (-1, [[0, 0, 0], [1, 0, 0]]), (2**63 - 1, [[0] * 3] * 2)],
)
def test_eye_like(k, want):
    assert run_node("EyeLike", [iota(2, 3)], k=k, dtype=12, dynamic=True).tolist() == want


@pytest.mark.parametrize("constant", [[], [1]])
@pytest.mark.parametrize(("upper", "k", "want"), [(1, 1, [0, 2, 0, 0]), (0, -1, [0, 0, 3, 0])])
def test_trilu(upper, k, want, constant):
    operands = [iota(1, 2, 2, dtype=np.uint32), np.int64(k)]
    assert run_node("Trilu", operands, upper=upper, constant=constant).ravel().tolist() == want


def test_reverse_sequence_leaves_the_tail():
    operands, options = [iota(3, 3), np.int64([2, 0, 3])], {"batch_axis": 0, "time_axis": 1}
    y = run_node("ReverseSequence", operands, dynamic=True, **options)
    assert y.tolist() == [[2, 1, 3], [4, 5, 6], [9, 8, 7]]


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(("mode", "first"), [("DCR", [[1, 3], [5, 7]]), ("CRD", [[1, 2], [3, 4]])])
def test_depth_to_space_and_back(mode, first, dynamic):
    x, options = iota(1, 8, 1, 1), {"blocksize": 2, "mode": mode, "dynamic": dynamic}
    y = run_node("DepthToSpace", [x], **options)
    assert y[0, 0].tolist() == first
    assert run_node("SpaceToDepth", [y], **options).tolist() == x.tolist()
