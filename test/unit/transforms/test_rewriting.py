import numpy as np
import pytest
from xdsl.pattern_rewriter import (
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)

import xdsl_onnx
from support import assert_same, iota, parse_model
from xdsl_onnx.dialects.diagnostics import node_name
from xdsl_onnx.dialects.names import set_onnx_name
from xdsl_onnx.dialects.onnx import ops
from xdsl_onnx.dialects.verification import verify
from xdsl_onnx.rewrite import apply_patterns, array_of, cast, constant, onnx_name, producer, replace
from xdsl_onnx.text import parse_module
from xdsl_onnx.transforms.constructing import make_op

SCALED = """
main (float[N, 3] x) => (float[N, 3] y) <float[3] c = {1, 2, 4}> {
  [relu] r = Relu(x)
  [divide] y = Div(r, c)
}"""


def load(graph=SCALED, opset=21):
    return xdsl_onnx.load(parse_model(graph, opset))


def first(module, kind):
    return next(op for op in module.walk() if isinstance(op, kind))


def op_types(module):
    return [op.op_type for op in module.walk() if hasattr(op, "op_type")]


def reciprocal(div: ops.Div):
    if (divisor := array_of(div.args[1])) is not None:
        return make_op(ops.Mul, div.args[0], 1 / divisor)
    return None


class WithHelpers(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ops.Div, rewriter: PatternRewriter):
        replace(op, reciprocal(op), rewriter)


class WithXdslAlone(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ops.Div, rewriter: PatternRewriter):
        mul = reciprocal(op)
        old = op.args[1].owner
        rewriter.replace(op, [mul.args[1].owner, mul])
        rewriter.erase(old)


@pytest.mark.parametrize(
    "apply",
    [
        lambda module: apply_patterns(module, reciprocal),
        lambda module: apply_patterns(module, WithXdslAlone()),
        lambda module: PatternRewriteWalker(WithHelpers()).rewrite_module(module),
    ],
)
def test_a_rewrite_keeps_values_locations_and_names(apply):
    module = load()
    set_onnx_name(first(module, ops.Div).result, "scaled/out:0")
    assert apply(module)
    verify(module := module.clone())
    assert op_types(module) == ["Relu", "Constant", "Mul"]
    mul = first(module, ops.Mul)
    assert (node_name(mul), onnx_name(mul.result)) == ("divide", "scaled/out:0")
    assert_same(xdsl_onnx.run(module, [iota(2, 3)]), xdsl_onnx.run(load(), [iota(2, 3)]))


def test_array_of():
    module = load()
    x, c = first(module, ops.Div).args
    assert array_of(x) is None and array_of(None) is None
    assert array_of(c).tolist() == [1, 2, 4] and not array_of(c).flags.writeable
    lowered = xdsl_onnx.lower(module)
    divide = next(op for op in lowered.walk() if op.name == "torch.aten.div.Tensor")
    assert array_of(divide.args[1]).tolist() == [1, 2, 4]


def test_a_constant_does_not_follow_its_array():
    array = np.zeros(1 << 19, np.float32)
    value = constant(array)
    array[0] = 1
    assert array_of(value)[0] == 0


def test_single_use_counts_users():
    module = load("main (float[2] x) => (y, z) { r = Relu(x) y = Mul(r, r) n = Neg(y) z = Abs(n) }")
    r, y = first(module, ops.Relu).result, first(module, ops.Mul).result
    assert producer(r, ops.Relu, single_use=True) is r.owner
    assert producer(y, ops.Mul) is y.owner
    assert producer(y, ops.Mul, single_use=True) is None
    assert producer(y, ops.Relu) is None and producer(r.owner.args[0], ops.Relu) is None


def test_replacing_with_an_array_erases_what_fed_the_op_and_mends_the_signature():
    module = load()
    replace(first(module, ops.Div), iota(2, 3))
    verify(module)
    assert op_types(module) == ["Constant"]
    assert "-> (tensor<2x3xf32>" in xdsl_onnx.to_text(module)


