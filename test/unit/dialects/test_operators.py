"""One model of an operator, whatever its domain."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import xdsl_onnx
from support import node_model, run_both
from xdsl_onnx.dialects.dtypes import I64
from xdsl_onnx.dialects.onnx.microsoft import ops as microsoft
from xdsl_onnx.dialects.onnx.result_types import tensor_of
from xdsl_onnx.extension import (
    Accessor,
    Custom,
    define_schema,
    kernel,
    lowers,
    type_rule,
)
from xdsl_onnx.text import parse_module

X = np.float32([[1, -2, 3]])
SCHEMA = define_schema(
    inputs={"X": "T", "bias?": "T"},
    outputs={"Y": "T", "signs?": "S"},
    types={"T": ["float", "double"], "S": ["int32", "int64"]},
    attributes={"by": 2.0, "times": int, "axes": list[int] | None},
)


class Scale(Custom, domain="test.operators", schemas=[SCHEMA]):
    by: Accessor[float] = Accessor("by")
    times: Accessor[int] = Accessor("times")


@type_rule(Scale)
def _signs(op, operands):
    return [None, tensor_of("int64")]


@kernel(Scale)
def _evaluate(op, x, bias=None):
    return x * op.by**op.times, np.sign(x).astype(np.int64)


@lowers(Scale)
def _lower(aten, op, x, bias):
    return x * op.by**op.times, aten.sign(x).to(I64)


def load(graph):
    header = '<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1, "org.x" : 1]>'
    return xdsl_onnx.load(onnx.parser.parse_model(header + graph))


def test_an_extensions_operator_has_accessors_types_a_kernel_and_a_rule():
    y, signs = run_both(*node_model("Scale", [X], domain="test.operators", results=2, times=3))
    assert (y.tolist(), signs.tolist()) == ([[8, -16, 24]], [[1, -1, 1]])


@pytest.mark.parametrize(
    ("operands", "attributes", "message"),
    [
        ([X], {}, "needs attribute 'times'"),
        ([X], {"times": 1, "bye": 1.0}, "has no attribute 'bye'"),
        ([X], {"times": 1, "axes": 1}, "needs ints as attribute 'axes'"),
        ([X.astype(np.int32)], {"times": 1}, r"cannot have tensor\(int32\)"),
        ([X, X, X], {"times": 1}, "takes at most 2"),
    ],
)
def test_it_is_verified(operands, attributes, message):
    model, _ = node_model("Scale", operands, domain="test.operators", **attributes)
    with pytest.raises(xdsl_onnx.Error, match=rf"\(test.operators.Scale\): .*{message}"):
        xdsl_onnx.load(model)


def test_text_gives_an_operator_its_class():
    module = load("g (float[2] x) => (y) { y = com.microsoft.QuickGelu(x) }")
    text = xdsl_onnx.to_text(module)
    (op,) = (op for op in parse_module(text).walk() if op.name == "onnx.Custom")
    assert type(op) is type(op.clone()) is microsoft.QuickGelu
    assert op.alpha == pytest.approx(1.702)
    assert op.attribute("alpha", 5.0) == 5.0


def test_what_follows_an_op_with_no_rule_is_typed():
    module = load("""g (float[2,3] x) => (y, z) <int32[2,5] a> {
        a = org.x.Unknown(x)
        y = Transpose(a)
        b = com.microsoft.Rfft(x)
        z = IsNaN(b)
    }""")
    assert "-> (tensor<5x2xi32>" in (text := xdsl_onnx.to_text(module))
    assert "(tensor<*xf32>) -> tensor<*xi1>" in text


def test_a_standard_name_in_a_custom_op_is_not_the_standard_operator():
    module = parse_module("""func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
      %y = "onnx.Custom"(%x) {function_name = "Relu"} : (tensor<2xf32>) -> tensor<2xf32>
      return %y : tensor<2xf32>
    }""")
    with pytest.raises(xdsl_onnx.Error, match="is no operator of ONNX"):
        xdsl_onnx.lower(module)


def test_other_domains_are_imported_only_when_used(tmp_path):
    onnx.save(node_model("Relu", [X])[0], tmp_path / "m.onnx")
    script = (
        "import sys, xdsl_onnx as x; x.lower(x.load(sys.argv[1])); "
        "sys.exit(any('.microsoft' in m or '.onnx.ml' in m for m in sys.modules))"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "m.onnx"], check=True)


def test_the_manuals_operator():
    page = (Path(__file__).parents[3] / "docs/guides/adding-an-operator.md").read_text("utf-8")
    blocks = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    exec("\n".join(blocks[:3]), {"__name__": "manual"})
    module = parse_module(blocks[3])
    for stage in module, xdsl_onnx.lower(module):
        assert xdsl_onnx.run(stage, [np.float32([[1.5], [-0.5]])])[0].tolist() == [[0.75], [-0.5]]
