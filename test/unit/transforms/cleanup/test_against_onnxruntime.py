"""A model that we write gives on onnxruntime what its source gave there."""

import onnx
import pytest
from drawn_programs import drawn_inputs, drawn_model
from onnxruntime_support import on_onnxruntime
from xdsl.transforms.canonicalize import CanonicalizePass

import xdsl_onnx
from support import assert_same
from xdsl_onnx.text import parse_module
from xdsl_onnx.text.context import new_context
from xdsl_onnx.transforms.canonicalize import Simplify


@pytest.mark.filterwarnings("ignore:.*became constants")
@pytest.mark.parametrize(
    "way", ["written", "simplified", "simplified, with defaults kept", "xDSL's"]
)
def test_random_programs(way):
    for seed in range(30):
        model, (inputs, overrides) = drawn_model(seed), drawn_inputs(seed)
        module = xdsl_onnx.load(model, keep=list(overrides) if "kept" in way else ())
        if way != "written":
            (CanonicalizePass if way == "xDSL's" else Simplify)().apply(new_context(), module)
        result = xdsl_onnx.to_onnx(parse_module(xdsl_onnx.to_text(module)))
        onnx.checker.check_model(result, full_check=True)
        for feeds in [inputs] if way == "simplified" else [inputs, inputs | overrides]:
            assert_same(on_onnxruntime(result, feeds), on_onnxruntime(model, feeds), 1e-3, 1e-3)
