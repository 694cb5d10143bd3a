"""Ops of other dialects pass through both lowerings, and can be run and checked."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import xdsl_onnx
from support import assert_same, iota, node_model, parse_model

STAGES = [{"to": "torch"}, {"to": "linalg"}, {"to": "linalg", "plain": True}]
X = iota(3, 2) - 3


def function(body, type_="tensor<?x2xf32>", more=""):
    text = f"func.func @main(%x: T) -> T {{\n{body}\nreturn %y : T\n}}\n{more}"
    return xdsl_onnx.from_text(re.sub(r"\bT\b", type_, text))


def lowered(module, **options):
    """It is printed and read back, and so verified."""
    return xdsl_onnx.from_text(xdsl_onnx.to_text(xdsl_onnx.lower(module, **options)))


def names(module):
    return [op.name for op in module.walk()]


BETWEEN = """
%0 = "onnx.Relu"(%x) : (T) -> T
%1 = arith.addf %0, %x : T
%2 = arith.mulf %1, %1 : T
%y = "onnx.Sub"(%2, %x) : (T, T) -> T
"""
CAPTURING = """
%0 = "onnx.Neg"(%x) : (T) -> T
%c0 = arith.constant 0 : index
%1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>],
    iterator_types = ["parallel", "parallel"]} outs(%0 : T) {
^bb0(%a: f32):
  %first = tensor.extract %0[%c0, %c0] : T
  %sum = arith.addf %a, %first : f32
  linalg.yield %sum : f32
} -> T
%y = "onnx.Abs"(%1) : (T) -> T
"""
AROUND = """
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%rows = tensor.dim %x, %c0 : T
%y = scf.for %i = %c0 to %rows step %c1 iter_args(%s = %x) -> (T) {
  %t = "onnx.Add"(%s, %x) : (T, T) -> T
  scf.yield %t : T
}
"""
CALLING = """
%0 = "onnx.Relu"(%x) : (T) -> T
%y = call @twice(%0) : (T) -> T
"""
TWICE = "func.func private @twice(%x: T) -> T { %y = arith.addf %x, %x : T\n return %y : T }"


@pytest.mark.parametrize("options", STAGES, ids=str)
@pytest.mark.parametrize(
    ("body", "kept", "expected"),
    [
        (BETWEEN, "arith.mulf", (np.maximum(X, 0) + X) ** 2 - X),
        (CAPTURING, "tensor.extract", np.abs(-X - X[0, 0])),
        (AROUND, "scf.for", 4 * X),
        (CALLING, "func.call", 2 * np.maximum(X, 0)),
    ],
    ids=["between", "capturing", "around", "calling"],
)
def test_values_are_kept_with_open_sizes(body, kept, expected, options):
    result = lowered(function(body, more=TWICE), **options)
    assert kept in names(result)
    assert not any(name.startswith("onnx.") for name in names(result))
    assert_same(xdsl_onnx.run(result, [X]), [expected])


def test_a_chain_of_foreign_ops_has_casts_only_at_its_ends():
    found = names(lowered(function(BETWEEN)))
    assert found.count("torch_c.from_builtin_tensor") == 1


def test_fixed_sizes_do_not_break_an_op_that_needs_equal_types(command, tmp_path):
    (tmp_path / "open.mlir").write_text(xdsl_onnx.to_text(function(BETWEEN)))
    for flag in ("--onnx-infer-shapes", "--onnx-to-torch", "--onnx-to-linalg"):
        done = command("opt", "open.mlir", "--shape", "x=3x2", flag, "--verify-each")
        assert done.status == 0, done.err


PLUGIN = """
import numpy as np
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def

from xdsl_onnx import onnx
from xdsl_onnx.extension import kernel
from xdsl_onnx.rewrite import rewrite_pass


@irdl_op_definition
class Larger(IRDLOperation):
    name = "npu.larger"
    a, b, result = operand_def(), operand_def(), result_def()


NPU = Dialect("npu", [Larger])


@kernel(Larger)
def larger(op, a, b):
    return np.FUNCTION(a, b)


@rewrite_pass("offload")
def offload(op: onnx.Max):
    return Larger(operands=op.operands, result_types=op.result_types)
"""
MAX = """g (TYPE[n,2] x) => (y) <TYPE[2] k = {3, 200}> {
    a = Add(x, x)
    [larger] m = Max(a, k)
    y = Mul(m, x)
}"""


@pytest.mark.parametrize("type_", ["float", "uint8", "int64"])
@pytest.mark.parametrize("stage", ["torch", "linalg"])
def test_a_plugin_has_its_own_dialect_and_kernel(command, tmp_path, stage, type_):
    (tmp_path / "npu.py").write_text(PLUGIN.replace("FUNCTION", "maximum"))
    model, plugin = parse_model(MAX.replace("TYPE", type_)), ("--plugin", "npu.py")
    passes = "--offload", f"--onnx-to-{stage}", "--check-strict"
    assert command("opt", model, *plugin, *passes, "-o", "out.mlir") == (0, "", "")
    assert '"npu.larger"' in command("opt", "out.mlir", *plugin).out
    assert command("check", model, "--lowered", "out.mlir", *plugin).status == 0
    assert command("opt", "out.mlir").status == 1


RULE = """
from xdsl_onnx.extension import shape_rule

