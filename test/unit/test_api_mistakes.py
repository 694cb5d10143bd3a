"""The Python interface, given what people give it."""

import numpy as np
import pytest

import xdsl_onnx
from support import parse_model
from xdsl_onnx.pytorch import to_fx

MODEL = parse_model("g (int64[n] x) => (y) <int64[1] x = {7}> { y = Neg(x) }")


@pytest.mark.parametrize("given", ["m.onnx", MODEL])
@pytest.mark.parametrize(
    "call",
    [xdsl_onnx.lower, xdsl_onnx.to_text, xdsl_onnx.to_onnx, to_fx, lambda x: xdsl_onnx.run(x, [])],
)
def test_what_is_no_module_is_sent_to_load(call, given):
    with pytest.raises(xdsl_onnx.Error, match=r"takes a module.*load\(\)"):
        call(given)


def test_load_says_what_it_takes():
    with pytest.raises(xdsl_onnx.Error, match="a path or an onnx.ModelProto, not ModuleOp"):
        xdsl_onnx.load(xdsl_onnx.load(MODEL))


def test_a_binding_replaces_a_default():
    module = xdsl_onnx.load(MODEL, bindings={"x": np.array([1, 2])})
    assert xdsl_onnx.run(module, [])[0].tolist() == [-1, -2]
