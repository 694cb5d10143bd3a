"""xdsl-onnx-opt writes ONNX models, and their external data."""

import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnxruntime_support import on_onnxruntime

import xdsl_onnx
from support import assert_same, node_model
from xdsl_onnx.exporter import models
from xdsl_onnx.tools.opt import main

WEIGHT = np.random.default_rng(0).standard_normal((3, 200)).astype(np.float32)
WEIGHT[0, :3] = [1e-42, -np.inf, 1 + 2**-23]
X = np.ones((1, 200), np.float32)


@pytest.fixture
def opt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(node_model("Mul", [X, WEIGHT], constant=[1], opset=17)[0], "in.onnx")

    def run(*flags):
        monkeypatch.setattr(sys, "argv", ["xdsl-onnx-opt", *flags])
        return main()

    return run


@pytest.mark.parametrize("name", ["out.onnx", "OUT.PB", "out.onnxtxt", "out.json", "out.textproto"])
def test_the_suffix_gives_the_format(opt, name):
    assert opt("in.onnx", "-o", name) == 0
    assert_same(xdsl_onnx.run(xdsl_onnx.load(name), [X]), [WEIGHT], 0, 0)


def test_a_format_that_would_lose_a_tensor_is_refused(opt, capsys):
    onnx.save(node_model("Identity", [np.complex64([1j])], constant=[0])[0], "in.onnx")
    assert opt("in.onnx", "-o", "out.onnxtxt") == 1
    assert "cannot write the model as onnxtxt" in capsys.readouterr().err


def test_text_and_its_weights_become_a_model(opt):
    assert opt("in.onnx", "--weights", "w.safetensors", "-o", "m.mlir") == 0
    assert opt("m.mlir", "--weights", "w.safetensors", "--emit", "onnx", "-o", "model") == 0
    assert_same(on_onnxruntime("model", [X]), [WEIGHT], 0, 0)


def test_a_model_too_large_for_protobuf_gets_external_data(opt, monkeypatch, capsys):
    monkeypatch.setattr(models, "_MOST_TENSOR_BYTES", WEIGHT.nbytes - 1)
    Path("there").mkdir()
    assert opt("in.onnx", "-o", "there/out.onnx") == 0
    assert opt("there/out.onnx", "-o", "there/out.onnx") == 0
    assert Path("there/out.onnx.data").read_bytes() == WEIGHT.tobytes()
    onnx.checker.check_model("there/out.onnx")
    assert_same(on_onnxruntime("there/out.onnx", [X]), [WEIGHT], 0, 0)
    assert opt("in.onnx", "--emit", "onnx") == 1
    assert "needs a file: use -o" in capsys.readouterr().err


def test_the_data_of_a_model_that_stays_is_not_replaced(opt):
    assert opt("in.onnx", "--external-data", "-o", "a.onnx") == 0
    Path("a.onnx").rename("b.onnx")
    assert opt("b.onnx", "--external-data", "-o", "a.onnx") == 1
    assert_same(on_onnxruntime("b.onnx", [X]), [WEIGHT], 0, 0)


def test_a_failure_leaves_no_file(opt):
    assert opt("in.onnx", "--onnx-to-torch", "--external-data", "-o", "out.onnx") == 1
    assert [path.name for path in Path().iterdir()] == ["in.onnx"]


@pytest.mark.parametrize(
    ("links", "output", "status"),
    [
        ({"real/link.onnx": "m.onnx"}, "real/link.onnx", 0),
        ({"m.onnx": "real/m.onnx", "m.onnx.data": "real/m.onnx.data"}, "m.onnx", 0),
        ({"folder": "real"}, "folder/m.onnx", 0),
        ({"m.onnx": "real/m.onnx"}, "m.onnx", 1),
        ({"new.onnx.data": "real/m.onnx.data"}, "new.onnx", 1),
    ],
)
def test_no_link_leaves_a_model_that_mixes_old_and_new(opt, links, output, status):
    Path("real").mkdir()
    assert opt("in.onnx", "--external-data", "-o", "real/m.onnx") == 0
    for name, target in links.items():
        Path(name).symlink_to(target)
    onnx.save(node_model("Add", [X, -WEIGHT], constant=[1], opset=17)[0], "in.onnx")
    assert opt("in.onnx", "--external-data", "-o", output) == status
    assert_same(on_onnxruntime("real/m.onnx", [X]), [WEIGHT if status else 1 - WEIGHT], 0, 0)


@pytest.mark.parametrize("suffix", ["onnx", "onnxtxt", "json", "textproto"])
def test_the_data_of_a_copy_is_not_replaced(opt, capsys, suffix):
    assert opt("in.onnx", "--external-data", "-o", f"a.{suffix}") == 0
    Path(f"b.{suffix}").hardlink_to(f"a.{suffix}")
    assert opt("in.onnx", "--external-data", "-o", f"a.{suffix}") == 1
    assert f"holds the weights of b.{suffix}" in capsys.readouterr().err


def test_what_shape_inference_reads_stays_in_the_model(opt):
    lengths = np.ones(200, np.int64)
    onnx.save(
        node_model("Split", [X[0], lengths], results=200, constant=[1], opset=17)[0], "in.onnx"
    )
    assert opt("in.onnx", "--external-data", "-o", "out.onnx") == 0
    assert len(on_onnxruntime("out.onnx", [X[0]])) == 200


@pytest.mark.parametrize("emit", ["mlir", "onnx"])
def test_a_closed_standard_output(opt, monkeypatch, capsys, emit):
    monkeypatch.setattr(sys, "stdout", None)
    assert opt("in.onnx", "--emit", emit) == 1
    assert "standard output, which is closed" in capsys.readouterr().err
