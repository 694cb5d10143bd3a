"""What a partial conversion leaves still runs, and can be lowered later, also by torch-mlir."""

import ml_dtypes
import numpy as np
import onnx
import pytest

import xdsl_onnx
from support import assert_same, iota
from xdsl_onnx import make
from xdsl_onnx.checking.passes import PassCheck, apply_checked
from xdsl_onnx.rewrite import apply_patterns
from xdsl_onnx.text import parse_module
from xdsl_onnx.text.context import new_context
from xdsl_onnx.tools.opt_passes import parse_pipeline

NETWORK = """main (float[N, 1, 4, 4] x) => (y) <float[2, 1, 2, 2] w = {1, -2, 3, -4, 5, 6, -7, 8}> {
  c = Conv <strides = [2, 2]> (x, w)
  r = Relu(c)
  s = Add(r, c)
  m = Clip(s, , high)
  high = Constant <value = float {50}> ()
  i = Cast <to = 6> (m)
  y = Softmax(m)
}"""
LOOP = """main (float[2] x, bool c) => (y) <int64 n = {3}> {
  y = Loop(n, , x) <body = body (int64 i, bool go, float[2] a) => (bool on, float[2] b) {
    on = Identity(go)
    b = If(c) <then_branch = t () => (u) { u = Add(a, x) },
               else_branch = e () => (v) { v = Neg(a) }>
  }>
}"""
PACKED = """main (float[4] x, int4[4] given) => (y, z, q)
<int4[4] w = {225, 135}, float s = {0.5}> {
  q = QuantizeLinear <output_dtype = 22> (x, s)
  a = DequantizeLinear(q, s)
  b = DequantizeLinear(w, s)
  y = Add(a, b)
  z = DequantizeLinear(given, s)
}"""
TEXT = """main (string[2] x, float[2] f) => (y, z) <string[2] ends = {"a", "b"}> {
  y = StringConcat(x, ends)
  same = Equal(y, ends)
  z = Where(same, f, n)
  n = Neg(f)
}"""
pytestmark = pytest.mark.filterwarnings("ignore:.*which IREE cannot compile")
X = [iota(2, 1, 4, 4) - 9]
PACKED_INPUTS = [iota(4), np.array([1, -1, 3, 2], ml_dtypes.int4)]


def load(graph, opset=21):
    imports = f'"" : {opset}, "com.acme" : 2, "com.microsoft" : 1'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]>\n{graph}")
    return xdsl_onnx.load(model)


def kept(text):
    return [line.split('"')[1][5:] for line in text.splitlines() if "torch.operator " in line]


def torch_mlir(text, pipeline=""):
    from torch_mlir import ir, passmanager
    from torch_mlir.dialects import torch

    with ir.Context() as context:
        torch.register_dialect(context)
        module = ir.Module.parse(text)
        passmanager.PassManager.parse(f"builtin.module({pipeline})").run(module.operation)
        return str(module)


@pytest.mark.parametrize(
    ("graph", "options", "inputs", "stays"),
    [
        (NETWORK, "legal-ops=Conv,onnx.Clip", X, ["Conv", "Clip"]),
        (NETWORK, "legal-ops=ai.onnx", X, ["Conv", "Relu", "Add", "Clip", "Softmax"]),
        (NETWORK, "partial=true", X, []),
        (LOOP, "legal-ops=Add", [iota(2), True], ["Add"]),
        (LOOP, "legal-ops=If", [iota(2), False], ["If"]),
        (LOOP, "legal-ops=Loop,If,Neg", [iota(2), True], ["Loop", "If", "Neg"]),
        (PACKED, "legal-ops=QuantizeLinear", PACKED_INPUTS, ["QuantizeLinear", "Cast"]),
        (
            PACKED,
            "legal-ops=DequantizeLinear",
            PACKED_INPUTS,
            [
                "Cast",
                "DequantizeLinear",
                "Constant",
                "DequantizeLinear",
                "Cast",
                "DequantizeLinear",
            ],
        ),
        (
            TEXT,
            "partial=true",
            [np.array(["", "x"], object), iota(2)],
            ["Constant", "StringConcat", "Equal"],
        ),
    ],
    ids=lambda x: x if isinstance(x, str) and "\n" not in x else "",
)
def test_mixed_ir_runs_and_is_checked(graph, options, inputs, stays):
    source, module = load(graph), load(graph)
    (conversion,) = parse_pipeline(f"convert-onnx-to-torch{{{options}}}")
    how = PassCheck(is_strict=True, is_hard=False)
    apply_checked(conversion, new_context(), module, how)
    text = xdsl_onnx.to_text(module)
    assert kept(text) == stays
    torch_mlir(text)
    wanted = xdsl_onnx.run(source, inputs)
    assert_same(xdsl_onnx.run(parse_module(text), inputs), wanted)
    if graph is not TEXT:
        assert_same(xdsl_onnx.run(xdsl_onnx.lower(parse_module(text)), inputs), wanted)


