"""With default settings, each faulty copy of a model is caught, and each right one passes."""

import pytest
from near_copies import EQUAL, FAULTY, model_of

import xdsl_onnx
from xdsl_onnx.checking.models import check_model
from xdsl_onnx.checking.reports import report


def checked(signature, nodes, copied):
    copy = xdsl_onnx.lower(xdsl_onnx.load(model_of(signature, copied)))
    return check_model(xdsl_onnx.load(model_of(signature, nodes)), copy)


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_copy_is_caught(name):
    assert checked(*FAULTY[name]).verdict == "fault"


@pytest.mark.parametrize("name", EQUAL)
def test_a_right_copy_passes(name):
    result = checked(*EQUAL[name])
    assert result.is_passing, "\n".join(report.as_lines(result))


@pytest.mark.parametrize(
    ("name", "node"),
    [
        ("a branch that is rarely taken", "onnx.Abs"),
        ("a subtle fault in that branch", "onnx.Relu"),
        ("in a loop body", "onnx.Relu"),
        ("deep in the graph", "onnx.Relu"),
        ("a wide clip dropped", "onnx.Clip"),
    ],
)
def test_the_node_is_named(name, node):
    assert checked(*FAULTY[name]).fault.op.name == node
