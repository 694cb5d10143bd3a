"""Nothing relies on an input's default value while it stays an input."""

import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from cleanup_support import cleaned

import xdsl_onnx
from support import iota, parse_model
from xdsl_onnx.dialects.onnx import ops
from xdsl_onnx.rewrite import apply_patterns, array_of
from xdsl_onnx.text.context import new_context
from xdsl_onnx.text.weights import write_weights
from xdsl_onnx.tools import run
from xdsl_onnx.transforms.canonicalize import Simplify

MODEL = parse_model(
    """g (float[6] x, int64[2] s = {2, 3}, float[3] w = {1, 2, 3})
    => (float[A,B] y, float[K] z) { y = Reshape(x, s)  z = Neg(w) }""",
    17,
)
MODEL.graph.input[2].type.tensor_type.shape.dim[0].dim_param = "K"
OTHER = {"x": iota(6), "s": np.int64([6, 1]), "w": iota(2)}


def shapes_on_onnxruntime(model, inputs):
    onnx.checker.check_model(model, full_check=True)
    outputs = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
    return [y.shape for y in outputs]


def test_a_written_model_holds_for_other_values():
    module = xdsl_onnx.load(MODEL)
    assert array_of(next(op for op in module.walk() if isinstance(op, ops.Neg)).x) is None
    written = xdsl_onnx.to_onnx(module)
    assert (written.graph.input, written.graph.output) == (MODEL.graph.input, MODEL.graph.output)
    assert shapes_on_onnxruntime(written, OTHER) == [(6, 1), (2,)]


def test_text_with_a_weights_file_keeps_them(tmp_path):
    model = parse_model(
        "g (float[2] v = {1, 2}, float[2] w = {3, 4}) => (float[2] y) { y = Mul(v, w) }"
    )
    model.graph.input[1].type.tensor_type.shape.dim[0].dim_param = "K"
    with (tmp_path / "w.safetensors").open("wb") as file:
        write_weights(module := xdsl_onnx.load(model), file)
    (tmp_path / "m.mlir").write_text(xdsl_onnx.to_text(module))
    module = xdsl_onnx.load(tmp_path / "m.mlir", weights=tmp_path / "w.safetensors")
    assert xdsl_onnx.to_onnx(module).graph.input == model.graph.input


def test_lowering_and_simplifying_bind_them():
    lowered = xdsl_onnx.lower(xdsl_onnx.load(MODEL))
    assert [y.shape for y in xdsl_onnx.run(lowered, [iota(6)])] == [(2, 3), (3,)]
    with pytest.warns(UserWarning, match="became constants: 's', 'w'"):
        result = cleaned(MODEL, Simplify())
    assert [port.name for port in result.graph.input] == ["x"]


@pytest.mark.filterwarnings("error")
def test_one_that_is_kept_outlasts_both():
    module = xdsl_onnx.load(MODEL, keep=["s", "w"])
    Simplify().apply(new_context(), module)
    written, lowered = xdsl_onnx.to_onnx(module), xdsl_onnx.lower(module)
    assert shapes_on_onnxruntime(written, {"x": iota(6)}) == [(2, 3), (3,)]
    assert shapes_on_onnxruntime(written, OTHER) == [(6, 1), (2,)]
    assert [y.shape for y in xdsl_onnx.run(lowered, OTHER)] == [(6, 1), (2,)]
    assert "default" not in xdsl_onnx.to_text(lowered)


def test_a_run_may_replace_them(tmp_path, monkeypatch):
    module = xdsl_onnx.load(MODEL)
    assert [y.shape for y in xdsl_onnx.run(module, OTHER)] == [(6, 1), (2,)]
    assert [y.shape for y in xdsl_onnx.run(module, {"x": iota(6)})] == [(2, 3), (3,)]
    onnx.save(MODEL, path := tmp_path / "m.onnx")
    flags = ["--input=iota", "--input=s=[6,1]", "--to=torch", "-o", str(tmp_path / "y.npz")]
    monkeypatch.setattr(sys, "argv", ["xdsl-onnx-run", str(path), *flags])
    assert run.main() == 0
    assert [y.shape for y in np.load(tmp_path / "y.npz").values()] == [(6, 1), (3,)]


def test_one_that_loses_its_last_use_stays_an_input():
    def drop(op: ops.Neg):
        return iota(3)

    apply_patterns(module := xdsl_onnx.load(MODEL), drop)
    assert xdsl_onnx.to_onnx(module).graph.input == MODEL.graph.input
    part = xdsl_onnx.to_onnx(xdsl_onnx.load(MODEL, outputs=["y"]))
    assert [port.name for port in part.graph.input] == ["x", "s"]
