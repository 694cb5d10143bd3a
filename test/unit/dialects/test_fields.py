"""The public dialects: named operands and results, assignable attributes, typed constructors."""

import numpy as np
import pytest

import xdsl_onnx
from support import assert_same, iota, parse_model
from xdsl_onnx import make, onnx, torch
from xdsl_onnx.dialects.onnx import microsoft
from xdsl_onnx.dialects.verification import verify
from xdsl_onnx.rewrite import apply_patterns, array_of, constant, producer, replace

CONV = """main (float[N, 1, 5, 5] x) => (y) <float[2, 1, 2, 2] w = {1, 2, 3, 4, 5, 6, 7, 8}> {
  [conv] y = Conv <strides = [2, 2]> (x, w)
}"""


def first(graph, kind, opset=21):
    module = xdsl_onnx.load(parse_model(graph, opset))
    return module, next(op for op in module.walk() if isinstance(op, kind))


def test_operands_and_results_have_names():
    _, conv = first(CONV, onnx.Conv)
    assert (conv.x, conv.w, conv.b, conv.y) == (*conv.args, None, conv.result)
    joined = make.Concat(conv.x, conv.x, axis=1)
    assert joined.inputs == (conv.x, conv.x)
    assert make.MaxPool(conv.x, kernel_shape=[2, 2]).indices is None
    assert "i64" in str(make.MaxPool(conv.x, kernel_shape=[2, 2], results=2).indices.type)
    with pytest.raises(AttributeError, match="replace the op"):
        conv.y = conv.x


@pytest.mark.parametrize("opset", [9, 10, 21])
def test_a_name_means_the_same_in_every_version(opset):
    axes = "(x, a)" if opset > 12 else "<axes = [0]> (x)"
    resize = {9: "Upsample(u, s)", 10: "Resize(u, s)", 21: "Resize(u, , s)"}[opset]
    graph = f"""main (float[2, 2] x, float[2] m) => (y, z)
    <int64[1] a = {{0}}, float[3] s = {{1, 1, 2}}> {{
      u = Unsqueeze {axes}  y = {resize}  z = BatchNormalization(x, m, m, m, m) }}"""
    module, unsqueeze = first(graph, onnx.Unsqueeze, opset)
    end = unsqueeze.parent.last_op
    assert array_of(unsqueeze.axes).tolist() == [0]
    assert array_of(end.operands[0].owner.scales).tolist() == [1, 1, 2]
    assert end.operands[1].owner.input_var is unsqueeze.parent.args[1]
    replace(unsqueeze, make.like(unsqueeze, axes=[1]))
    assert xdsl_onnx.to_text(module).count("onnx.opset") == 1
    apply_patterns(module, lambda op: None)
    assert "tensor<2x1x2xf32>" in xdsl_onnx.to_text(module)


def test_assignment_changes_the_ir():
    module, conv = first(CONV, onnx.Conv)
    conv.pads, conv.strides, conv.dilations = np.array([1, 1, 0, 0]), None, (2, 2)
    conv.b = make.Neg(constant([1, 2], np.float32))
    verify(module)
    text = xdsl_onnx.to_text(module, debuginfo=True)
    assert "{dilations = [2, 2], pads = [1, 1, 0, 0]}" in text and text.count('loc("conv")') == 3
    conv.b = None
    assert len(conv.args) == 2


@pytest.mark.parametrize(
    ("name", "value", "error", "message"),
    [
        ("group", 1.5, xdsl_onnx.Error, "node 'conv' .* needs int as attribute 'group'"),
        ("strides", "22", xdsl_onnx.Error, "needs ints"),
        ("auto_pad", 1, xdsl_onnx.Error, "needs string"),
        ("b", np.zeros(2), TypeError, r"constant\(...\) makes one"),
    ],
)
def test_a_bad_assignment_changes_nothing(name, value, error, message):
    module, conv = first(CONV, onnx.Conv)
    before = xdsl_onnx.to_text(module)
    with pytest.raises(error, match=message):
        setattr(conv, name, value)
    assert xdsl_onnx.to_text(module) == before


def test_constructors_infer_types():
    _, conv = first(CONV, onnx.Conv)
    x = conv.x
    for op, type_ in [
        (make.Conv(x, iota(3, 1, 3, 3), pads=[1, 1, 1, 1]), "?x3x5x5xf32"),
        (make.like(conv, strides=None, b=[1, 2]), "?x2x4x4xf32"),
        (make.Gemm(iota(2, 3), iota(4, 3), trans_b=1), "2x4xf32"),
        (make.Cast(x, to=np.float16), "?x1x5x5xf16"),
        (make.ReduceSum(x, [2, 3], keepdims=False), "?x1xf32"),
        (make.Resize(x, None, [1, 1, 2, 2]), "?x1x10x10xf32"),
        (make.ConstantOfShape([2], value=np.ones(1, np.int8)), "2xi8"),
        (make.op(microsoft.QLinearSigmoid, np.ones(3, np.int8), 0.5, None, 0.5), "3xi8"),
    ]:
        assert str(op.result.type) == f"tensor<{type_}>"


def test_an_operator_without_a_schema():
    module, conv = first(CONV, onnx.Conv)
    new = make.custom("com.x", "Y", conv.x, result_types=conv.result_types, a=[1, 2.5], to=1)
    replace(conv, new)
    new.set_attribute("mode", "fast")
    assert [new.attribute(name) for name in ("a", "to", "mode")] == [[1.0, 2.5], 1, "fast"]
    verify(module)


def test_a_pass_on_the_torch_dialect():
    source = xdsl_onnx.load(
        parse_model(CONV.replace("y = Conv", "c = Conv").replace("w)", "w) y = Relu(c)"))
    )
    module = xdsl_onnx.lower(source)

    def spell_out(relu: torch.AtenReluOp):
        aten = make.aten()
        conv = producer(relu.self, torch.AtenConvolutionOp)
        assert array_of(conv.stride).tolist() == [2, 2]
        again = aten.convolution(*aten.operands_of(conv))
        return (again + aten.abs(again)) * 0.5

    def shorten_padding(conv: torch.AtenConvolutionOp):
        if array_of(conv.padding).tolist() == [0]:
            return None
        conv.padding = [0]
        return conv

    assert apply_patterns(module, spell_out, shorten_padding)
    verify(module)
    text = xdsl_onnx.to_text(module, debuginfo=True)
    assert text.count("aten.convolution") == 1 and "aten.relu" not in text
    inputs = [iota(2, 1, 5, 5) - 20]
    assert_same(xdsl_onnx.run(module, inputs), xdsl_onnx.run(source, inputs))
