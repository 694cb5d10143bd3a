"""The rewrites for speed: that each is taken, and gives the interpreter's values."""

import gc
import re
import weakref

import numpy as np
import pytest
from compiler_support import WIDTHS, check, codes, guarded, module_of, normal

import xdsl_onnx
from xdsl_onnx.targets.native.expansion.rewriting import expand
from xdsl_onnx.targets.native.machine import Machine
from xdsl_onnx.targets.native.pipeline import scheduled
from xdsl_onnx.targets.pipelines import lower_to_linalg

at_each_width = pytest.mark.parametrize("bits", WIDTHS)


def loops_of(module):
    made = scheduled(lower_to_linalg(module, plain=True), Machine.named(cpu="x86-64-v3"))
    return xdsl_onnx.to_text(made, elide_above=8)


def residual_block(channels, filters):
    graph = """g (float[n,2,h,w] x) => (y) {
      a = Conv(x, widen)  skip = Conv(x, beside)
      c = Conv<pads = [1, 1, 1, 1]>(a, square, bias)  s = Add(c, skip)
      y = Conv(s, narrow) }"""
    shapes = {
        "widen": (channels, 2, 1, 1),
        "beside": (filters, 2, 1, 1),
        "square": (filters, channels, 3, 3),
        "bias": (filters,),
        "narrow": (4, filters, 1, 1),
    }
    return module_of(graph, **{name: abs(normal(*shape)) / 9 for name, shape in shapes.items()})


@pytest.mark.parametrize(
    ("channels", "filters", "bits"), [(29, 27, 128), (29, 27, 512), (131, 133, 256)]
)
def test_winograd_on_partial_tiles_and_on_infinities(channels, filters, bits):
    module = residual_block(channels, filters)
    assert "@block_1" in loops_of(module)
    images = [normal(*shape) for shape in [(1, 2, 1, 1), (2, 2, 5, 6), (1, 2, 15, 8), (0, 2, 4, 4)]]
    for value in (np.inf, np.nan, 1e9):
        images.append(normal(1, 2, 9, 9))
        images[-1][0, 0, 5, 2] = value
    check(module, *([x] for x in images), bits=bits, atol=2e-3)


@at_each_width
def test_quantized_convolution_is_taken_on_integers(bits):
    graph = """g (int8[n,h,w,18] codes) => (y) {
      t = Transpose<perm = [0, 3, 1, 2]>(codes)
      x = DequantizeLinear(t, scale, zero)  w = DequantizeLinear<axis = 0>(filters, scales)
      y = Conv<pads = [1, 1, 1, 1]>(x, w) }"""
    constants = {"scale": np.float32(0.03), "zero": np.int8(-128), "scales": normal(37) / 100}
    module = module_of(graph, filters=codes(37, 18, 3, 3), **constants)
    assert "xi16> to vector<16xi32>" in loops_of(module)
    check(module, [codes(1, 1, 1, 18)], [codes(2, 7, 9, 18)], bits=bits, atol=1e-3)


@at_each_width
def test_pairs_of_extreme_integers_do_not_saturate(bits):
    graph = "g (uint8[m,130] x, uint8 z) => (y) { y = MatMulInteger(x, w, z, zeros) }"
    weights = np.where(normal(130, 43) > -1, 127, -128).astype(np.int8)
    module = module_of(graph, w=weights, zeros=codes(43))
    assert "xi16> to vector<16xi32>" in loops_of(module)
    inputs = (
        [np.full((m, 130), 255, np.uint8), np.array(z, np.uint8)] for m, z in [(1, 0), (20, 7)]
    )
    check(module, *inputs, bits=bits)


@at_each_width
def test_four_bit_weights_stay_packed(bits):
    graph = """g (float[m,96] x) => (y) {
      y = com.microsoft.MatMulNBits<K = 96, N = 45, bits = 4, block_size = 32>(x, w, scales) }"""
    module = module_of(graph, w=codes(45, 3, 16, dtype=np.uint8), scales=normal(45 * 3))
    assert "memref<2304xi8>" in loops_of(module)
    check(module, *([normal(m, 96)] for m in (1, 2, 7, 20)), bits=bits, atol=1e-4)


@pytest.mark.parametrize(
    ("taps", "attributes"),
    [
        ((4, 4), "strides = [2, 2], pads = [1, 1, 1, 1]"),
        ((3, 5), "strides = [2, 3], pads = [1, 0, 1, 0], output_padding = [1, 2]"),
        ((1, 2), "strides = [3, 2], group = 2"),
    ],
)
def test_transposed_convolution_multiplies_no_zeros(taps, attributes):
    """An infinity would make a NaN wherever it met a zero that stands for a missing tap."""
    graph = f"g (float[n,4,h,w] x) => (y) {{ y = ConvTranspose<{attributes}>(x, w) }}"
    spoiled = normal(1, 4, 3, 4)
    spoiled[0, 1, 1, 2] = np.inf
    module = module_of(graph, w=normal(4, 9, *taps))
    check(module, [normal(2, 4, 1, 1)], [normal(1, 4, 7, 11)], [spoiled], bits=256)


