"""xdsl-onnx-opt as a command: statuses, files and messages."""

import gc
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import pytest
from xdsl.passes import ModulePass

import xdsl_onnx
from support import parse_model
from xdsl_onnx.passes import PASSES
from xdsl_onnx.text.context import plugins
from xdsl_onnx.tools.opt import main

T = "tensor<2xf32>"
GOOD = f"""func.func @main(%x: {T}) -> {T} {{
  %y = "onnx.Relu"(%x) : ({T}) -> {T}
  return %y : {T}
}}
"""
BAD = GOOD.replace("(%x) :", "(%x) {slope = 1} :")
COMMAND = Path(sys.executable).with_name("xdsl-onnx-opt")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def opt(tmp_path, monkeypatch, capsys):
    """Runs the driver in a scratch folder. A `source` is first written to in.mlir or in.onnx."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("XDSL_ONNX_TRACEBACK", raising=False)

    def run(source, *flags):
        if isinstance(source, onnx.ModelProto):
            onnx.save(source, "in.onnx")
            flags = ("in.onnx", *flags)
        elif source is not None:
            Path("in.mlir").write_bytes(source if isinstance(source, bytes) else source.encode())
            flags = ("in.mlir", *flags)
        monkeypatch.setattr(sys, "argv", ["xdsl-onnx-opt", *flags])
        return Outcome(main(), *capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--onnx-to-troch"], "did you mean '--onnx-to-torch'"),
        (["-p", "nothing"], "unknown pass 'nothing'"),
        (["-p", "builtin.module(cse"], "lacks a ')'"),
        (["-p", "gpu.module(cse)"], "not gpu.module"),
        (["-p", "cse{=}"], "cannot read the options"),
        (["--cse=speed=3"], '"speed"'),
        (["--shape", "x=3y4"], "x=1x3x224x224"),
        (["--bind", "x=word"], "expected a number"),
        (["--weights", "in.mlir"], "a file of its own"),
        (["--split-input-file", "--emit=pt2"], "neither"),
    ],
)
def test_wrong_usage(opt, flags, message):
    status, _, err = opt(GOOD, *flags)
    assert status == 2
    assert message in err


def test_help_explains_each_pass(opt):
    status, out, _ = opt(None, "-help")
    assert status == 0
    for name, factory in PASSES.items():
        assert f"--{name} {' '.join(factory().__doc__.split()[:3])}" in " ".join(out.split())


def test_version(opt):
    assert opt(None, "--version").out.startswith("xdsl-onnx-opt 0.")


def test_collector_is_restored(opt):
    assert (opt(GOOD).status, opt(BAD).status, gc.isenabled()) == (0, 1, True)


@pytest.mark.parametrize(
    "variant",
    [
        GOOD.encode("utf-8-sig"),
        *(f"// größe\n{GOOD}// end".replace("\n", end) for end in ("\n", "\r\n", "\r")),
    ],
)
def test_ordinary_files(opt, variant):
    assert opt(variant) == opt(GOOD)


@pytest.mark.parametrize(
    ("source", "cause"),
    [(GOOD.encode("utf-16"), "not UTF-8"), (b"ML\xefR\0", "bytecode"), (GOOD[:50], "expected")],
)
def test_broken_files(opt, source, cause):
    status, _, err = opt(source)
    assert status == 1
    assert err.startswith("in.mlir:") and cause in err


def test_missing_input_and_unwritable_output(opt):
    assert opt(None, "gone.mlir").err.startswith("gone.mlir: error: cannot read the file")
    assert "cannot write gone/out.mlir" in opt(GOOD, "-o", "gone/out.mlir").err


@pytest.mark.parametrize("source", [BAD, f"{GOOD}// -----\n{BAD}"])
def test_failure_leaves_the_output_alone(opt, source):
    assert opt(source, "--split-input-file", "-o", "in.mlir").status == 1
    assert (os.listdir(), Path("in.mlir").read_text()) == (["in.mlir"], source)


def test_output_keeps_its_link_and_permissions(opt):
    Path("real.mlir").touch(0o600)
    Path("link.mlir").symlink_to("real.mlir")
    assert opt(GOOD, "--o=link.mlir").status == 0
    assert Path("real.mlir").read_text() == opt(GOOD).out
    assert Path("real.mlir").stat().st_mode & 0o777 == 0o600


def test_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([COMMAND], input=GOOD.encode(), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_lowering_text_imports_nothing_heavy():
    program = "import sys; from xdsl_onnx.tools.opt import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", program, "--onnx-to-torch"]
    out = subprocess.run(command, input=GOOD, capture_output=True, text=True).stdout
    assert "torch.aten.relu" in out
    assert not {"onnx", "torch", "ml_dtypes", "xdsl.universe"} & set(out.split())


def test_a_long_line_is_cut_around_the_caret(opt):
    _, line, caret = opt(f"#a = [{'1, ' * 9000}~{', 1' * 9000}]").err.splitlines()
    assert len(line) < 200
    assert line[caret.index("^")] == "~"


def test_many_errors_are_short_but_name_every_operator(opt):
    names = [f"Operator{i}" for i in range(30)]
    nodes = "\n".join(f"v{i} = acme.{name}(x)" for i, name in enumerate(names * 10))
    model = parse_model(f"g (float[2] x) => (float[2] v0) {{ {nodes} }}")
    model.opset_import.add(domain="acme", version=1)
    status, _, err = opt(model, "--onnx-to-torch")
    assert status == 1
    assert err.startswith("in.onnx: error: ") and len(err) < 2000
    assert all(f"'{name}'" in err for name in names)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (BAD, "in.mlir:2:8: error: unexpected error: 'onnx.Relu' op has no attribute 'slope'"),
        (f"// expected-error @+2 {{{{other}}}}\n{BAD}", 'expected error "other" was not produced'),
        (f"// expected-error @+1 {{{{slope}}}}\n{BAD}", "unexpected error"),
        (f"// expected-warning @+2 {{{{slope}}}}\n{BAD}", "unexpected error"),
        (f"// expected-note @below {{{{slope}}}}\n{GOOD}", "was not produced"),
        (f"// expected-error @+2 slope\n{BAD}", "expected the form"),
    ],
)
def test_diagnostics_that_do_not_match(opt, source, message):
    status, _, err = opt(source, "--verify-diagnostics")
    assert status == 1
    assert message in err


@pytest.mark.parametrize(
    "source",
    [
        BAD.replace("\n  return", " // expected-error {{slope}}\n  return"),
        BAD.replace("\n  return", "\n// expected-error@above{{slope}}\n  return"),
        BAD.replace("\n  return", "\n// expected-error-re @-1 {{opset {{[0-9]+$}}}}\n  return"),
    ],
)
def test_diagnostics_that_match(opt, source):
    assert opt(source, "-verify-diagnostics") == (0, "", "")


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda function: function.body.block.last_op.detach(), "pass 'mine' left invalid IR"),
        (lambda function: 1 / 0, "internal error at test_opt.py"),
    ],
)
def test_a_plugins_faulty_pass(opt, monkeypatch, action, message):
    @dataclass(frozen=True)
    class Mine(ModulePass):
        name = "mine"

        def apply(self, ctx, op):
            action(op.body.ops.first)

    monkeypatch.setitem(plugins().all_passes, "mine", lambda: Mine)
    status, out, err = opt(GOOD, "--mine")
    assert (status, out) == (1, "")
    assert message in err and "Traceback" not in err


def test_specializing_flags_match_the_python_interface(opt):
    model = parse_model(
        "g (float[N,?] x, float[N] z, int64[2] s) => (float[] y) {y = Reshape(x, s)}"
    )
    flags = ["--shape", "x=2x6", "-dim=N=2", "--bind", "s=[3, -1]"]
    module = xdsl_onnx.load(model, shapes={"x": (2, 6)}, dims={"N": 2}, bindings={"s": [3, -1]})
    assert "-> tensor<3x4xf32>" in xdsl_onnx.to_text(module)
    assert opt(model, *flags).out == xdsl_onnx.to_text(module)


def test_weights_go_out_and_come_back(opt):
    weight = np.arange(5000, dtype=np.float32)
    model = parse_model("g (float[5000] x) => (float[5000] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    flags = ["--onnx-to-torch", "--weights", "w.safetensors", "-o"]
    assert opt(model, *flags, "gone/out.mlir").status == 1
    assert os.listdir() == ["in.onnx"]
    assert opt(model, *flags, "out.mlir").status == 0
    assert opt(None, "out.mlir", "--cse", *flags, "again.mlir").status == 0
    for name in ("out.mlir", "again.mlir"):
        assert Path(name).stat().st_size < 2000
        module = xdsl_onnx.load(name, weights="w.safetensors")
        np.testing.assert_array_equal(xdsl_onnx.run(module, [weight])[0], 2 * weight)
