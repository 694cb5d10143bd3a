"""Tests that need a C compiler, qemu or valgrind. `make ship` runs them."""

import onnx
import pytest

from xdsl_onnx.tools import compile as compile_tool


@pytest.fixture
def ship(tmp_path, monkeypatch):
    """Runs xdsl-onnx-compile in a new current folder, and gives the output's path."""
    monkeypatch.chdir(tmp_path)

    def call(model, *flags, output="model.so"):
        onnx.save(model, "model.onnx")
        monkeypatch.setattr("sys.argv", ["xdsl-onnx-compile", "model.onnx", "-o", output, *flags])
        assert compile_tool.main() == 0
        return tmp_path / output

    return call