def test_torch_mlir_lowers_what_stays():
    text = xdsl_onnx.to_text(xdsl_onnx.lower(load(NETWORK), legal_ops=["Conv", "Clip", "Softmax"]))
    assert "{torch.onnx.strides = [2 : si64, 2 : si64]}" in text
    assert "-> !torch.vtensor<[?,2,2,2],f32>" in text and "that broadcast must" not in text
    lowered = torch_mlir(text, "func.func(convert-torch-onnx-to-torch)")
    assert "torch.operator" not in lowered and "torch.aten.convolution" in lowered


@pytest.mark.parametrize(("graph", "inputs"), [(NETWORK, X), (LOOP, [iota(2), True])])
def test_a_pass_sees_what_stays_as_onnx_ops_and_leaves_it_in_torch_form(graph, inputs):
    def spell_out(op: xdsl_onnx.onnx.Add):
        return make.Sub(op.a, make.Mul(make.Clip(op.b, None, 1e9), -1))

    mixed = xdsl_onnx.lower(load(graph), legal_ops=["Add", "Loop", "If"])
    assert apply_patterns(mixed, spell_out)
    text = xdsl_onnx.to_text(mixed)
    assert "Sub" in kept(torch_mlir(text)) and "Add" not in kept(text)
    assert_same(xdsl_onnx.run(parse_module(text), inputs), xdsl_onnx.run(load(graph), inputs))


def test_an_op_keeps_its_version():
    module = load(NETWORK.replace("Clip(s, , high)", "Abs(s)"), opset=11)
    mixed = parse_module(xdsl_onnx.to_text(xdsl_onnx.lower(module, legal_ops=["Softmax"])))
    assert_same(xdsl_onnx.run(mixed, X), xdsl_onnx.run(module, X))


def test_what_has_no_rule_stays_with_what_follows_from_an_unknown_type():
    module = load("""main (float[2] x) => (y, z) <float[2] typed> {
      typed = com.acme.Relu <mode = "a"> (x)
      y = Neg(typed)
      untyped = com.acme.Other(x)
      z = Abs(untyped)
    }""")
    with pytest.raises(xdsl_onnx.Error, match="no rule lowers 'Relu'"):
        xdsl_onnx.lower(module, legal_ops=["Relu"])
    text = xdsl_onnx.to_text(xdsl_onnx.lower(module, partial=True))
    assert kept(text) == ["com.acme.Relu", "Other", "Abs"] and "torch.aten.neg" in text
    torch_mlir(text)
    with pytest.raises(xdsl_onnx.Error, match="no rule lowers 'Relu' of domain 'com.acme'"):
        xdsl_onnx.lower(parse_module(text))
    assert xdsl_onnx.to_text(xdsl_onnx.lower(parse_module(text), partial=True)) == text


def test_an_invalid_op_does_not_stay():
    module = parse_module("""func.func @f(%x: tensor<2xf32>, %y: tensor<3xf32>) -> tensor<*xf32> {
      %n = "onnx.Neg"(%x) : (tensor<2xf32>) -> tensor<*xf32>
      %0 = "onnx.Add"(%n, %y) : (tensor<*xf32>, tensor<3xf32>) -> tensor<*xf32>
      return %0 : tensor<*xf32>
    }""")
    for options in ({"partial": True}, {"legal_ops": ["Add"]}):
        with pytest.raises(xdsl_onnx.Error, match="cannot broadcast"):
            xdsl_onnx.lower(module, **options)


def test_a_misspelled_name_gets_a_warning():
    with pytest.warns(UserWarning, match="legal op 'Cnov'"):
        xdsl_onnx.lower(load(NETWORK), legal_ops=["Cnov", "Gemm"])


def test_lowered_values_keep_their_names():
    text = xdsl_onnx.to_text(xdsl_onnx.lower(load(NETWORK), legal_ops=["Conv"]), onnx_names=True)
    assert '%c = torch.operator "onnx.Conv"(%x, %w)' in text and "%r = torch.aten.relu %c" in text
