"""Bad values are errors that name the node or the input, and the model can be called again."""

import os
import signal
import threading

import numpy as np
import pytest
from compiler_support import check, guarded, module_of, normal
from native_support import in_child

import xdsl_onnx
from support import assert_same

X = normal(20, 3)
CASES = {
    "index": (
        "(float[n,3] x, int64[k] i) => (y) { [bad] g = Gather(x, i)  y = Relu(g) }",
        [X, [0, -20]],
        [[X, [20]], [X, [0, -21]], [X, [-(2**63)]], [X[:0], [0]]],
    ),
    "index that a broadcast ignores": (
        """(float[1,3] x, int64[k] i) => (y) {
          e = Expand(x, shape)  [bad] g = Gather(e, i)  y = Relu(g) }""",
        [X[:1], [19, -20]],
        [[X[:1], [20]]],
    ),
    "scatter": (
        "(float[n] x, int64[k] i, float[k] u) => (y) { [bad] y = ScatterElements(x, i, u) }",
        [X[0], [2], X[0, :1]],
        [[X[0], [3], X[0, :1]]],
    ),
    "division": (
        "(int64[n] a, int64[n] b) => (y) { [bad] y = Div(a, b) }",
        [[7] * 19, [-2] * 19],
        [[[7] * 19, [1] * 18 + [0]]],
    ),
    "sizes": (
        "(float[n,3] a, float[m,3] b) => (y) { [bad] y = Add(a, b) }",
        [X, X[:1]],
        [[X, X[:2]]],
    ),
    "reshape": (
        "(float[n,3] x, int64[2] s) => (y) { [bad] y = Reshape(x, s) }",
        [X, [6, 10]],
        [[X, [7, 9]], [X, [2**62 + 15, 4]], [X, [-2, -30]]],
    ),
    "allocation": (
        "(int64[2] s) => (y) { [bad] y = ConstantOfShape(s) }",
        [[2, 3]],
        [[[2**23, 2**24]], [[2**32, 2**32]], [[2**62, 1]], [[-1, 1]]],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_an_error_names_its_node(name):
    graph, good, bad = CASES[name]
    module = module_of(f"g {graph}", shape=[20, 3])
    run = guarded(module)
    for inputs in bad:
        with pytest.raises(xdsl_onnx.Error, match="node 'bad'"):
            run(*inputs)
        assert_same(run(*good), xdsl_onnx.run(module, [*map(np.asarray, good)]))


def test_an_error_names_its_input():
    model = xdsl_onnx.compile(module_of("g (float[n,3] pixels) => (y) { y = Neg(pixels) }"))
    for bad in (X[0], X[:, :2], X.astype(np.complex64)):
        with pytest.raises(xdsl_onnx.Error, match="'pixels'"):
            model([bad])
        assert_same(model([X]), [-X])


def test_a_fixed_size_that_overflows_is_refused():
    module = module_of("g (float x) => (y) { [bad] y = Expand(x, shape) }", shape=[2**40, 2**40])
    with pytest.raises(xdsl_onnx.Error, match=r"node 'bad'.*too large"):
        xdsl_onnx.compile(module)


def test_a_check_is_not_made_for_an_empty_result():
    module = module_of("g (int64[n] a, int64 b) => (y) { y = Div(a, b) }")
    check(module, [np.zeros(0, np.int64), 0], [[7] * 19, 2])


def test_the_least_integer_over_minus_one_does_not_trap():
    run = guarded(
        module_of("g (int32[n] a, int32[n] b) => (y, z) { y = Div(a, b)  z = Mod(a, b) }")
    )
    least = np.full(19, -(2**31), np.int32)
    assert_same(run(least, np.full(19, -1, np.int32)), [least, least * 0])


def test_ctrl_c_ends_an_endless_loop():
    graph = """g (bool c, float[n] x) => (float[n] y) {
      y = Loop("", c, x) <body = body (int64 i, bool d, float[n] a) => (bool e, float[n] b) {
        e = Identity(d)  b = Neg(a) }> }"""
    model, x = xdsl_onnx.compile(module_of(graph)), normal(19)

    def child():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            model([np.array(True), x])
        return (model([np.array(False), x])[0] == x).all()

    assert in_child(child) == 0


def test_recursion_is_refused_also_in_a_nested_module():
    module = xdsl_onnx.from_text("""module { module {
      func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
        %y = func.call @main(%x) : (tensor<2xf32>) -> tensor<2xf32>
        return %y : tensor<2xf32>
      }
    } }""")
    with pytest.raises(xdsl_onnx.Error, match="calls itself"):
        xdsl_onnx.compile(module)


def test_a_range_whose_span_would_wrap_round():
    run = guarded(module_of("g (int64 a, int64 b, int64 c) => (y) { y = Range(a, b, c) }"))
    with pytest.raises(xdsl_onnx.Error, match="must span less"):
        run(-(2**63), 2**63 - 1, 2**62)
    assert run(2**63 - 9, 2**63 - 1, 5)[0].tolist() == [2**63 - 9, 2**63 - 4]
