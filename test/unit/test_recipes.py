"""The recipes in the guides to PyTorch and IREE work, and IREE computes the right values."""

import os
import re
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import onnx
import pytest
from iree_support import assert_right_on_iree
from onnx import numpy_helper

import xdsl_onnx
from support import assert_same, iota, node_model, parse_model
from xdsl_onnx.text.weights_file import CODES

DOCS = Path(__file__).parents[2] / "docs/guides"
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
    assert "torch.aten.convolution" in capsys.readouterr().out


def test_pytorch_commands(expected, monkeypatch):
    """They run in this process, which has already paid for importing PyTorch."""
    for line in "".join(blocks("pytorch.md", "sh")).splitlines():
        monkeypatch.setattr(sys, "argv", line.split())
        assert entry_points(group="console_scripts")[sys.argv[0]].load()() == 0
    assert_same(xdsl_onnx.run(xdsl_onnx.load("model.pt2", trusted=True), [X]), [expected])


def iree_recipe(word):
    return next(block for block in blocks("iree.md", "sh") if word in block)


def test_the_iree_back_end(expected):
    shell(iree_recipe("--backend iree"))
    assert_same(np.load("y.npy"), expected)


def test_a_saved_file_runs_here_and_in_irees_tools(expected):
    theirs = "iree-run-module --module=model.vmfb --input=@x.npy --output=@z.npy"
    shell(iree_recipe("xdsl-onnx-compile") + theirs)
    assert_same([np.load("y.npy"), np.load("z.npy")], [expected, expected])


def test_irees_tools_read_weights_of_every_type(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    types = [dtype for dtype in CODES if dtype.kind != "complex"]
    nodes = [
        f"t{i} = Reshape({dtype}_w, shape) f{i} = Cast <to = 11> (t{i})"
        for i, dtype in enumerate(types)
    ]
    parts = ", ".join(f"f{i}" for i in range(len(types)))
    graph = f"""g (double[n] x) => (y) {{
        shape = Shape(x) {" ".join(nodes)} y = Concat <axis = 0> (x, {parts})
    }}"""
    model = parse_model(graph)
    for dtype in types:
        weight = (iota(20, dtype=np.float64) % 7 * 40.1).astype(dtype.numpy)
        model.graph.initializer.append(numpy_helper.from_array(weight, f"{dtype}_w"))
    onnx.save(model, "model.onnx")
    np.save("x.npy", x := np.zeros(20))
    shell(iree_recipe("iree-compile") + iree_recipe("--torch-simplify-pads"))
    assert_same(np.load("y.npy"), xdsl_onnx.run(xdsl_onnx.load(model), [x])[0], 0, 0)
    assert capfd.readouterr().out.count("util.global.load") == len(types)


def test_torch_mlirs_pipelines(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = parse_model("""g (float[n,3,8,8] x) => (y) {
        c = Conv <pads = [1, 0, 0, 1]> (x, w)
        p = MaxPool <kernel_shape = [2, 2]> (c)
        y = Softmax(p)
    }""")
    model.graph.initializer.append(numpy_helper.from_array(iota(2, 3, 2, 2), "w"))
    onnx.save(model, "model.onnx")
    shell(iree_recipe("torch-mlir-opt"))
    for dialect in ("linalg", "tosa", "stablehlo"):
        text = Path(f"{dialect}.mlir").read_text(encoding="utf-8")
        assert f"{dialect}.conv" in text and "torch." not in text


def test_windows_on_iree():
    pads = [0, 0, 2, -1, 0, 0, 1, 3]
    cases = {
        "max": node_model("MaxPool", [X], kernel_shape=[3, 3], strides=[2, 2], pads=[0, 0, 1, 2]),
        "mean": node_model(
            "AveragePool", [X], kernel_shape=[3, 2], auto_pad="SAME_LOWER", dynamic=True
        ),
        "pad": node_model("Pad", [X, pads], mode="reflect", constant=[1]),
    }
    assert_right_on_iree(cases)


def test_a_risc_v_pass_on_tensors_says_what_to_run_first(command):
    model = parse_model("g (float[2] x) => (y) { y = Relu(x) }")
    done = command("opt", model, "--onnx-to-linalg", "--convert-arith-to-riscv")
    assert done.status == 1 and "run --onnx-to-loops first" in done.err
