"""xdsl-onnx-run's files and flags. test/lit/tools/run.mlir has its printed form."""

import io
import os

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from support import iota, parse_model
from xdsl_onnx.tools import run

SUBTRACT = 'g (float[N] "a=b", float[N] x) => (float[N] file) { file = Sub("a=b", x) }'


@pytest.fixture
def tool(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(graph, *arguments):
        onnx.save(parse_model(graph), "m.onnx")
        monkeypatch.setattr("sys.argv", ["xdsl-onnx-run", "m.onnx", *arguments])
        status = run.main()
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return call


def test_archives_hold_any_name_and_a_later_input_wins(tool):
    np.savez("all.npz", **{"a=b": iota(2), "x": iota(2)})
    np.save("x.npy", 10 * iota(2))
    assert tool(SUBTRACT, "--input", "all.npz", "--input", "x=x.npy", "-o", "y.npz") == (0, "")
    assert np.load("y.npz")["file"].tolist() == [-9, -18]


def test_unnamed_values_fill_the_inputs_that_are_left(tool):
    status = tool(SUBTRACT, "--input", "iota:2", "--input", "a=b=[5,-inf]", "-o", "y.npy")
    assert status == (0, "")
    assert np.load("y.npy").tolist() == [4, -np.inf]


def test_a_folder_of_onnx_test_data(tool, tmp_path):
    for index, value in enumerate([5 * iota(2), iota(2)]):
        onnx.save_tensor(numpy_helper.from_array(value), f"input_{index}.pb")
    assert tool(SUBTRACT, "--input", str(tmp_path)) == (0, "file: float32[2]\n  4 8\n")


def test_sequences_and_bfloat16_survive_a_file(tool):
    graph = "g (seq(bfloat16[?]) s) => (seq(bfloat16[?]) s) {}"
    assert tool(graph, "--input", "[[1.5], [2, 3]]", "-o", "s.npz") == (0, "")
    assert np.load("s.npz")["s[1]"].tolist() == [2, 3]
    printed = "s[0]: bfloat16[1]\n  1.5\ns[1]: bfloat16[2]\n  2 3\n"
    assert tool(graph, "--input", "s.npz") == (0, printed)


def test_bfloat16_as_numpy_saves_it(tool):
    np.save("x.npy", np.array([1.5], ml_dtypes.bfloat16))
    assert tool("g (bfloat16[1] x) => (bfloat16[1] x) {}", "--input", "x.npy")[1].endswith("1.5\n")


def test_a_large_output_is_abridged(tool):
    printed = tool("g (int32[2000] x) => (int32[2000] x) {}", "--input", "iota")[1]
    assert printed.split()[2:] == ["1", "2", "3", "...", "1998", "1999", "2000"]


def test_specializing_flags(tool):
    status = tool(SUBTRACT, "--dim", "N=2", "--bind", "x=[1,1]", "--input", "iota")
    assert status == (0, "file: float32[2]\n  0 1\n")


def test_the_torch_backend(tool):
    status = tool(SUBTRACT, "--input", "[5]", "--input", "[2]", "--backend", "torch")
    assert status == (0, "file: float32[1]\n  3\n")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--input", "[1]"], 1, "input 'x' is missing"),
        (["--input", "y=[1]"], 1, "there is no input 'y'"),
        (["--input", "x=iota"], 1, "iota needs a shape"),
        (["--input", "x=iota:99999999999"], 1, "iota ends at"),
        (["--input", "x=[1,"], 1, "needs a .npy, .npz or .pb file"),
        (["--input", "x=[null]"], 1, "input 'x' must be float32[?]"),
        (["--input", "x=gone.npy"], 1, "cannot read gone.npy: No such file"),
        (["--input", "x=junk.npy"], 1, "cannot read junk.npy"),
        (["--input", "x=junk.pb"], 1, "cannot read junk.pb"),
        (["--input", "junk.npz"], 1, "cannot read junk.npz"),
        (["--input", "[1]"] * 3, 1, "no input left"),
        (["--input", "[1,2]", "--input", "[1,2,3]"], 1, "(onnx.Sub)"),
        (["--input", "iota:999"] * 2 + ["--max-memory", "1K"], 1, "limit of 1,024"),
        (["--max-memory", "lots"], 2, "expected a size"),
        (["--device", "cpu"], 2, "--device needs --backend torch"),
    ],
)
def test_a_mistake_is_named_and_loses_nothing(tool, tmp_path, arguments, status, message):
    for name in ("junk.npy", "junk.pb", "junk.npz", "y.npz"):
        (tmp_path / name).write_text("junk")
    got, printed = tool(SUBTRACT, *arguments, "-o", "y.npz")
    assert got == status
    assert message in printed
    assert (tmp_path / "y.npz").read_text() == "junk"


def test_a_suffix_names_the_format_in_either_case(tool):
    with open("X.NPY", "wb") as array, open("ALL.NPZ", "wb") as archive:
        np.save(array, iota(2))
        np.savez(archive, **{"a=b": 3 * iota(2)})
    for name in ("Y.NPY", "y.pb", "Z.PB"):
        assert tool(SUBTRACT, "--input", "ALL.NPZ", "--input", "X.NPY", "-o", name) == (0, "")
    assert np.load("Y.NPY").tolist() == [2, 4]
    assert numpy_helper.to_array(onnx.load_tensor("y.pb")).tolist() == [2, 4]
    assert tool(SUBTRACT, "--input", "Z.PB", "--input", "X.NPY")[1].endswith("1 2\n")


def test_a_bound_name_and_its_path_may_both_hold_an_equals_sign(tool, tmp_path):
    (tmp_path / "lr=1").mkdir()
    np.save("lr=1/n=2.npy", iota(2))
    flags = ["--bind", "x=lr=1/n=2.npy", "--bind", "a=b=lr=1/n=2.npy"]
    assert tool(SUBTRACT, *flags) == (0, "file: float32[2]\n  0 0\n")


@pytest.mark.parametrize("flag", ["--input", "--bind"])
@pytest.mark.parametrize("save", [np.save, lambda file, x: np.savez(file, x=x)])
def test_an_array_from_a_pipe(tool, flag, save):
    reading, writing = os.pipe()
    save(content := io.BytesIO(), iota(2))
    os.write(writing, content.getvalue())
    os.close(writing)
    status = tool(SUBTRACT, flag, f"x=/dev/fd/{reading}", "--input", "[5,5]")
    os.close(reading)
    assert status == (0, "file: float32[2]\n  4 3\n")


def test_a_damaged_archive_is_named(tool):
    np.savez_compressed(content := io.BytesIO(), x=iota(300))
    whole = content.getvalue()
    for place in (8, 60, 70, 200, len(whole) - 63, len(whole) - 8):
        with open("x.npz", "wb") as file:
            file.write(whole[:place] + b"\xff" * 4 + whole[place + 4 :])
        status, printed = tool(SUBTRACT, "--input", "x.npz")
        assert status == 1 and "internal error" not in printed
