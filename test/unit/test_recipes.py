"""The recipes in docs/pytorch.md and docs/iree.md work, and IREE computes the right values."""

import os
import re
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import xdsl_onnx
from support import assert_same, iota, node_model, parse_model
from xdsl_onnx.loading import read_module

DOCS = Path(__file__).parents[2] / "docs"
X = iota(1, 3, 8, 8) / 99


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-ec", script], check=True, env=os.environ | {"PATH": path})


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """The output of model.onnx on x.npy, which are both in the current folder."""
    monkeypatch.chdir(tmp_path)
    model = parse_model("""g (float[n,3,8,8] x) => (y) {
        c = Conv <pads = [1, 0, 0, 1]> (x, w)
        m = Where(mask, c, offset)
        k = Cast <to = 1> (bytes)
        y = Add(m, k)
    }""")
    weights = {"w": iota(2, 3, 2, 2) / 9, "mask": iota(8, 8) % 3 > 0, "offset": iota(8)}
    weights["bytes"] = iota(8, 8, dtype=np.uint8) + 150
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in weights.items())
    onnx.save(model, "model.onnx")
    np.save("x.npy", X)
    return xdsl_onnx.run(xdsl_onnx.load(model), [X])[0]


def test_pytorch_in_python(expected, capsys):
    import torch

    for block in blocks("pytorch.md", "python"):
        exec(block, {})
    assert not np.array_equal(torch.load("tuned.pt")["w"], iota(2, 3, 2, 2) / 9)
    assert "torch.aten.pad" in capsys.readouterr().out


def test_pytorch_commands(expected, monkeypatch):
    """They run in this process, which has already paid for importing PyTorch."""
    for line in "".join(blocks("pytorch.md", "sh")).splitlines():
        monkeypatch.setattr(sys, "argv", line.split())
        assert entry_points(group="console_scripts")[sys.argv[0]].load()() == 0
    assert_same(xdsl_onnx.run(read_module("model.pt2"), [X]), [expected])


def test_iree_commands(expected, capfd):
    shell("".join(blocks("iree.md", "sh")))
    assert_same(np.load("y.npy"), expected)
    assert "util.global.load @w" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("op_type", "operands", "options"),
    [
        ("MaxPool", [X], {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [0, 0, 1, 2]}),
        ("AveragePool", [X], {"kernel_shape": [3, 2], "auto_pad": "SAME_LOWER", "dynamic": True}),
        ("Pad", [X, [0, 0, 2, -1, 0, 0, 1, 3]], {"mode": "reflect", "constant": [1]}),
    ],
)
def test_windows_on_iree(op_type, operands, options):
    from iree import compiler, runtime

    model, inputs = node_model(op_type, operands, **options)
    module = xdsl_onnx.load(model)
    text = xdsl_onnx.to_text(xdsl_onnx.lower(module))
    flags = ["--iree-llvmcpu-target-cpu=generic"]
    binary = compiler.compile_str(text, target_backends=["llvm-cpu"], extra_args=flags)
    result = runtime.load_vm_flatbuffer(binary, driver="local-sync").main(*inputs)
    assert_same([result.to_host()], xdsl_onnx.run(module, inputs))
