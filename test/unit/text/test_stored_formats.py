"""Files that a release wrote still open. Those in `format_1/` are from commit d3735b6."""

from pathlib import Path

import pytest

import xdsl_onnx
from support import assert_same, iota

FOLDER = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("name", ["onnx", "torch", "generic"])
@pytest.mark.parametrize("to", [None, "torch", "linalg"])
def test_stored_text_means_what_its_model_does(name, to):
    weights = FOLDER / f"{name}.safetensors"
    stored = xdsl_onnx.load(FOLDER / f"{name}.mlir", weights=weights if weights.exists() else None)
    module = xdsl_onnx.lower(stored, to=to) if to else stored
    model = xdsl_onnx.load(FOLDER / "model.onnxtxt")
    for inputs in [iota(3, 1, 4), True], [iota(1, 1, 4), False]:
        assert_same(xdsl_onnx.run(module, inputs), xdsl_onnx.run(model, inputs))
