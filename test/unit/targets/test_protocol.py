"""`xdsl_onnx.compile` is the same on every target, and a plugin's target is one like ours."""

import sys

import numpy as np
import pytest

import xdsl_onnx
from support import iota, parse_model
from xdsl_onnx import interpreter
from xdsl_onnx.checking.comparing.open_cases import is_open
from xdsl_onnx.targets.registry import target_names
from xdsl_onnx.tools import check, run

MODEL = """g (float[n] x, int64[1] i) => (y, same, again, table) <float[2] w = {5, 6}> {
  [pick] y = Gather(x, i)  same = Identity(x)  again = Identity(x)  table = Identity(w)
}"""


@pytest.mark.parametrize("backend", target_names())
def test_calls(backend):
    module = xdsl_onnx.load(parse_model(MODEL))
    before, model = xdsl_onnx.to_text(module), xdsl_onnx.compile(module, backend, threads=1)
    assert xdsl_onnx.to_text(module) == before
    assert [port.name for port in (*model.inputs, *model.outputs)][:3] == ["x", "i", "y"]
    for size in (3, 40):
        outputs = model({"i": [-1], "x": (x := iota(size))})
        assert [y.tolist() for y in outputs] == [[size], x.tolist(), x.tolist(), [5, 6]]
        for y in outputs:  # They are the caller's, and share nothing.
            assert y.all()
            y[:] = 0
        assert x.all()
        with pytest.raises(xdsl_onnx.Error, match="input 'x' must be float32"):
            model([x.astype(np.float64), [0]])


@pytest.mark.parametrize("backend", ["numpy", "torch"])
def test_a_failure_names_its_node_and_there_is_nothing_to_save(backend, tmp_path):
    model = xdsl_onnx.compile(xdsl_onnx.load(parse_model(MODEL)), backend)
    with pytest.raises(xdsl_onnx.Error, match="'pick'"):
        model([iota(2), [7]])
    assert model([iota(2), [1]])[0].tolist() == [2]
    with pytest.raises(xdsl_onnx.Error, match="no compiled code to save"):
        model.save(tmp_path / "model")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backend": "tvm"}, "backend must be one of .*'numpy'.*, not 'tvm'"),
        ({"backend": "torch", "to": "linalg"}, "PyTorch does not run linalg"),
        ({"backend": "numpy", "threads": 0}, "threads must be a whole number above zero"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(xdsl_onnx.Error, match=message):
        xdsl_onnx.compile(xdsl_onnx.load(parse_model(MODEL)), **options)


PLUGIN = """
import xdsl_onnx
from xdsl.dialects import math
from xdsl.rewriter import Rewriter
from xdsl_onnx.extension import Target, register_target

class Sloppy(Target):
    title, stages = "Sloppy", ("linalg",)

    def compile(self, module, options):
        for op in (module := module.clone()).walk():
            if op.name == "math.sinh":
                Rewriter.replace_op(op, math.TanhOp(op.operands[0]))
        return xdsl_onnx.compile(module, "numpy")

register_target("sloppy", Sloppy)
"""


def test_a_plugins_target_is_run_and_checked(tmp_path, monkeypatch, capsys):
    def command(tool, *arguments):
        monkeypatch.setattr(sys, "argv", ["tool", *arguments, "--plugin", "sloppy.py"])
        return tool.main(), capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    (tmp_path / "sloppy.py").write_text(PLUGIN, encoding="utf-8")
    model = parse_model("g (float[3] x) => (y) { a = Abs(x)  [bad] b = Sinh(a)  y = Neg(b) }")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    flags = ["m.onnx", "--backend", "sloppy", "--threads", "2"]
    assert "0 -1 -1" in command(run, *flags, "--input", "[0,50,50]")[1].replace("-0", "0")
    status, report = command(check, *flags, "--reproducer", "bad.mlir")
    assert status == 1 and "'bad'" in report and "Sloppy computes it wrongly" in report
    assert "--backend=sloppy" in (tmp_path / "bad.mlir").read_text(encoding="utf-8")
    assert command(check, "bad.mlir", "--backend", "sloppy")[0] == 1
    assert "sloppy" not in target_names()


SPOILER = """
import numpy as np
import xdsl_onnx
from xdsl_onnx.extension import Target, register_target

def wrong_if_large(x, outputs):
    # Only with the model's own two outputs, so that no node's own program shows it.
    if len(outputs) == 2 and np.abs(x).max() > 1000:
        outputs[0] = outputs[0] * 2

def wrong_constant(x, outputs):
    if len(outputs) > 1:
        outputs[-1] = outputs[-1] + 1

def stops_if_large(x, outputs):
    if np.abs(x).max() > 1000:
        raise xdsl_onnx.Error("too large")

def right(x, outputs):
    pass

class Spoiler(Target):
    title, stages = "Spoiler", ("linalg",)

    def compile(self, module, options):
        model = xdsl_onnx.compile(module, "numpy")
        run = model.run
        def spoiled(arguments):
            SPOIL(arguments[0], outputs := run(arguments))
            return outputs
        model.run = spoiled
        return model

register_target("spoiler", Spoiler)
"""


@pytest.mark.parametrize("spoil", ["wrong_if_large", "wrong_constant", "stops_if_large", "right"])
def test_a_fault_that_is_no_nodes_is_still_a_fault(spoil, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / f"{spoil}.py").write_text(SPOILER.replace("SPOIL(", f"{spoil}("), encoding="utf-8")
    model = parse_model("g (float[3] x) => (y, k) <float[1] k = {1}> { a = Abs(x)  y = Neg(a) }")
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    flags = ["--backend", "spoiler", "--plugin", f"{spoil}.py", "--reproducer", "bad.mlir"]
    monkeypatch.setattr(sys, "argv", ["tool", "m.onnx", *flags])
    assert check.main() == (spoil != "right")
    assert ("how Spoiler compiles the whole" in capsys.readouterr().out) == (spoil != "right")


def test_a_mean_whose_sum_would_overflow_is_not_held_against_a_compiler():
    module = xdsl_onnx.load(parse_model("g (float[16] x) => (y) { y = ReduceMean(x) }"))
    for number, expected in ((1e38, True), (1e20, False)):
        steps = interpreter.trace(module, [np.full(16, number, np.float32)])
        assert any(is_open(step, ()) for step in steps) == expected