@at_each_width
def test_attention_in_strips_has_no_matrix_of_scores(bits):
    graph = """g (float[n,3,s,16] q, float[n,3,t,16] k, float[n,3,t,70] v, float[t] mask) => (y) {
      kt = Transpose<perm = [0, 1, 3, 2]>(k)  p = MatMul(q, kt)  m = Add(p, mask)
      weights = Softmax(m)  y = MatMul(weights, v) }"""
    module = module_of(graph)
    allocations = [x for x in loops_of(module).splitlines() if ".alloc(" in x]
    assert not [x for x in allocations if "x?x?xf32" in x]
    sizes = [(1, 1, 1), (0, 2, 2), (1, 0, 9), (2, 1, 37), (1, 5, 19), (1, 101, 700)]
    inputs = (
        [normal(n, 3, s, 16), normal(n, 3, t, 16, seed=1), normal(n, 3, t, 70), normal(t)]
        for n, s, t in sizes
    )
    check(module, *inputs, bits=bits)


@at_each_width
def test_a_single_filter_is_taken_as_dot_products(bits):
    graph = "g (float[m,75] x) => (y) { p = MatMul(x, w)  y = Sigmoid(p) }"
    module = module_of(graph, w=normal(75, 1))
    assert "@dots_0" in loops_of(module)
    check(module, *([normal(m, 75)] for m in (1, 7, 16, 45)), bits=bits)


def test_rows_are_gathered_from_the_parts_of_a_concatenation():
    graph = """g (float[p,19] past, float[n,19] new, int64[k] rows) => (y) {
      fresh = Neg(new)  both = Concat<axis = 0>(past, fresh)  y = Gather(both, rows) }"""
    module = module_of(graph)
    assert len(re.findall(r"alloc\(.*x19xf32", loops_of(module))) == 2
    rows = np.array([4, 0, -1, 2, 3])
    check(module, *([normal(p, 19), normal(5 - p, 19), rows] for p in (0, 3, 5)), bits=256)


@at_each_width
def test_repeated_heads_of_a_cache_need_no_division_by_its_length(bits):
    """As transformers exports them. A length of 0 in the Reshape would stand for 3."""
    graph = """g (float[b,2,p,20] past, float[b,2,s,20] new, float[b,6,s,20] q) => (y) {
      k = Concat<axis = 2>(past, new)  u = Unsqueeze(k, two)  e = Expand(u, thrice)
      batch = Shape<end = 1>(k)  rest = Shape<start = 2>(k)  to = Concat<axis = 0>(batch, six, rest)
      r = Reshape(e, to)  t = Transpose<perm = [0, 1, 3, 2]>(r)  y = MatMul(q, t) }"""
    module = module_of(graph, two=[2], six=[6], thrice=[1, 1, 3, 1, 1])
    assert "@scalar" not in loops_of(module)
    sizes = [(1, 0, 5), (2, 37, 1), (0, 3, 2), (0, 0, 0)]
    inputs = ([normal(b, 2, p, 20), normal(b, 2, s, 20), normal(b, 6, s, 20)] for b, p, s in sizes)
    check(module, *inputs, bits=bits)
    with pytest.raises(xdsl_onnx.Error, match="must keep the number of elements"):
        guarded(module, bits)(normal(1, 2, 0, 20), normal(1, 2, 0, 20), normal(1, 6, 0, 20))


@at_each_width
def test_a_reshape_to_unknown_sizes_leaves_products_their_tiles(bits):
    graph = """g (float[n,18,h,w] x, int64[5] apart, int64[4] together) => (y) {
      a = Conv(x, w)  r = Reshape(a, apart)  t = Transpose<perm = [0, 2, 1, 3, 4]>(r)
      shuffled = Reshape(t, together)  y = Conv(shuffled, w) }"""
    module = module_of(graph, w=normal(18, 18, 1, 1))
    assert len(re.findall(r"call @product", loops_of(module))) == 2
    inputs = ([normal(2, 18, h, 7), [2, g, -1, h, 7], [0, -1, h, 7]] for g, h in [(2, 5), (9, 1)])
    check(module, *inputs, bits=bits)


def test_the_c_librarys_sine_is_called_only_for_huge_angles():
    module = lower_to_linalg(module_of("g (float[64] x) => (y) { y = Sin(x) }"), plain=True)
    expand(loops := scheduled(module, machine := Machine.named(cpu="x86-64-v3")), machine)
    (call,) = (op for op in loops.walk() if op.name == "math.sin")
    assert call.parent_op().name == "scf.if"


def test_a_compiled_model_lets_go_of_its_source():
    graph = "g (float[n,m] x) => (y) { s = Shape(x)  a = Expand(w, s)  y = Add(x, a) }"
    module = module_of(graph, w=normal(1))
    model, source = xdsl_onnx.compile(module), weakref.ref(module)
    del module
    gc.collect()
    assert source() is None
    assert model([normal(2, 3)])[0].shape == (2, 3)


def test_profile_names_each_kernels_nodes(command):
    graph = "g (float[40,64] x) => (y) { [dense] p = MatMul(x, w)  [gate] y = Relu(p) }"
    text = xdsl_onnx.to_onnx(module_of(graph, w=normal(64, 48)))
    *_, row = command("run", text, "--profile").out.splitlines()
    assert row.split()[-3:] == ["product_0", "dense", "gate"]
