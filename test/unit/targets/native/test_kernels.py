"""Each kind of kernel against the interpreter, on sizes that leave tails at each vector width."""

import numpy as np
import pytest
from compiler_support import WIDTHS, check, guarded, module_of, normal

pytestmark = pytest.mark.parametrize("bits", WIDTHS)


def test_product_with_constant_weights_and_a_tail(bits):
    graph = """g (float[m,70] x, float[m,53] r) => (y) {
      p = MatMul(x, w)  q = Add(p, b)  s = Add(q, r)  y = Relu(s) }"""
    module = module_of(graph, w=normal(70, 53), b=normal(53))
    check(module, *([normal(m, 70), normal(m, 53)] for m in (0, 1, 2, 7, 301)), bits=bits)


def test_products_of_open_sizes(bits):
    graph = """g (float[2,m,k] a, float[2,k,n] b, float[2,n,k] c) => (y, z) {
      y = MatMul(a, b)  t = Transpose<perm = [0, 2, 1]>(c)  z = MatMul(a, t) }"""
    sizes = [(1, 1, 1), (5, 0, 19), (3, 67, 3), (1, 130, 17), (13, 9, 35), (97, 65, 49)]
    inputs = ([normal(2, m, k), normal(2, k, n), normal(2, n, k, seed=1)] for m, k, n in sizes)
    check(module_of(graph), *inputs, bits=bits)


def test_integer_product_does_not_saturate(bits):
    weights = np.where(normal(67, 21) > -1, 127, -128).astype(np.int8)
    module = module_of("g (uint8[m,67] x) => (y) { y = MatMulInteger(x, w) }", w=weights)
    check(module, [np.where(normal(11, 67) > -1, 255, 3).astype(np.uint8)], bits=bits)


def test_convolutions_on_open_sizes(bits):
    graph = """g (float[n,3,h,w] x) => (y) {
      a = Conv<pads = [1, 0, 1, 2], strides = [2, 1]>(x, dense, bias)
      b = Conv<pads = [1, 1, 1, 1], group = 19>(a, depthwise)
      y = MaxPool<kernel_shape = [2, 2], pads = [0, 0, 1, 1]>(b) }"""
    weights = {"dense": normal(19, 3, 3, 3), "bias": normal(19), "depthwise": normal(19, 1, 3, 3)}
    shapes = [(1, 3, 1, 1), (0, 3, 4, 4), (2, 3, 5, 7), (1, 3, 37, 41)]
    check(module_of(graph, **weights), *([normal(*shape)] for shape in shapes), bits=bits)


def test_reductions_along_rows_and_columns(bits):
    graph = """g (float[m,n] x) => (s, c, p) {
      s = Softmax(x)  c = ReduceSum(x, first)  p = ArgMax<axis = 1>(x) }"""
    shapes = [(1, 1), (3, 7), (1031, 3), (9, 33), (67, 1100)]
    check(module_of(graph, first=[0]), *([normal(*shape)] for shape in shapes), bits=bits)


def test_elementwise_ops_on_views(bits):
    graph = """g (float[m,n] x, int8[n] k) => (y, z) {
      r = Slice(x, last, least, last, last)  f = Cast<to = 1>(k)  p = Mul(r, f)
      t = Transpose(p)  y = Sigmoid(t)
      e = Slice(k, zero, most, zero, two)  z = Abs(e) }"""
    bounds = {"zero": [0], "two": [2], "last": [-1], "least": [-(2**63)], "most": [2**63 - 1]}
    shapes = [(1, 1), (2, 15), (3, 17), (5, 129), (300, 131)]
    inputs = ([normal(m, n), (normal(n) * 9).astype(np.int8)] for m, n in shapes)
    check(module_of(graph, **bounds), *inputs, bits=bits)


def test_a_long_sum_down_few_columns_keeps_its_precision(bits):
    module = module_of("g (float[m,n] x) => (y) { y = ReduceSum(x, first) }", first=[0])
    check(module, [np.full((300_000, 3), 0.1, np.float32)], bits=bits, rtol=3e-5)


def test_a_long_sum_over_short_axes_keeps_its_precision(bits):
    graph = "g (float[a,b,c,d] x) => (y) { s = Slice(x, starts, ends)  y = ReduceSum(s) }"
    module = module_of(graph, starts=[1] * 4, ends=[99] * 4)
    check(module, [np.full((41, 41, 41, 8), 0.1, np.float32)], bits=bits, rtol=5e-6)


def test_a_last_axis_that_may_be_broadcast(bits):
    module = module_of("g (float[m,a] x, float[b] k) => (y) { s = Add(x, k)  y = Sigmoid(s) }")
    sizes = [(37, 37), (37, 1), (1, 37), (3, 3), (0, 1)]
    check(module, *([normal(2, a), normal(b)] for a, b in sizes), bits=bits)


def test_a_very_long_product_keeps_its_precision(bits):
    module = module_of("g (float[m,k] a, float[k,16] b) => (y) { y = MatMul(a, b) }")
    a, b = np.full((7, 400_000), 0.1, np.float32), np.full((400_000, 16), 0.1, np.float32)
    np.testing.assert_allclose(guarded(module, bits)(a, b)[0], 4000, rtol=5e-5)
