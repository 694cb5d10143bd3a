"""Libraries that are linked here, and then loaded by Python and by the commands."""

import ctypes
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import numpy as np
import onnx
import pytest
from native_support import classifier, of_integer, scaled_root

import xdsl_onnx
from support import assert_same, parse_model
from xdsl_onnx import Error, load_compiled
from xdsl_onnx.targets.native import codegen
from xdsl_onnx.targets.native.machine import Machine
from xdsl_onnx.targets.native.shipment import Shipment
from xdsl_onnx.tools import check

MODEL, X = classifier()
EXPECTED = xdsl_onnx.run(xdsl_onnx.load(MODEL), [X])


def test_a_saved_model_gives_the_bits_of_the_jit_under_any_name(tmp_path):
    model = xdsl_onnx.compile(xdsl_onnx.load(MODEL))
    model.save(tmp_path / "model.so")
    subprocess.run(["strip", tmp_path / "model.so", "-o", tmp_path / "other.so"], check=True)
    loaded = load_compiled(tmp_path / "other.so", threads=2)
    assert_same(loaded({"x": X}), model([X]), rtol=0, atol=0)
    for side in (model, loaded):
        ports = [(port.name, port.dtype, port.shape) for port in (*side.inputs, *side.outputs)]
        assert ports == [("x", "f", (None, 3, 19, 21)), ("y", "f", (None, 37))]


def test_a_replaced_library_is_loaded_anew_and_an_old_one_unloaded(tmp_path):
    path, models = tmp_path / "model.so", []
    for factor in (3, 5):
        Shipment(path, Machine.host()).write(scaled_root(factor))
        models.append(load_compiled(path))
    outputs = [model([[4]])[0] for model in models]
    models.clear()
    assert outputs == [6, 10]
    outputs.clear()
    assert str(path) not in Path("/proc/self/maps").read_text()


def test_weights_in_a_file_are_found_shared_and_checked(ship):
    from safetensors.numpy import load_file

    ship(classifier(seed=1)[0], "--weights", "other.bin")
    library = ship(MODEL, "--weights", "w.bin")
    (weights,) = load_file("w.bin").values()
    assert weights.size >= 4 * 20 * 37 and weights.tobytes()[-500:] not in library.read_bytes()
    model = load_compiled(library)
    assert_same(model([X]), EXPECTED, rtol=1e-3)
    rows = Path("/proc/self/maps").read_text().splitlines()
    assert [row.split()[1] for row in rows if row.endswith("/w.bin")] == ["r--s"]
    Path("cut.bin").write_bytes(Path("w.bin").read_bytes()[:-1])
    for name, message in {"other": "another model's", "cut": "cut short", "no": "be read"}.items():
        with pytest.raises(Error, match=f"{message}.*{name}.bin"):
            load_compiled(library, weights=f"{name}.bin")


def test_strings_and_narrow_types_are_converted(ship):
    model = parse_model("""g (string[n] s, int4[n] q) => (t, r) <string[1] more = {"z"}> {
      t = Concat <axis = 0> (s, more)  r = Identity (q)
    }""")
    inputs = [np.array(["a", "z"], object), [-8, 7]]
    assert_same(load_compiled(ship(model))(inputs), xdsl_onnx.run(xdsl_onnx.load(model), inputs))


def test_c_functions_are_linked_in_or_found_in_a_loaded_library(tmp_path):
    model = of_integer("%y = call i64 @acme_half(i64 %x)", "declare i64 @acme_half(i64)")
    source, library = tmp_path / "acme.c", tmp_path / "model.so"
    source.write_text("long acme_half(long x) { return x / 2; }")
    with pytest.raises(Error, match="nothing defines the C function 'acme_half'"):
        Shipment(library, Machine.host()).write(model)
    assert list(tmp_path.iterdir()) == [source]
    Shipment(library, Machine.host(), link=[source]).write(model)
    assert load_compiled(library)([9])[0] == 4
    assert not hasattr(ctypes.CDLL(library), "acme_half")

    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", tmp_path / "acme.so"], check=True)
    ctypes.CDLL(tmp_path / "acme.so")
    assert codegen.jit(model, Machine.host())([9])[0] == 4
    ctypes.CDLL(shutil.copy(tmp_path / "acme.so", tmp_path / "twin.so"))
    with pytest.raises(Error, match="'acme_half' is in several libraries"):
        codegen.jit(model, Machine.host())


def test_the_checker_runs_the_library_itself(ship, monkeypatch, capsys):
    def checked(model):
        onnx.save(model, "source.onnx")
        monkeypatch.setattr("sys.argv", ["check", "source.onnx", "--lowered", "model.so"])
        return check.main(), "".join(capsys.readouterr())

    ship(MODEL, "--dim", "n=3")
    status, said = checked(MODEL)
    assert status == 0, said
    status, said = checked(classifier(seed=1)[0])
    assert status == 1 and "FAULT: output 'y'" in said and "not compiled from this model" in said
    status, said = checked(parse_model("g (float[2] a) => (y) { y = Neg (a) }"))
    assert status == 1 and "the compiled model's inputs are 'x', not 'a'" in said


def test_a_library_with_a_kept_input_is_checked_and_measured(tmp_path, monkeypatch, capsys):
    def status(tool, line):
        monkeypatch.setattr("sys.argv", ["tool", *line.split()])
        return import_module(f"xdsl_onnx.tools.{tool}").main()

    monkeypatch.chdir(tmp_path)
    onnx.save(
        parse_model("g (float[n] x, float k) => (y) <float k = {2}> { y = Mul(x, k) }"), "m.pb"
    )
    assert status("compile", "m.pb --keep-input k -o m.so") == 0
    assert status("check", "m.pb --lowered m.so") == 0
    assert status("check", "m.pb --lowered m.so --accuracy --min-snr 100") == 0
    assert status("run", "m.so --time") == 0
    assert "exact" in capsys.readouterr().out
