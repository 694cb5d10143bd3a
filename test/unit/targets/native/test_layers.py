"""The layers that have an algorithm of their own, against the interpreter at each vector width."""

import numpy as np
import pytest
from compiler_support import WIDTHS, check, module_of, normal

import xdsl_onnx
from xdsl_onnx.targets.native.machine import Machine
from xdsl_onnx.targets.native.pipeline import scheduled

pytestmark = pytest.mark.parametrize("bits", WIDTHS)


def kernels_of(module):
    lowered = xdsl_onnx.lower(module, to="linalg", plain=True)
    return xdsl_onnx.to_text(scheduled(lowered, Machine.named(cpu="x86-64-v3")), elide_above=0)


def test_winograd_keeps_an_infinity_in_its_window(bits):
    graph = """g (float[1,25,h,w] x) => (y) {
      a = Conv(x, mixing)  c = Conv<pads = [1, 1, 1, 1]>(a, w)
      y = MaxPool<kernel_shape = [1, 2], pads = [0, 0, 0, 1]>(c) }"""
    module = module_of(graph, w=normal(27, 25, 3, 3) / 15, mixing=normal(25, 25, 1, 1) / 5)
    assert bits != 256 or "@block_" in kernels_of(module)
    inputs = [[normal(1, 25, h, w)] for h, w in ((1, 1), (3, 9), (14, 13), (8, 8), (9, 8))]
    inputs[-2][0][0, 3, 4, 4], inputs[-1][0][0, 24, 8, 7] = np.inf, np.nan
    check(module, *inputs, bits=bits)


def test_quantized_convolution_at_the_ends_of_its_codes(bits):
    graph = """g (uint8[1,6,h,w] x) => (y) {
      a = DequantizeLinear(x, scale, zero)  b = DequantizeLinear<axis = 0>(codes, scales)
      y = Conv<pads = [1, 1, 1, 1]>(a, b) }"""
    codes = np.where(normal(21, 6, 3, 3) > -1, 127, -128).astype(np.int8)
    scaling = {"scale": np.float32(1 / 64), "zero": np.uint8(3), "scales": abs(normal(21)) / 99}
    images = (np.where(normal(1, 6, h, w) > -1, 255, 0) for h, w in ((1, 1), (7, 11)))
    check(
        module_of(graph, codes=codes, **scaling), *([x.astype(np.uint8)] for x in images), bits=bits
    )


def test_attention_in_strips(bits):
    graph = """g (float[2,n,16] q, float[2,m,16] k) => (y) {
      t = Transpose<perm = [0, 2, 1]>(k)  s = MatMul(q, t)  p = Softmax(s)  y = MatMul(p, k) }"""
    sizes = [(0, 3), (1, 1), (1, 70), (5, 3), (131, 701)]
    inputs = ([normal(2, n, 16), normal(2, m, 16, seed=1)] for n, m in sizes)
    check(module_of(graph), *inputs, bits=bits)


def test_transposed_convolution(bits):
    graph = """g (float[1,5,h,w] x) => (y) {
      y = ConvTranspose<strides = [2, 3], pads = [1, 0, 0, 1]>(x, w) }"""
    inputs = ([normal(1, 5, h, w)] for h, w in ((1, 1), (2, 19), (9, 4)))
    check(module_of(graph, w=normal(5, 19, 3, 4)), *inputs, bits=bits)
