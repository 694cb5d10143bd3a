"""xdsl-onnx-compile, as far as it needs no C compiler. test/toolchain has the rest."""

import os
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import xdsl_onnx
from support import iota, parse_model
from xdsl_onnx.targets.description import Description
from xdsl_onnx.targets.native import llvm, shipment, symbols
from xdsl_onnx.targets.native.interface import exported_names
from xdsl_onnx.targets.native.runtime.elf import Elf
from xdsl_onnx.targets.native.runtime.library import SECTION
from xdsl_onnx.targets.native.runtime.session import Code, Session
from xdsl_onnx.tools import check, opt, run
from xdsl_onnx.tools import compile as compile_tool

SHIFT = iota(40) / 4


@pytest.fixture
def tool(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = parse_model("g (float[n,40] x, float k) => (y) { s = Add (x, shift)  y = Mul (s, k) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(SHIFT, "shift"))
    onnx.save(model, "m.onnx")

    def call(line, command=compile_tool):
        monkeypatch.setattr(sys, "argv", ["tool", *line.split()])
        return command.main(), "".join(capsys.readouterr())

    return call


def session_of(path, weights=None):
    """The JIT stands in for a linker."""
    elf = Elf(image := Path(path).read_bytes())
    description = Description.from_json(elf.contents(SECTION).rstrip(b"\0"))
    names = set(elf.undefined_symbols()) - {"_GLOBAL_OFFSET_TABLE_"}
    imports = {name: symbols.address_of(name) for name in names}
    code = Code(description, llvm.load(image, imports, exported_names(description.name)))
    return Session(code, weights=weights)


def test_an_object_file_needs_no_toolchain_and_takes_the_flags(tool, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert tool("m.onnx -o 1-net.o --dim n=2 --bind k=3") == (0, "")
    assert sorted(os.listdir()) == ["1-net.h", "1-net.o", "m.onnx"]
    header = Path("1-net.h").read_text()
    assert '0  "x": float32[2, 40]\n * Outputs' in header and "model_1_net_run(" in header
    assert np.array_equal(session_of("1-net.o")([iota(2, 40)])[0], (iota(2, 40) + SHIFT) * 3)


def test_weights_are_read_for_text_that_names_them_and_written_otherwise(tool):
    assert tool("m.onnx --onnx-to-torch --weights w.safetensors -o m.mlir", opt) == (0, "")
    assert tool("m.mlir --weights w.safetensors --weights w.bin -o m.o") == (0, "")
    assert np.array_equal(session_of("m.o", "w.bin")([iota(1, 40), 1])[0], iota(1, 40) + SHIFT)
    with pytest.raises(xdsl_onnx.Error, match="needs the path of its weights file"):
        session_of("m.o")
    status, said = tool("m.mlir --weights w.safetensors --weights w.safetensors -o m.o")
    assert status == 1 and "will not replace w.safetensors" in said


def test_an_object_file_is_for_the_machine_that_is_named(tool):
    assert tool("m.onnx -o m.o --target aarch64-linux-gnu --cpu cortex-a72") == (0, "")
    assert Elf(Path("m.o").read_bytes()).architecture == "aarch64"


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("-o m.dll", 2, "must be named *.so, *.o or *.vmfb"),
        ("-o m.so", 1, "linking needs a C compiler: install cc, or set CC"),
        ("-o no/m.o", 1, "there is no folder no"),
        ("-o m.o --weights no/w.bin", 1, "cannot write no/w.bin"),
        ("-o m.o --weights m.onnx", 1, "will not replace m.onnx"),
        ("-o m.o --weights m.h", 1, "cannot write two outputs to m.h"),
        ("-o m.o --cpu z80", 1, "there is no CPU 'z80'"),
        ("-o m.o --target wasm32", 1, "the target must be"),
        ("-o m.o --link -lm", 1, "an object file is not linked"),
        ("-o m.o --iree-flag --iree-opt-level=O3", 2, "--iree-flag needs -o NAME.vmfb"),
        ("-o m.o --bind z=1", 1, "'z'"),
        ("-o m.vmfb --weights w.bin", 1, "holds its own weights"),
        ("-o m.vmfb --iree-flag=--no-such", 1, "IREE's compiler refuses a flag: Unknown command"),
    ],
)
def test_a_mistake_is_a_message_and_changes_no_file(tool, monkeypatch, line, status, message):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    Path("m.o").write_text("old")
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    got, said = tool(f"m.onnx {line}")
    assert got == status and message in said
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


def test_a_failed_link_and_too_many_weights_leave_nothing(tool, monkeypatch):
    monkeypatch.setenv("CC", f"{sys.executable} -c 'exit(\"out of space\")'")
    status, said = tool("m.onnx -o m.so --weights w.bin")
    assert status == 1 and "could not link the library: out of space" in said
    monkeypatch.setattr(shipment, "_MOST_INSIDE", 100)
    status, said = tool("m.onnx -o m.o")
    assert status == 1 and "give them a file with --weights" in said
    assert os.listdir() == ["m.onnx"]


def test_a_vmfb_file_is_run_checked_and_loaded(tool):
    assert tool("m.onnx -o m.vmfb --iree-flag --iree-opt-level=O1 --dim n=1") == (0, "")
    status, said = tool("m.vmfb --input x=iota --input k=4", run)
    assert status == 0 and said.startswith("y: float32[1,40]\n") and " 195 200" in said
    status, said = tool("m.onnx --lowered m.vmfb", check)
    assert status == 0, said
    model = xdsl_onnx.load_compiled("m.vmfb")
    assert [(port.name, port.shape) for port in model.inputs] == [("x", (1, 40)), ("k", ())]
    Path("cut.vmfb").write_bytes(Path("m.vmfb").read_bytes()[:-100])
    with pytest.raises(xdsl_onnx.Error, match="cannot load cut.vmfb: it is cut short"):
        xdsl_onnx.load_compiled("cut.vmfb")


def test_a_flag_may_choose_another_device(tool):
    flag = "--iree-flag=--iree-hal-target-device=vulkan"
    assert tool(f"m.onnx -o m.vmfb --dim n=1 {flag}") == (0, "")
    binary = Path("m.vmfb").read_bytes()
    assert b"vulkan-spirv" in binary and b"embedded-elf" not in binary
