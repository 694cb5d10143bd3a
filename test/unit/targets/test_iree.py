"""The IREE back end: element types, refusals, and failures as messages."""

import contextlib
import gc
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from iree_support import assert_right_on_iree

import xdsl_onnx
from support import iota, node_model, parse_model
from xdsl_onnx.dialects import dtypes
from xdsl_onnx.dialects.diagnostics import Error
from xdsl_onnx.targets.iree.processes import NotCompiled, RunFailed
from xdsl_onnx.targets.iree.target import Iree
from xdsl_onnx.targets.protocol import Crashed, Options
from xdsl_onnx.text import parse_module
from xdsl_onnx.tools.run import main

ADD = "g (float[n] a, float[n] b) => (y) { y = Add(a, b) }"


def lowered(graph):
    return xdsl_onnx.lower(xdsl_onnx.load(parse_model(graph)))


def compiled(module, **options):
    return Iree().compile(module, Options(**options))


def extremes(dtype):
    if dtype.is_integer:
        return np.array([[dtype.min, dtype.max], [1, 2]], dtype.numpy)
    return np.array([[0, -1 - 2**-40], [3, 0]]).astype(dtype.numpy)


def test_every_element_type_goes_in_and_out():
    types = [dtype for dtype in dtypes.ALL if dtype.torch_code is not None]
    arrays = [*map(extremes, types), iota(0, 2), iota(3, 2).T]
    inputs = [f"{dtypes.from_numpy(x.dtype).onnx_name}[?,?] x{i}" for i, x in enumerate(arrays)]
    outputs = [f"y{i}" for i in range(len(arrays))]
    nodes = [f"y{i} = Identity(x{i})" for i in range(len(arrays))]
    model = parse_model(f"g ({', '.join(inputs)}) => ({', '.join(outputs)}) {{{' '.join(nodes)}}}")
    precise = node_model("Sub", [np.array([1 + 2**-40]), np.array([1.0])])
    cases = {"all": (model, arrays), "precise": precise}
    assert_right_on_iree(cases, rtol=0, atol=0)


def test_the_command(tmp_path, monkeypatch, capsys):
    (path := tmp_path / "m.mlir").write_text(xdsl_onnx.to_text(lowered(ADD)), encoding="utf-8")
    command = ["run", str(path), "--backend", "iree", "--input", "[1,2]", "--input"]
    monkeypatch.setattr(sys, "argv", [*command, "[10,20]"])
    assert main() == 0
    assert "11 22" in capsys.readouterr().out
    monkeypatch.setattr(sys, "argv", [*command, "[10]"])
    assert main() == 1
    assert "size 'n' is 2 on axis 0 of input 'a' but 1 on axis 0 of" in capsys.readouterr().err


def test_a_failed_assertion_is_a_message():
    graph = """g (float[a] x, float[b] z) => (y) {
        first = Constant <value_float = 0.0> ()
        y = Scan <num_scan_inputs = 2, body = b (s, p, q) => (r) { r = Identity(s) }> (first, x, z)
    }"""
    with pytest.raises(RunFailed, match="failed in IREE: node 'y': the scan inputs must be"):
        compiled(lowered(graph))([iota(2), iota(3)])


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("kill -SEGV $$", r"IREE's compiler crashed \(Segmentation fault\)$"),
        ("exec sleep 60", "IREE's compiler did not finish in 0.5 s$"),
        ("echo no module", "IREE's runtime failed"),
    ],
)
def test_a_broken_compiler_is_a_message(script, message, tmp_path, monkeypatch):
    (tool := tmp_path / "iree-compile").write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
    tool.chmod(0o755)
    monkeypatch.setenv("IREE_TOOL_PATH", str(tmp_path))
    seconds = 0.5 if "sleep" in script else 60
    with pytest.raises(Error, match=message):
        compiled(lowered(ADD), seconds=seconds)([iota(2), iota(2)])


def test_a_compiler_error_names_its_node():
    text = """func.func @f(%x: !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32> {
      %y = torch.operator "torch.aten.special_i1"(%x)
         : (!torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32> loc("bessel")
      return %y : !torch.vtensor<[2],f32>
    }"""
    with pytest.raises(NotCompiled, match="cannot compile node 'bessel': failed to legalize"):
        compiled(parse_module(text))


def test_a_sequence_in_the_signature_is_refused():
    with pytest.raises(NotCompiled, match="output 'y' is sequence of float32"):
        compiled(lowered("g (float[2] x) => (y) { y = SequenceConstruct(x) }"))


def test_text_without_its_weights_is_refused():
    text = xdsl_onnx.to_text(lowered(ADD))
    reference = 'util.global private @w = #stream.parameter.named<"model"::"w"> : tensor<2xf32>'
    with pytest.raises(Error, match="refers to a weights file, so give --weights"):
        compiled(parse_module(text.replace("func.func", f"{reference} func.func")))


def test_one_process_serves_all_calls_and_is_replaced_after_a_crash(tmp_path):
    model = compiled(lowered(ADD), threads=2)
    children = model._runtime._children
    assert model([iota(2), iota(2)])[0].tolist() == [2, 4]
    (child,) = children.values()
    assert model([iota(3), iota(3)])[0].tolist() == [2, 4, 6]
    os.kill(child.pid, signal.SIGSEGV)
    with pytest.raises(Crashed, match=r"crashed \(Segmentation fault\)"):
        model([iota(2), iota(2)])
    assert model([iota(1), iota(1)])[0].tolist() == [2]
    model.save(tmp_path / "m.vmfb")
    assert (tmp_path / "m.vmfb").read_bytes().startswith(b"PK")
    (child,) = children.values()
    del model
    gc.collect()
    assert child.returncode is not None


ENDLESS = """g (bool go, float x) => (float y) { y = Loop("", go, x) <body =
      b (int64 i, bool c, float v) => (bool d, float w) { w = Abs(v)  d = GreaterOrEqual(w, v) }>
    }"""


def test_an_endless_loop_runs_out_of_time():
    model = compiled(lowered(ENDLESS))
    assert model([False, 2.0])[0] == 2
    model._runtime._seconds = 0.2
    with pytest.raises(Crashed, match="did not finish in 0.2 s"):
        model([True, 2.0])


def test_the_worker_ends_with_a_parent_that_is_terminated_during_a_call():
    script = """import os, signal, sys, threading, xdsl_onnx, xdsl_onnx.text
model = xdsl_onnx.compile(xdsl_onnx.text.parse_module(sys.stdin.read()), "iree")
model([False, 2.0])
print(model._runtime._children[os.getpid()].pid, flush=True)
threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGTERM]).start()
model([True, 2.0])"""
    text = xdsl_onnx.to_text(xdsl_onnx.load(parse_model(ENDLESS)))
    done = subprocess.run(
        [sys.executable, "-c", script], input=text, text=True, stdout=subprocess.PIPE
    )
    assert done.returncode == -signal.SIGTERM
    status = Path(f"/proc/{int(done.stdout)}/status")
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for _ in range(600):
            if "zombie" in status.read_text():
                return
            time.sleep(0.05)
        os.kill(int(done.stdout), signal.SIGKILL)
        pytest.fail("the worker was left running")
