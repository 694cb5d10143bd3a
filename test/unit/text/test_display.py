"""People get no megabytes of digits, and programs get them all."""

import os
import subprocess
import sys

import onnx
import pytest

import xdsl_onnx
from support import assert_same, iota, node_model

MODEL, INPUTS = node_model("Add", [iota(40, 50)] * 2, constant=(1,))
ELIDED = "dense_resource<__elided__>"


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_gets_elided_text_and_is_told(tmp_path, command):
    onnx.save(MODEL, tmp_path / "m.onnx")
    reader, terminal = os.openpty()
    arguments = [sys.executable, "-m", "xdsl_onnx.tools.opt", "m.onnx"]
    done = subprocess.run(arguments, stdout=terminal, stderr=subprocess.PIPE, timeout=100)
    os.close(terminal)
    with open(reader, "rb", buffering=0) as screen:
        assert ELIDED in screen.read(4096).decode()
    assert b"note: the values of 1 constant of over 100 elements are not shown" in done.stderr
    piped = command("opt", "m.onnx")
    assert (len(piped.out) > 16_000, piped.err) == (True, "")


def test_a_notebook_gets_elided_text():
    module = xdsl_onnx.load(MODEL)
    for shown in (module, xdsl_onnx.lower(module), xdsl_onnx.lower(module, to="linalg")):
        assert ELIDED in shown._repr_mimebundle_(include=None, exclude=None)["text/plain"]
        assert ELIDED in xdsl_onnx.to_text(shown, elide_above=1999)
        assert ELIDED not in xdsl_onnx.to_text(shown)


def test_text_and_weights_go_out_and_come_back(tmp_path):
    lowered, path = xdsl_onnx.lower(xdsl_onnx.load(MODEL)), tmp_path / "w.safetensors"
    whole, text = xdsl_onnx.to_text(lowered), xdsl_onnx.to_text(lowered, weights=path)
    assert len(text) < 2000
    assert xdsl_onnx.to_text(lowered) == whole
    for module in (xdsl_onnx.from_text(whole), xdsl_onnx.from_text(text, weights=path)):
        assert_same(xdsl_onnx.run(module, INPUTS), [2 * INPUTS[0]])
    with pytest.raises(xdsl_onnx.Error, match="<text>:1:"):
        xdsl_onnx.from_text("func.func")
    with pytest.raises(xdsl_onnx.Error, match="takes a str"):
        xdsl_onnx.from_text(path)
