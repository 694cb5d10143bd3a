"""--check-numerics on passes that users might write."""

import pytest
from checking_support import plant
from xdsl.dialects.builtin import ArrayAttr
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

import xdsl_onnx
from support import parse_model
from xdsl_onnx.checking.passes import apply_checked
from xdsl_onnx.dialects.attributes import float32
from xdsl_onnx.dialects.onnx import ops
from xdsl_onnx.dialects.specs import TensorSpec, onnx_type, spec_of
from xdsl_onnx.dialects.torch import ATEN_OPS
from xdsl_onnx.dialects.xdsl_internals import set_type
from xdsl_onnx.targets.pipelines import OnnxToTorch
from xdsl_onnx.text import parse_module
from xdsl_onnx.text.context import new_context

TEXT = """\
func.func @other(%x: tensor<*xf32>) -> tensor<*xf32> {
  %0 = "onnx.Exp"(%x) : (tensor<*xf32>) -> tensor<*xf32>
  return %0 : tensor<*xf32>
}
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = "onnx.Tanh"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %1 = "onnx.LeakyRelu"(%0) {alpha = 0.5 : f32} : (tensor<?xf32>) -> tensor<?xf32>
  %2 = "onnx.Neg"(%1) : (tensor<?xf32>) -> tensor<?xf32>
  %3 = "onnx.Neg"(%2) : (tensor<?xf32>) -> tensor<?xf32>
  %4 = "onnx.Sin"(%3) : (tensor<?xf32>) -> tensor<?xf32>
  return %4 : tensor<?xf32>
}
"""


def apply(change, name, module=None):
    """A pass that calls `change` on the last op called `name`."""

    class Mine(ModulePass):
        def apply(self, ctx, op):
            change([each for each in op.walk() if each.name == name][-1])

    Mine.name = "mine"
    apply_checked(Mine(), new_context(), module or parse_module(TEXT, "t.mlir"))


def replaced_by(kind):
    return lambda op: Rewriter.replace_op(op, kind(op.operands[:1], op.result_types))


def removed(op):
    Rewriter.replace_op(op, [], [op.operands[0]])


def made_static(op):
    set_type(op.result, onnx_type(TensorSpec(spec_of(op.result.type).dtype, (7,))))


@pytest.mark.parametrize(
    ("line", "name", "change"),
    [
        (7, "onnx.LeakyRelu", lambda op: op.attributes.update(alpha=float32(0.25))),
        (7, "onnx.LeakyRelu", replaced_by(ops.Relu)),
        (6, "onnx.Tanh", removed),
        (2, "onnx.Exp", replaced_by(ops.Abs)),
        (10, "onnx.Sin", replaced_by(ops.Cos)),
        (6, "onnx.Tanh", made_static),
    ],
    ids=["in place", "replaced", "removed", "unranked", "last", "false type"],
)
def test_the_pass_and_the_op_are_named(line, name, change):
    with pytest.raises(xdsl_onnx.Error, match=f"t.mlir:{line}:.*'{name}' op .* by pass 'mine'"):
        apply(change, name)


def test_a_pass_on_the_torch_dialect():
    lowered = xdsl_onnx.lower(parse_module(TEXT, "t.mlir"))
    with pytest.raises(xdsl_onnx.Error, match="t.mlir:6:.*'torch.aten.tanh' op .* by pass 'mine'"):
        apply(replaced_by(ATEN_OPS["sigmoid"]), "torch.aten.tanh", lowered)


def test_a_right_pass_may_change_values_inside(capsys):
    def cancel(outer):
        inner = outer.operands[0].owner
        removed(inner)
        removed(outer)

    apply(cancel, "onnx.Neg")
    assert capsys.readouterr().err == ""


def test_a_fault_in_a_rule(monkeypatch):
    plant(monkeypatch, "Tanh", lambda rule, aten, op, x: x)
    with pytest.raises(xdsl_onnx.Error, match="t.mlir:6:.*'onnx.Tanh' op .* pass 'onnx-to-torch'"):
        apply_checked(OnnxToTorch(), new_context(), parse_module(TEXT, "t.mlir"))


def test_what_cannot_be_run_warns(capsys):
    custom = '"onnx.Custom"(%3) {domain_name = "org.example", function_name = "Unknown"}'
    apply(removed, "onnx.Tanh", parse_module(TEXT.replace('"onnx.Sin"(%3)', custom)))
    assert "proved nothing about pass 'mine' on @main" in capsys.readouterr().err


def test_a_pass_that_swaps_the_names_of_inputs_is_at_fault():
    def swap(function):
        function.arg_attrs = ArrayAttr(reversed(function.arg_attrs.data))

    model = parse_model("g (float[2] a, float[2] b) => (float[2] y) { y = Sub(a, b) }")
    with pytest.raises(xdsl_onnx.Error, match="changed in value"):
        apply(swap, "func.func", xdsl_onnx.load(model))