def test_a_called_function_keeps_its_result_type():
    module = parse_module("""
    func.func @main(%x: tensor<2xf32>) -> tensor<*xf32> {
      %0 = call @f(%x) : (tensor<2xf32>) -> tensor<*xf32>
      return %0 : tensor<*xf32>
    }
    func.func private @f(%x: tensor<2xf32>) -> tensor<*xf32> {
      %0 = "onnx.Max"(%x) : (tensor<2xf32>) -> tensor<*xf32>
      return %0 : tensor<*xf32>
    }""")

    def drop(op: ops.Max | ops.Identity):
        return op.args[0]

    apply_patterns(module, drop)
    verify(module)
    assert op_types(module) == ["Identity"]


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (lambda op: np.array(["a"], object), r"node 'divide' .* is replaced by string\[1\]"),
        (lambda op: [], "is replaced by nothing"),
        (lambda op: op.args, "is replaced by 2 values"),
        (lambda op: make_op(ops.Neg, op), "uses its result"),
    ],
)
def test_a_bad_replacement_changes_nothing(new, message):
    module = load()
    before, op = xdsl_onnx.to_text(module), first(module, ops.Div)
    with pytest.raises(xdsl_onnx.Error, match=message):
        replace(op, new(op))
    assert xdsl_onnx.to_text(module) == before


def test_a_pattern_that_never_settles_is_stopped():
    def again(op: ops.Relu):
        return make_op(ops.Relu, op.args[0])

    with pytest.raises(xdsl_onnx.Error, match="node 'relu' .* again and again"):
        apply_patterns(load(), again)


def test_new_ops_infer_their_types():
    x = first(load(), ops.Relu).result
    for op, types in [
        (make_op(ops.Transpose, x), ["3x?xf32"]),
        (make_op(ops.Reshape, x, [0, 1, 3]), ["?x1x3xf32"]),
        (make_op(ops.Clip, x, None, 6), ["?x3xf32"]),
        (make_op(ops.Less, make_op(ops.Cast, x, to=7), 2), ["?x3xi1"]),
        (make_op(ops.TopK, x, [2]), ["?x2xf32", "?x2xi64"]),
        (make_op(ops.Split, x, [1, 2], axis=1, results=2), ["?x1xf32", "?x2xf32"]),
    ]:
        assert list(map(str, op.result_types)) == [f"tensor<{each}>" for each in types]


def test_an_invalid_op_is_refused_and_leaves_no_use():
    x = first(load(), ops.Relu).result
    for attempt, message in [
        (lambda: make_op(ops.MatMul, x, iota(4, 4)), "onnx.MatMul"),
        (lambda: make_op(ops.Relu, x, alpha=1), "has no attribute 'alpha'"),
        (lambda: make_op(ops.Add, x, np.ones(3)), r"needs tensor\(float\)"),
        (lambda: make_op(ops.Add, np.ones(3, int), 0.5), "does not fit"),
    ]:
        with pytest.raises(xdsl_onnx.Error, match=message):
            attempt()
    assert x.has_one_use()


def test_a_new_op_has_the_functions_opset_if_it_is_valid_there():
    module = load(opset=11)
    div = first(module, ops.Div)
    old = make_op(ops.Unsqueeze, div.args[0], [0])
    new = make_op(ops.Squeeze, old, make_op(ops.Abs, [0]))
    replace(div, make_op(ops.Add, new, make_op(ops.Neg, iota(3))))
    verify(module)
    assert (old.opset, new.opset) == (11, 13) and old.axes == [0]
    assert xdsl_onnx.to_text(module).count("onnx.opset") == 2


def test_an_op_that_is_made_and_not_used_leaves_no_trace():
    def hesitate(op: ops.Relu):
        make_op(ops.Neg, op.result)

    assert not apply_patterns(module := load(), hesitate)
    assert first(module, ops.Relu).result.has_one_use()


def test_a_number_beside_float64_keeps_its_digits():
    module = load("g (double[1] x) => (double[1] y) { y = Neg(x) }", opset=9)
    x = first(module, ops.Neg).x
    assert array_of(make_op(ops.Pow, x, 0.1, opset=15).y) == 0.1
    assert array_of(make_op(ops.CastLike, 0.1, x).input) == 0.1
    clip = make_op(ops.Clip, x, 0.1)  # At this opset the bound would be a float32 attribute.
    assert array_of(clip.min) == 0.1


def test_a_rewrite_may_change_the_element_type():
    def widen(op: ops.Neg | ops.Abs):
        x = cast(op.x, "float64")
        return None if x is op.x else make_op(type(op), x)

    module = load("g (float[3] x) => (float[3] y) { a = Abs(x)  y = Neg(a) }", opset=11)
    assert apply_patterns(module, widen)
    verify(module)
    assert op_types(module) == ["Cast", "Abs", "Cast", "Cast", "Neg", "Cast"]
    (y,) = xdsl_onnx.run(module, [iota(3)])
    assert y.dtype == np.float32 and y.tolist() == [-1, -2, -3]
