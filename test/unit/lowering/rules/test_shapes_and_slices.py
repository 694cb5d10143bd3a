import itertools

import numpy as np
import pytest

import xdsl_onnx
from support import iota, lowered_text, node_model, parse_model, run_both, run_node

LAST, FIRST = 2**63 - 1, -(2**63)
everywhere = pytest.mark.parametrize(
    "options",
    [{"constant": (1, 2, 3, 4)}, {"constant": (1, 2, 3, 4), "dynamic": (0,)}, {"dynamic": (0,)}],
    ids=["static", "dynamic", "run-time operands"],
)


def ints(*values):
    return np.array(values, np.int64)


@everywhere
@pytest.mark.parametrize(
    ("op", "shape", "operand", "expected"),
    [
        ("Reshape", (2, 3, 4), (0, -1), (2, 12)),
        ("Reshape", (2, 3), (3, 1, 2), (3, 1, 2)),
        ("Reshape", (0, 3), (0, 1, 3), (0, 1, 3)),
        ("Reshape", (1,), (), ()),
        ("Squeeze", (1, 2, 1, 3), (-2, 0), (2, 3)),
        ("Squeeze", (1, 0, 1), (2,), (1, 0)),
        ("Unsqueeze", (2, 3), (-1, 1), (2, 1, 3, 1)),
        ("Unsqueeze", (), (0,), (1,)),
        ("Expand", (3, 1), (2, 1, 4), (2, 3, 4)),
        ("Expand", (2, 3), (1,), (2, 3)),
        ("Expand", (1,), (0,), (0,)),
        ("Tile", (2, 1), (2, 0), (4, 0)),
        ("CenterCropPad", (5, 2), (2, 5), (2, 5)),
    ],
)
def test_result_shapes(op, shape, operand, expected, options):
    assert run_node(op, [iota(*shape), ints(*operand)], **options).shape == expected


@pytest.mark.parametrize(
    ("op", "operand", "expected"),
    [("Reshape", (0, -1), (2, 3)), ("Expand", (2, 1, 1), (2, 2, 3)), ("Tile", (1, 2), (2, 6))],
)
def test_a_shape_operand_of_unknown_length(op, operand, expected):
    assert run_node(op, [iota(2, 3), ints(*operand)], dynamic=True).shape == expected


def test_reshape_with_allowzero_takes_zero_literally():
    assert run_node("Reshape", [iota(2, 0), ints(0, 7)], allowzero=1).shape == (0, 7)


@everywhere
def test_slice_clamps_as_specified(options):
    ends = [FIRST, -6, -2, 0, 3, LAST]
    for start, end, step in itertools.product([FIRST, -2, 0, 9], ends, [-2, -1, 1, LAST]):
        first = min(max(start + 4 * (start < 0), 0), 4 - (step < 0))
        stop = min(max(end + 4 * (end < 0), -(step < 0)), 4 - (step < 0))
        y = run_node("Slice", [iota(1, 4), ints(start), ints(end), ints(-1), ints(step)], **options)
        assert y.tolist() == [[index + 1 for index in range(first, stop, step)]]


@everywhere
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("indices", [-1, [1, -2], [[0], [-1]], np.zeros((0, 2))])
def test_gather(indices, axis, options):
    x, indices = iota(2, 3), np.array(indices, np.int32)
    np.testing.assert_array_equal(
        run_node("Gather", [x, indices], axis=axis, **options), x.take(indices, axis)
    )


@everywhere
def test_split(options):
    uneven = run_node("Split", [iota(5)], results=3, num_outputs=3, **options)
    assert [part.tolist() for part in uneven] == [[1, 2], [3, 4], [5]]
    given = run_node("Split", [iota(3), ints(1, 0, 2)], results=3, **options)
    assert [part.tolist() for part in given] == [[1], [], [2, 3]]


@pytest.mark.parametrize("constant", [(0, 1, 2), ()])
@pytest.mark.parametrize("dtype", [np.int16, np.int64, np.float32])
@pytest.mark.parametrize("bounds", [(1, 8, 3), (5, 0, -2), (4, 1, 1), (1, 4, -1)])
def test_range(bounds, dtype, constant):
    y = run_node("Range", [dtype(bound) for bound in bounds], constant=constant)
    assert y.tolist() == list(range(*bounds))


@pytest.mark.parametrize("opset", [9, 11, 12])
def test_old_versions_keep_their_meaning(opset):
    x = iota(1, 2, 2)
    assert run_node("Softmax", [x], opset=opset).sum() == pytest.approx(1)
    assert run_node("Squeeze", [x], opset=opset, axes=[0]).shape == (2, 2)
    assert run_node("ReduceSum", [x], opset=opset, axes=[1], keepdims=0).tolist() == [[4, 6]]
    assert run_node("Split", [x], results=2, opset=opset, axis=2, split=[1, 1])[1].sum() == 6


def test_broadcast_from_an_axis_before_opset_7():
    y = run_node("Add", [np.zeros((2, 2), np.float32), iota(2)], opset=6, broadcast=1, axis=0)
    assert y.tolist() == [[1, 1], [2, 2]]


SPLIT_HEADS = """
heads (float[B, T, 6] x) => (float[B, T, 2, 3] y) <int64[2] tail = {2, 3}, int64[1] zero = {0},
                                                  int64[1] two = {2}> {
  shape = Shape(x)
  head = Slice(shape, zero, two)
  target = Concat<axis = 0>(head, tail)
  y = Reshape(x, target)
}"""


def test_shape_arithmetic_becomes_a_list_of_sizes():
    model = parse_model(SPLIT_HEADS)
    text = lowered_text(model)
    assert "si64" not in text
    assert "-> !torch.vtensor<[?,?,2,3],f32>" in text
    assert run_both(model, [iota(2, 5, 6)])[0].shape == (2, 5, 2, 3)


def test_one_dimension_name_may_stand_for_unrelated_sizes():
    graph = "g (float[N] a, float[N] b) => (int64[1] y) { s = Shape(a) t = Shape(b) y = Sub(s, t) }"
    assert run_both(parse_model(graph), [iota(5), iota(2)])[0].tolist() == [3]


def test_a_huge_constant_of_shape_stays_one_op():
    model, _ = node_model("ConstantOfShape", [ints(10**5, 10**5)], constant=(0,))
    assert "torch.aten.full" in lowered_text(model)


@pytest.mark.parametrize(
    ("op", "operand", "reason"),
    [
        ("Reshape", (4, 2), "cannot reshape"),
        ("Reshape", (-1, -1), "more than one -1"),
        ("Squeeze", (1,), "cannot squeeze"),
        ("Unsqueeze", (0, -4), "twice"),
        ("Expand", (4, 3), r"\[4,3\] and \[2,3\]"),
        ("Gather", 2, "index 2"),
        ("Pad", (1, 1), "needs 4"),
    ],
)
def test_invalid_operands_are_refused(op, operand, reason):
    model, _ = node_model(op, [iota(2, 3), np.array(operand)], constant=(1,))
    with pytest.raises(xdsl_onnx.Error, match=f"'node'.*{reason}"):
        lowered_text(model)


@pytest.mark.parametrize(("op", "expected"), [("Unsqueeze", (1, 2, 3, 1)), ("ReduceProd", (1, 1))])
def test_an_unknown_number_of_axes(op, expected):
    assert run_node(op, [iota(2, 3), ints(0, -1)], dynamic=True).shape == expected