shape_rule(Larger)(lambda op, a, b: SHAPE)
"""


def test_a_shape_rule_spares_run_time_broadcasts(command, tmp_path):
    def lower(rule):
        (tmp_path / "npu.py").write_text(PLUGIN.replace("FUNCTION", "maximum") + rule)
        flags = "--plugin", "npu.py", "--offload", "--onnx-to-linalg=plain=true", "--check-strict"
        return command("opt", parse_model(MAX.replace("TYPE", "float")), *flags)

    assert "tensor.extract" in lower("").out
    done = lower(RULE.replace("SHAPE", "a"))
    assert (done.status, "tensor.extract" in done.out) == (0, False)
    assert "but its shape rule says" in lower(RULE.replace("SHAPE", "b")).err
    assert "its shape rule says" in lower(RULE.replace("SHAPE", "[a[0] + 1, 2]")).err


def test_a_wrong_offload_is_blamed_on_its_node(command, tmp_path):
    (tmp_path / "npu.py").write_text(PLUGIN.replace("FUNCTION", "minimum"))
    model = parse_model(MAX.replace("TYPE", "float"))
    done = command("opt", model, "--plugin", "npu.py", "--offload", "--check-numerics")
    assert "node 'larger' (onnx.Max): was changed in value by pass 'offload'" in done.err


def test_torch_mlir_verifies_the_casts():
    body = '%0 = "onnx.Transpose"(%x) : (T) -> T\n%y = tensor.cast %0 : T to T'
    modules = (function(body, f"tensor<?x?x{type_}>") for type_ in ("f32", "ui8", "i64", "i1"))
    text = "// -----\n".join(xdsl_onnx.to_text(xdsl_onnx.lower(module)) for module in modules)
    tool = Path(sys.executable).with_name("torch-mlir-opt")
    subprocess.run([tool, "--split-input-file"], input=text, text=True, check=True)


@pytest.mark.parametrize("stage", ["torch", "linalg"])
def test_an_unknown_op_stays_even_if_its_result_is_not_used(command, tmp_path, stage):
    (tmp_path / "in.mlir").write_text("""func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
      %y = "onnx.Relu"(%x) : (tensor<?xf32>) -> tensor<?xf32>
      %0 = "npu.send"(%y) : (tensor<?xf32>) -> !npu.token
      return %y : tensor<?xf32>
    }""")
    done = command("opt", "in.mlir", "--allow-unregistered-dialect", f"--onnx-to-{stage}")
    assert '"npu.send"' in done.out


LEGAL = """g (float[n,1,w] x, bool c) => (y) <float[2,1,2] k = {1, 2, 3, 4}, float top = {9}> {
    r = Relu(x)
    v = Conv <strides = [2]> (r, k)
    b = Clip(v, "", top)
    i = If (c) <then_branch = t () => (p) { p = Neg(b) }, else_branch = e () => (q) { q = Abs(b) }>
    y = Add(i, v)
}"""


@pytest.mark.parametrize(
    "legal", [["Conv"], ["Conv", "Clip"], ["If"], ["Neg"], ["ai.onnx"]], ids=str
)
def test_legal_ops_stay_in_linalg_as_onnx_ops(legal):
    module, inputs = xdsl_onnx.load(parse_model(LEGAL, 13)), [iota(2, 1, 6) - 4, True]
    result = lowered(module, to="linalg", legal_ops=legal)
    assert all(f"onnx.{name}" in names(result) for name in legal if name != "ai.onnx")
    assert ("onnx.Relu" in names(result)) == (legal == ["ai.onnx"])
    assert not any(name.startswith("torch") for name in names(result))
    for each in (result, lowered(result, to="linalg")):
        assert_same(xdsl_onnx.run(each, inputs), xdsl_onnx.run(module, inputs))


def test_a_legal_op_keeps_its_version_and_its_narrow_weights(command):
    import ml_dtypes

    softmax, _ = node_model("Softmax", [iota(2, 3, 4)], opset=11)
    operands = [iota(2, 3).astype(ml_dtypes.int4), np.float32(2)]
    dequantize, _ = node_model("DequantizeLinear", operands, constant=(0,))
    for model in (softmax, dequantize):
        legal = f"--onnx-to-linalg=legal-ops={model.graph.node[0].op_type}"
        done = command("opt", model, legal, "--check-strict")
        assert (done.status, done.err) == (0, "")
        assert f'"onnx.{model.graph.node[0].op_type}"' in done.out
