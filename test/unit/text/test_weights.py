"""Weights in a safetensors file beside the text."""

import json
import subprocess
import sys

import numpy as np
import pytest
from onnx import numpy_helper
from safetensors.numpy import load_file, save_file

import xdsl_onnx
from support import assert_same, iota, parse_model
from xdsl_onnx.dialects.diagnostics import Error
from xdsl_onnx.loading import read_module
from xdsl_onnx.text.weights import write_weights

WEIGHTS = {
    "main": iota(3, 7),
    'é "w"': iota(3, 7, dtype=np.float16),
    "__metadata__": iota(3, 7, dtype=np.uint8),
    "mask": iota(3, 7) > 9,
}
INPUTS = [np.array([2, 0])]


def model():
    made = parse_model("g (int64[2] i) => (y0, y1, y2, y3) { y0 = Gather(w, i) }")
    template = made.graph.node.pop()
    for index, (name, value) in enumerate(WEIGHTS.items()):
        template.input[0], template.output[0] = name, f"y{index}"
        made.graph.node.append(template)
        made.graph.initializer.append(numpy_helper.from_array(value, name))
    return made


def write_pair(folder, module):
    with open(weights := folder / "w.safetensors", "wb") as file:
        write_weights(module, file)
    (text := folder / "m.mlir").write_text(xdsl_onnx.to_text(module), encoding="utf-8")
    return text, weights


@pytest.fixture
def pair(tmp_path):
    return write_pair(tmp_path, xdsl_onnx.lower(xdsl_onnx.load(model())))


def assert_is_the_model(module):
    assert_same(xdsl_onnx.run(module, INPUTS), [x[INPUTS[0]] for x in WEIGHTS.values()])


def test_a_pair_reads_back(pair):
    text, weights = pair
    assert text.read_text(encoding="utf-8").count("util.global private") == len(WEIGHTS)
    assert_is_the_model(read_module(text, weights=weights))


def test_a_pair_in_the_onnx_dialect_lowers(tmp_path):
    text, weights = write_pair(tmp_path, xdsl_onnx.load(model()))
    assert "onnx.Constant" not in text.read_text(encoding="utf-8")
    assert_is_the_model(xdsl_onnx.lower(read_module(text, weights=weights)))


def test_the_safetensors_package_reads_and_writes_the_same(pair):
    text, weights = pair
    tensors = load_file(weights)
    assert_same(tensors["mask"], WEIGHTS["mask"])
    save_file(tensors, other := weights.with_name("other"), {"format": "np"})
    assert_is_the_model(read_module(text, weights=other))


def test_unsigned_globals_are_signless_and_older_text_still_opens(pair):
    text, weights = pair
    written = text.read_text(encoding="utf-8")
    assert "xui8>" not in written
    text.write_text(written.replace("xi8>", "xui8>"), encoding="utf-8")
    assert_is_the_model(read_module(text, weights=weights))
    weights.write_bytes(weights.read_bytes().replace(b'"U8"', b'"I8"'))
    text.write_text(written, encoding="utf-8")
    with pytest.raises(Error, match=r"needs uint8\[3,7\].*holds int8"):
        read_module(text, weights=weights)


@pytest.mark.parametrize(("result", "is_in_file"), [(1, False), (11, True)])
def test_float64_is_in_the_file_only_if_iree_must_keep_it(result, is_in_file, tmp_path):
    made = parse_model(f"g (int64[2] i) => (y) {{ d = Gather(w, i) y = Cast <to = {result}> (d) }}")
    made.graph.initializer.append(numpy_helper.from_array(iota(3, 7, dtype=np.float64), "w"))
    text, weights = write_pair(tmp_path, xdsl_onnx.lower(xdsl_onnx.load(made)))
    assert ("w" in load_file(weights)) == is_in_file
    assert xdsl_onnx.run(read_module(text, weights=weights), INPUTS)[0][0, 0] == 15


def test_stock_xdsl_opt_reads_the_text(pair):
    command = [sys.executable, "-m", "xdsl.tools.xdsl_opt", pair[0]]
    assert b'@mask = #stream.parameter.named<"model"::"mask">' in subprocess.check_output(command)


def with_entry(**changes):
    def damage(content):
        end = 8 + int.from_bytes(content[:8], "little")
        entries = json.loads(content[8:end])
        entries["mask"] |= changes
        header = json.dumps(entries).encode()
        return len(header).to_bytes(8, "little") + header + content[end:]

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: b"", "not a safetensors file"),
        (lambda content: b"some other kind of file", "not a safetensors file"),
        (lambda content: content[:-1], "cut short"),
        (lambda content: content.replace(b"mask", b"task"), "has no tensor 'mask'"),
        (with_entry(shape=[7, 3]), r"needs bool\[3,7\].*holds bool\[7,3\]"),
        (with_entry(dtype="I8"), "holds int8"),
        (with_entry(data_offsets=[-21, 0]), "damaged entry"),
        (with_entry(shape=[3, 8]), "damaged entry"),
    ],
)
def test_a_bad_file_is_refused(pair, damage, message):
    text, weights = pair
    weights.write_bytes(damage(weights.read_bytes()))
    with pytest.raises(Error, match=message):
        read_module(text, weights=weights)
