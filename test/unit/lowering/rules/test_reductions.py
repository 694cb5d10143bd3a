"""Reductions and running totals, with constant and run-time axes."""

import numpy as np
import pytest

import xdsl_onnx
from support import iota, node_model, parse_model, run_both, run_node
from xdsl_onnx import Error

EMPTY = {
    "ReduceSum": 0,
    "ReduceL1": 0,
    "ReduceL2": 0,
    "ReduceSumSquare": 0,
    "ReduceProd": 1,
    "ReduceMax": -np.inf,
    "ReduceMin": np.inf,
    "ReduceLogSum": -np.inf,
    "ReduceLogSumExp": -np.inf,
}


def lowered(model):
    module = xdsl_onnx.lower(xdsl_onnx.load(model))
    return lambda *inputs: xdsl_onnx.run(module, list(inputs))[0]


@pytest.mark.parametrize("keep", [0, 1])
@pytest.mark.parametrize(
    ("name", "function"), [("Sum", np.sum), ("Max", np.max), ("Prod", np.prod)]
)
def test_one_lowering_serves_any_axes(name, function, keep):
    x = iota(2, 3, 2, dtype=np.int64)
    pair = lowered(node_model("Reduce" + name, [x, np.int64([0, 1])], keepdims=keep)[0])
    free = lowered(node_model("Reduce" + name, [x, np.int64([0])], keepdims=keep, dynamic=True)[0])
    for axes in [(0, 1), (-1, 0), (2, -2), (1,), ()]:
        expected = function(x, axes or None, keepdims=bool(keep))
        for run in [pair, free] if len(axes) == 2 else [free]:
            np.testing.assert_array_equal(run(x, np.int64(axes)), expected, strict=True)


@pytest.mark.parametrize("axes", [[0, 2], [0, -3], [1, -1]])
def test_bad_axes_fail_at_run_time(axes):
    model, inputs = node_model("ReduceSum", [iota(2, 3), np.int64(axes)])
    with pytest.raises(Error, match="the axes must be in range, and differ"):
        lowered(model)(*inputs)


@pytest.mark.parametrize(("name", "neutral"), EMPTY.items())
@pytest.mark.parametrize("dynamic", [False, True])
def test_an_empty_axis_gives_the_neutral_element(name, neutral, dynamic):
    y = run_node(name, [iota(2, 0), np.int64([1])], constant=[1], dynamic=dynamic)
    assert y.tolist() == [[neutral]] * 2


@pytest.mark.parametrize("dtype", [np.int8, np.uint32, np.uint64])
def test_empty_extremes_of_integers(dtype):
    assert run_node("ReduceMax", [dtype([])]).tolist() == [np.iinfo(dtype).min]
    assert run_node("ReduceMin", [dtype([])]).tolist() == [np.iinfo(dtype).max]


@pytest.mark.parametrize(
    ("name", "expected"), [("Sum", -3), ("L1", 3), ("L2", 3), ("SumSquare", 9), ("LogSumExp", -3)]
)
def test_no_axes_still_apply_the_other_steps(name, expected):
    assert run_node("Reduce" + name, [np.float32([-3])], noop_with_empty_axes=1) == [expected]
    assert run_node("Reduce" + name, [np.float32(-3)]) == expected


def test_integer_means_truncate_and_do_not_overflow():
    x = np.int32([[-3, -4], [2**31 - 1, 2**31 - 1]])
    assert run_node("ReduceMean", [x], opset=13, axes=[1], keepdims=0).tolist() == [-3, 2**31 - 1]


def test_log_sum_exp_is_stable():
    x = np.float32([[1000, 1000], [np.inf, 0], [-np.inf, -np.inf]])
    y = run_node("ReduceLogSumExp", [x], opset=13, axes=[-1], keepdims=0)
    np.testing.assert_allclose(y, [1000 + np.log(2), np.inf, -np.inf])


def test_booleans():
    x, axes = np.array([[True, False], [True, True]]), np.int64([1])
    assert run_node("ReduceMin", [x, axes], keepdims=0).tolist() == [False, True]
    assert run_node("ReduceMax", [~x, axes], keepdims=0).tolist() == [True, False]


@pytest.mark.parametrize(("keep", "expected"), [(0, 24), (1, [[24]])])
def test_an_unknown_rank(keep, expected):
    model = parse_model(
        f"g (float[] x) => (float[] y) {{ y = ReduceProd <keepdims = {keep}> (x) }}"
    )
    assert run_both(model, [iota(2, 2)])[0].tolist() == expected


@pytest.mark.parametrize(("last", "highest", "lowest"), [(0, 1, 0), (1, 2, 3)])
def test_ties_between_positions(last, highest, lowest):
    x = np.uint64([1, 2**63, 2**63, 1])
    assert run_node("ArgMax", [x], select_last_index=last, dynamic=True) == [highest]
    assert run_node("ArgMin", [x], select_last_index=last) == [lowest]


@pytest.mark.parametrize(
    ("exclusive", "reverse", "sums", "products"),
    [
        (0, 0, [2, 2, 5], [2, 0, 0]),
        (1, 0, [0, 2, 2], [1, 2, 0]),
        (0, 1, [5, 3, 3], [0, 0, 3]),
        (1, 1, [3, 3, 0], [0, 3, 1]),
    ],
)
@pytest.mark.parametrize("constant", [(), [1]])
def test_running_totals(exclusive, reverse, sums, products, constant):
    operands = [np.int32([[2, 0, 3]] * 2), np.int32(-1)]
    options = {"exclusive": exclusive, "reverse": reverse, "constant": constant, "dynamic": True}
    assert run_node("CumSum", operands, **options).tolist() == [sums] * 2
    assert run_node("CumProd", operands, **options).tolist() == [products] * 2


def test_running_totals_with_infinities():
    x = np.float32([1, np.inf, 1])
    assert run_node("CumSum", [x, np.int64(0)], exclusive=1).tolist() == [0, 1, np.inf]
    assert run_node("LogCumSumExp", [-x[1:]]).tolist() == [-np.inf, -1]
