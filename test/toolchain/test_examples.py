"""The steps of the guides to accelerators and RISC-V that need a compiler or an emulator."""

import shutil
import subprocess

import numpy as np
import onnxruntime
from extension_support import EXAMPLE, ROOT, export_transformer, installed_example, recipe
from test_recipes import blocks, shell

import xdsl_onnx
from support import assert_same


def test_a_network_on_riscv(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/riscv", tmp_path / "riscv"))
    shell("".join(blocks("riscv.md", "sh")))
    module = xdsl_onnx.load("mlp.onnxtxt")
    printed = np.array(capfd.readouterr().out.split(), np.float32).reshape(2, 2)
    assert_same([printed], xdsl_onnx.run(module, [np.ones((2, 3), np.float32)]))
    x = np.random.default_rng(0).standard_normal((2, 3), np.float32)
    output = subprocess.check_output(["qemu-riscv32", "program"], input=x.tobytes())
    assert_same([np.frombuffer(output, np.float32).reshape(2, 2)], xdsl_onnx.run(module, [x]))


def test_a_transformer_calls_the_accelerators_library(tmp_path, monkeypatch):
    output_of = installed_example(tmp_path)
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLE / "acme.c", tmp_path)
    x = export_transformer()
    assert "OK: " in output_of("bash", "-ec", recipe("--link"))
    expected = onnxruntime.InferenceSession("model.onnx").run(None, {"x": x})
    assert_same(list(np.load("y.npz").values()), expected)
    assert b"acme_matmul_3d" in (tmp_path / "model.o").read_bytes()
