"""onnxruntime as a reference is exact on uint8 by int8, also on CPUs where its kernel saturates."""

import sys

import numpy as np
import onnx
import pytest
from onnxruntime_support import on_onnxruntime

from support import node_model, parse_model
from xdsl_onnx.tools import check

A, B = np.full((4, 16), 255, np.uint8), np.full((16, 32), 127, np.int8)


@pytest.mark.parametrize("constant", [(), (1,)])
def test_sixteen_of_the_largest_terms(constant):
    (y,) = on_onnxruntime(*node_model("MatMulInteger", [A, B], opset=21, constant=constant))
    assert (y == 16 * 255 * 127).all()


def test_inside_a_branch():
    model = parse_model(
        """g (bool c, uint8[4,16] a, int8[16,32] b) => (int32[4,32] y) { y = If(c) <
      then_branch = t () => (int32[4,32] p) { same = Identity(b)  p = MatMulInteger(a, same) },
      else_branch = e () => (int32[4,32] q) { q = MatMulInteger(a, b) }>
    }""",
        opset=21,
    )
    assert (on_onnxruntime(model, [np.array(True), A, B])[0] == 16 * 255 * 127).all()


def test_the_checker_on_a_model_with_external_data(tmp_path, monkeypatch):
    model, _ = node_model("MatMulInteger", [A, B], opset=21, constant=(1,))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    np.save(tmp_path / "a.npy", A)
    flags = ["--reference", "onnxruntime", "--input", str(tmp_path / "a.npy")]
    monkeypatch.setattr(sys, "argv", ["check", str(tmp_path / "m.onnx"), *flags])
    assert check.main() == 0
