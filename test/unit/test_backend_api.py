"""The parts of ONNX's Backend API that its suite does not call."""

import numpy as np
import pytest
from onnx import helper

from support import iota, parse_model
from xdsl_onnx import Error, backend

NEGATE = 'g (float[2] x) => (float[2] "y:0") { "y:0" = Neg(x) }'


@pytest.mark.parametrize("options", [{}, {"lower": False}, {"backend": "torch"}])
def test_outputs_go_by_position_and_by_name(options):
    prepared = backend.prepare(parse_model(NEGATE), **options)
    assert (
        prepared.run(iota(2))["y:0"].tolist() == prepared.run({"x": [1, 2]})[0].tolist() == [-1, -2]
    )


def test_run_node_skips_absent_operands_and_obeys_the_opset():
    clip = helper.make_node("Clip", ["x", "", "max"], ["y"])
    assert backend.run_node(clip, [iota(3), np.float32(2)]).y.tolist() == [1, 2, 2]
    softmax, zeros = helper.make_node("Softmax", ["x"], ["y"]), np.zeros((1, 2, 2), np.float32)
    assert backend.run_node(softmax, [zeros], opset_version=11).y.max() == 0.25


def test_compatibility_is_what_prepare_accepts():
    strings = parse_model("g (string[1] x) => (string[1] y) { y = StringConcat(x, x) }")
    assert not backend.is_compatible(strings)
    assert backend.is_compatible(strings, lower=False)


@pytest.mark.parametrize("lower", [True, False])
def test_an_operator_that_nothing_runs_is_not_compatible(lower):
    branch = "b () => (float[2] z) { z = acme.Odd(x) }"
    for node in ("acme.Odd(x)", f"If(c) <then_branch = {branch}, else_branch = {branch}>"):
        model = parse_model(f"g (float[2] x, bool c) => (float[2] y) {{ y = {node} }}")
        model.opset_import.add(domain="acme", version=1)
        assert not backend.is_compatible(model, lower=lower)


def test_run_node_takes_one_array_and_the_newest_version_of_any_domain():
    negate = helper.make_node("Neg", ["x"], ["y"])
    assert backend.run_node(negate, iota(1, 2)).y.tolist() == [[-1, -2]]
    table = {"keys_int64s": [1, 2], "values_floats": [0.5, 7.0]}  # Not in version 1.
    encode = helper.make_node("LabelEncoder", ["x"], ["y"], domain="ai.onnx.ml", **table)
    assert backend.run_node(encode, np.int64([2, 1])).y.tolist() == [7, 0.5]


def test_a_call_may_replace_a_default_value():
    model = parse_model("g (float[1] x, float[1] w = {3}) => (float[1] y) { y = Mul(x, w) }")
    prepared = backend.prepare(model)
    assert [prepared.run(x).y.item() for x in ({"x": [2], "w": [5]}, {"x": [2]})] == [10, 6]


def test_limits_and_devices():
    with pytest.raises(Error, match="over the limit of 1 "):
        backend.run_model(parse_model(NEGATE), [iota(2)], max_memory=1)
    with pytest.raises(Error, match="needs backend='torch'"):
        backend.prepare(parse_model(NEGATE), "CUDA")
