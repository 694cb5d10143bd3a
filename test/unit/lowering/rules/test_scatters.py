import numpy as np
import pytest

import xdsl_onnx
from support import iota, node_model, run_node

each_form = pytest.mark.parametrize(
    "form", [{"constant": [1]}, {"dynamic": [0]}], ids=["constant", "run-time"]
)


@each_form
def test_gather_elements_counts_negative_indices_from_the_end(form):
    y = run_node("GatherElements", [iota(2, 3), np.int32([[-1, 0], [1, -3]])], axis=-1, **form)
    assert y.tolist() == [[3, 1], [5, 4]]


@each_form
@pytest.mark.parametrize(
    ("indices", "batch_dims", "want"),
    [
        ([[-1, 0], [0, -2]], 0, [4, 2]),
        ([-1], 0, [4, 5, 6]),
        ([[-1], [0]], 1, [3, 4]),
    ],
)
def test_gather_nd(indices, batch_dims, want, form):
    y = run_node("GatherND", [iota(2, 3), np.int64(indices)], batch_dims=batch_dims, **form)
    assert y.tolist() == want


def test_an_index_without_coordinates_gathers_everything():
    model, inputs = node_model("GatherND", [iota(2), np.zeros((3, 0), np.int64)])
    (y,) = xdsl_onnx.run(xdsl_onnx.lower(xdsl_onnx.load(model)), inputs)
    assert y.tolist() == [[1, 2]] * 3


@pytest.mark.parametrize(("indices", "expected"), [([[1]], [[4, 5, 6]]), ([[1, 2]], [6])])
def test_gather_nd_of_a_depth_that_only_run_time_knows(indices, expected):
    assert run_node("GatherND", [iota(2, 3), np.int64(indices)], dynamic=True).tolist() == expected


@each_form
@pytest.mark.parametrize(
    ("reduction", "last"), [("add", 9), ("mul", -48), ("max", 8), ("min", -2), ("mean", 3)]
)
def test_reductions_see_every_update_and_the_data(reduction, last, form):
    updates, options = np.float32([8, -2]), {"reduction": reduction, **form}
    by_element = run_node("ScatterElements", [iota(3), np.int64([2, -1]), updates], **options)
    by_tuple = run_node("ScatterND", [iota(1, 3), np.int64([[0, 2], [-1, -1]]), updates], **options)
    assert by_element.tolist() == by_tuple[0].tolist() == [1, 2, last]


@pytest.mark.parametrize(
    ("dtype", "reduction", "data", "updates", "want"),
    [
        (np.int8, "mean", 127, [127, 126], 126),
        (np.int32, "mean", -1, [0, 0], -1),
        (np.int64, "mean", 2**63 - 1, [2**63 - 1, 2**63 - 4], 2**63 - 2),
        (np.uint64, "mean", 2**64 - 1, [0, 0], (2**64 - 1) // 3),
        (np.uint64, "max", 1, [2**63, 2], 2**63),
        (np.uint64, "add", 2**63, [2**63, 5], 5),
        (np.uint16, "min", 40000, [50000, 39999], 39999),
        (np.bool_, "add", False, [True, True], True),
        (np.bool_, "mul", True, [True, False], False),
    ],
)
def test_reductions_at_the_limits_of_a_type(dtype, reduction, data, updates, want):
    operands = [np.array([data], dtype), np.int64([0, 0]), np.array(updates, dtype)]
    assert run_node("ScatterElements", operands, reduction=reduction).tolist() == [want]


def test_scatter_nd_learns_its_depth_from_the_ranks():
    y = run_node("ScatterND", [iota(2, 2), np.int64([[-1]]), np.float32([[7, 8]])], dynamic=True)
    assert y.tolist() == [[1, 2], [7, 8]]


def test_scattering_nothing():
    operands = [iota(2, 2), np.zeros((0, 1), np.int64), iota(0, 2)]
    assert run_node("ScatterND", operands, reduction="max").tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("starts", "mode", "want"),
    [
        (None, "linear", [[1, 2, 0], [3, 4, 0]]),
        (np.int64([1, 0]), "linear", [[0, 1, 2], [3, 4, 0]]),
        (np.int64([2, 4]), "circular", [[2, 0, 1], [0, 3, 4]]),
    ],
)
def test_tensor_scatter(starts, mode, want):
    operands = [iota(2, 3) * 0, iota(2, 2), starts]
    assert run_node("TensorScatter", operands, axis=1, mode=mode, dynamic=True).tolist() == want


@pytest.mark.parametrize("constant", [[], [0]])
def test_non_zero(constant):
    x = np.float32([[0, np.nan], [-0.0, 2]])
    assert run_node("NonZero", [x], constant=constant).tolist() == [[0, 1], [1, 1]]
    assert run_node("NonZero", [np.float32(3)], constant=constant).shape == (0, 1)


@each_form
@pytest.mark.parametrize(("axis", "want"), [(None, [2, 3]), (0, [[3, 4]]), (-1, [[2], [4]])])
def test_compress_with_a_condition_of_another_length(axis, want, form):
    y = run_node("Compress", [iota(2, 2), np.array([False, True, True])], axis=axis, **form)
    assert y.tolist() == want
