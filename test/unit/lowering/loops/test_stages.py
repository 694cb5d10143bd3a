"""Each stage after linalg is text that other tools read, and that runs."""

import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pytest
from compiler_support import normal
from onnx.numpy_helper import from_array
from xdsl.xdsl_opt_main import xDSLOptMain

import xdsl_onnx
from support import assert_same, parse_model
from xdsl_onnx.lowering.loops import passes

PLAIN, BUFFERIZE = "--onnx-to-linalg=plain=true", "--linalg-bufferize"
OPTIMIZED = [PLAIN, "--linalg-fuse", "--linalg-choose-layouts"]
STAGES = {
    "fused": [PLAIN, "--linalg-fuse"],
    "laid out": OPTIMIZED,
    "bufferized": [PLAIN, BUFFERIZE],
    "loops": ["--onnx-to-loops"],
    "xDSL's loops": [PLAIN, BUFFERIZE, "--convert-linalg-to-loops"],
    "vectors": [*OPTIMIZED, BUFFERIZE, "--native-schedule", "--native-expand-math"],
}


def network():
    model = parse_model("""g (uint8[n,2,11] x, int64[k] i) => (y, same) {
      f = Cast<to = 1>(x)  c = Conv<pads = [1, 1]>(f, filters)  t = Tanh(c)
      j = Concat<axis = 1>(t, f)  y = Gather<axis = 2>(j, i)  same = Identity(x) }""")
    model.graph.initializer.append(from_array(normal(9, 2, 3) / 9, "filters"))
    return model, [np.arange(44, dtype=np.uint8).reshape(2, 2, 11) % 7, np.array([-1, 0, 4])]


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_is_read_by_other_tools_and_runs(stage, command):
    model, inputs = network()
    done = command("opt", model, *STAGES[stage], "--weights", "w.safetensors", "-o", "stage.mlir")
    assert done.status == 0, done.err
    text = Path("stage.mlir").read_text()
    assert "xdsl_onnx.weight" in text
    assert "util." not in text
    iree_opt = Path(sys.executable).with_name("iree-opt")
    subprocess.run([iree_opt, "stage.mlir", "-o", "upstream.mlir"], check=True)
    if stage != "vectors":
        xDSLOptMain(args=["stage.mlir", "-o", "stock.mlir"]).run()
    module = xdsl_onnx.load("stage.mlir", weights="w.safetensors")
    assert_same(xdsl_onnx.run(module, inputs), xdsl_onnx.run(xdsl_onnx.load(model), inputs))


def test_weights_stay_in_their_file_from_stage_to_stage(command):
    weights = "--weights", "w.safetensors"
    command("opt", network()[0], PLAIN, *weights, "-o", "linalg.mlir")
    assert "give it with --weights" in command("opt", "linalg.mlir", BUFFERIZE).err
    command("opt", "linalg.mlir", BUFFERIZE, *weights, "-o", "buffers.mlir")
    assert "give it with --weights" in command("opt", "buffers.mlir", "--emit", "llvm").err
    loops = command("opt", "buffers.mlir", "--linalg-to-loops", *weights).out
    assert 'xdsl_onnx.weight = "filters"' in loops


DENSE = "g (float[n,3] x, float[3,2] w) => (y) { p = MatMul(x, w)  y = Relu(p) }"


def test_the_memref_stream_passes_of_xdsl_keep_values(command):
    streams = "--linalg-generalize-named-ops", "--convert-linalg-to-memref-stream"
    loops = "--memref-stream-unnest-out-parameters", "--convert-memref-stream-to-loops"
    text = command(
        "opt", parse_model(DENSE), "--dim", "n=4", PLAIN, BUFFERIZE, *streams, *loops
    ).out
    assert "linalg." not in text
    x, w = normal(4, 3), normal(3, 2)
    assert_same(xdsl_onnx.run(xdsl_onnx.from_text(text), [x, w]), [np.maximum(x @ w, 0)])


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--linalg-fuse"], "run --onnx-to-linalg first"),
        (["--convert-linalg-to-loops"], f"run {PLAIN} {BUFFERIZE} first"),
        (["--onnx-to-linalg", "--convert-linalg-to-loops"], f"run {BUFFERIZE} first"),
        ([PLAIN, "--native-schedule"], f"run {BUFFERIZE} first"),
        ([PLAIN, BUFFERIZE, "--convert-linalg-to-memref-stream"], "--shape"),
    ],
)
def test_a_pass_on_the_wrong_stage_says_what_to_do(flags, advice, command):
    done = command("opt", parse_model(DENSE), *flags)
    assert done.status == 1
    assert advice in done.err


@pytest.mark.parametrize("flags", [[], ["--onnx-to-torch"], ["--onnx-to-loops"]])
def test_llvm_ir_comes_from_any_stage(flags, command):
    done = command("opt", parse_model(DENSE), *flags, "--emit", "llvm", "--cpu", "cortex-a72")
    module = llvm.parse_assembly(done.out)
    module.verify()
    assert module.triple.startswith("aarch64")
    assert module.get_function("entry").linkage == llvm.Linkage.external


def test_check_numerics_finds_a_fault_on_buffers(command, monkeypatch):
    def write_loops(b, kernel):
        with b.loops(*kernel.loops):
            b.store(kernel.value + 1, kernel.target, kernel.indices)

    flags = PLAIN, BUFFERIZE, "--linalg-to-loops", "--check-strict"
    assert command("opt", parse_model(DENSE), *flags).status == 0
    monkeypatch.setattr(passes, "write_loops", write_loops)
    assert (
        "changed in value by pass 'linalg-to-loops'"
        in command("opt", parse_model(DENSE), *flags).err
    )
