"""No command destroys a file that it has read."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import iota, node_model
from xdsl_onnx.tools import check, opt, run

MAINS = {"opt": opt.main, "run": run.main, "check": check.main}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder with a file of each kind, and gives its status and stderr."""
    monkeypatch.chdir(tmp_path)

    def call(line):
        tool, *arguments = line.split()
        monkeypatch.setattr(sys, "argv", [tool, *arguments])
        return MAINS[tool](), capsys.readouterr().err

    model, [x] = node_model("Add", [iota(64), iota(64)], constant=[1])
    onnx.save(model, "e.onnx", save_as_external_data=True, location="e.data", size_threshold=0)
    np.save("x.npy", x)
    np.savez("x.npz", x0=x)
    onnx.save_tensor(onnx.numpy_helper.from_array(x), "x.pb")
    assert call("opt e.onnx --weights w.safetensors -o t.mlir") == (0, "")
    os.symlink("e.data", "soft")
    os.link("e.onnx", "hard")
    os.symlink("e.data", "soft.png")
    return call


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "line",
    [
        "opt e.onnx --emit mlir -o e.onnx",
        "opt e.onnx -o e.data",
        "opt e.onnx -o soft",
        "opt e.onnx -o hard",
        "opt e.onnx --weights e.data -o o.mlir",
        "opt e.onnx --weights w.safetensors -o e.data",
        "opt e.onnx --bind x0=x.npy -o x.npy",
        "opt e.onnx --bind x0=x.npy --weights x.npy",
        "run e.onnx --input x.npy -o e.onnx",
        "run e.onnx --input x.npy -o e.data",
        "run t.mlir --weights w.safetensors --input x.npy -o w.safetensors",
        "run t.mlir --weights w.safetensors --input x.npy -o t.mlir",
        "check e.onnx --plot soft.png",
    ],
)
def test_a_file_that_was_read_is_kept(command, line):
    before = contents()
    status, error = command(line)
    assert status == 1 and "will not replace" in error
    assert contents() == before


def test_a_file_may_give_way_to_its_own_kind(command):
    assert command("opt t.mlir --weights w.safetensors --onnx-to-torch -o t.mlir") == (0, "")
    assert command("run t.mlir --weights w.safetensors --input x.npy -o x.npy") == (0, "")
    np.testing.assert_array_equal(np.load("x.npy"), 2 * iota(64))


def test_a_closed_standard_output_matters_only_if_it_is_used(command, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert command("opt e.onnx -o o.mlir") == (0, "")
    status, error = command("opt e.onnx")
    assert status == 1 and "standard output, which is closed" in error


def test_a_closed_standard_error_stops_nothing(command, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert command("opt e.onnx -o o.mlir")[0] == 0


def test_termination_leaves_no_draft(tmp_path):
    script = """if True:
        import signal
        from xdsl_onnx.tools.output import replacing
        with replacing("a"), replacing("b"):
            signal.raise_signal(signal.SIGTERM)
    """
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGTERM
    )
    assert not os.listdir(tmp_path)
