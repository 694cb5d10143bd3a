"""Loading libraries. format_1/ has the first release's, which every later one must run.

It is `native_support.scaled_root()`, for x86-64-v2 and with its weights in a file.
"""

import platform
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from xdsl_onnx import Error, backend, load_compiled
from xdsl_onnx.tools import check, opt, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it is x86-64 code")
LIBRARY = Path(__file__).parent / "format_1/root.so"
PROGRAM = """
import sys
sys.modules.update(dict.fromkeys(["xdsl", "llvmlite", "onnx"]))
import numpy, xdsl_onnx
model = xdsl_onnx.load_compiled(sys.argv[1])
(x,) = model.inputs
print(x.name, x.dtype, x.shape, model({"x": numpy.float32([4, 9])})[0])
"""


def test_it_runs_with_neither_llvm_nor_xdsl():
    said = subprocess.check_output([sys.executable, "-c", PROGRAM, LIBRARY], text=True)
    assert said == "x float32 (None,) [6. 9.]\n"


def test_onnxs_backend_api_takes_it():
    assert backend.prepare(load_compiled(LIBRARY)).run(np.float32([4]))["y"] == 6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda image: b"", "it is empty"),
        (lambda image: b"module {}" * 9, "it is no ELF file"),
        (lambda image: image[:9000], "it is cut short"),
        (lambda image: image[:18] + b"\xb7" + image[19:], "it is for aarch64"),
        (lambda image: image.replace(b".xdsl_onnx", b".something"), "no library from xdsl-onnx"),
        (lambda image: image.replace(b'"version": 1', b'"version": 9'), "has version 9: upgrade"),
        (lambda image: image.replace(b'"inputs"', b'"inpu\xff\xff"'), "description is damaged"),
        (lambda image: image, "the weights file cannot be read: .*root.weights"),
    ],
)
def test_a_file_that_cannot_be_run_is_an_error(tmp_path, change, message):
    (tmp_path / "m.so").write_bytes(change(LIBRARY.read_bytes()))
    with pytest.raises(Error, match=message):
        load_compiled(tmp_path / "m.so")


@pytest.mark.parametrize(
    ("command", "line", "status", "message"),
    [
        (run, "root.so --input [4,9]", 0, "y: float32[2]\n  6 9\nseed: int64[]"),
        (run, "root.so --input [-1]", 1, "root.so: error: node 'scale': is negative"),
        (run, "root.so --input [1] -o root.weights", 1, "will not replace root.weights"),
        (run, "root.so --time --input [4,9]", 0, "a call on float32[2] takes"),
        (opt, "root.mlir -o root.so", 2, "xdsl-onnx-compile makes root.so"),
        (run, "root.so --dim n=1", 2, "compiled already, so it takes no --dim"),
        (run, "root.so --backend torch", 2, "--backend torch cannot run it"),
        (run, "none.so", 1, "cannot load none.so: No such file"),
        (run, "root.mlir", 1, "this is compiled code, not a model"),
        (check, "root.so", 1, "this is compiled code, not a model"),
        (opt, "root.so", 1, "this is compiled code, not a model"),
    ],
)
def test_commands_load_it_only_where_it_is_given_as_code(
    tmp_path, monkeypatch, capsys, command, line, status, message
):
    monkeypatch.chdir(shutil.copytree(LIBRARY.parent, tmp_path / "copy"))
    shutil.copy("root.so", "root.mlir")
    monkeypatch.setattr(sys, "argv", ["tool", *line.split()])
    assert command.main() == status
    assert message in "".join(capsys.readouterr())
