"""What users of mlir-opt and of onnxruntime expect of the driver."""

import sys
from pathlib import Path

import onnx
import pytest

from support import parse_model
from xdsl_onnx.tools.opt import main

T = "tensor<2xf32>"
BAD = f"""func.func @main(%x: {T}) {{
  %y = "onnx.Relu"(%x) {{slope = 1}} : ({T}) -> {T} COMMENT
  return
}}
"""


@pytest.fixture
def opt(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(text, *flags, name="in.mlir"):
        if text is not None:
            Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        monkeypatch.setattr(sys, "argv", ["xdsl-onnx-opt", *flags, name])
        return main(), "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("comment", "flag", "status"),
    [
        ("// a typo, so expected-error {{slope}}", "--verify-diagnostics", 0),
        ("// a typo, so expected-error {{other}}", "--verify-diagnostics=only-expected", 1),
        ("// expected-error-re {{'{{[[:lower:]]+[[:punct:]]}}}}", "-verify-diagnostics=all", 0),
        ("// expected-error-re {{{{[[:digit:]]+}} slope}}", "--verify-diagnostics", 1),
        ("// no expected-error here", "--verify-diagnostics=only-expected", 0),
        ("", "--verify-diagnostics", 1),
        ("", "--verify-diagnostics=some", 2),
    ],
)
def test_expectations(opt, comment, flag, status):
    assert opt(BAD.replace("COMMENT", comment), flag)[0] == status


def test_a_marker_of_ones_own_splits_the_file(opt):
    text = "func.func private @f()\n// ===\nfunc.func private @f()\n// ===\n" + BAD
    _, printed = opt(text.replace("COMMENT", ""), "--split-input-file=// ===")
    assert printed.count("private @f") == 2 and "in.mlir:6:8: error" in printed
    assert opt("func.func private @f()", "--split-input-file")[0] == 0


def test_utf16_text_is_told_to_be_saved_as_utf8(opt):
    assert "save MLIR text as UTF-8" in opt(BAD.encode("utf-16"))[1]


def test_an_input_with_a_default_can_be_bound(opt):
    graph = "g (int64[n] x) => (y) <int64[1] x = {7}, int64[1] w = {1}> { y = Add(x, w) }"
    onnx.save(parse_model(graph), "m.onnx")
    assert "dense<8>" in opt(None, "--onnx-to-torch", name="m.onnx")[1]
    assert "dense<[3, 4]>" in opt(None, "--onnx-to-torch", "--bind=x=[2,3]", name="m.onnx")[1]
    assert "no input named 'w'" in opt(None, "--bind=w=[2]", name="m.onnx")[1]
