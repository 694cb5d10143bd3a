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


def test_limits_and_devices():
    with pytest.raises(Error, match="over the limit of 1 "):
        backend.run_model(parse_model(NEGATE), [iota(2)], max_memory=1)
    with pytest.raises(Error, match="needs backend='torch'"):
        backend.prepare(parse_model(NEGATE), "CUDA")
