"""Whole models in linalg: sizes, control flow, refusals, weights and the tools."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from aten_cases import floats, ints
from iree_support import assert_right_on_iree

import xdsl_onnx
from support import assert_same, node_model, parse_model
from xdsl_onnx.lowering.linalg.passes import converted_module
from xdsl_onnx.text import parse_module
from xdsl_onnx.text.weights import write_weights

ROOT = Path(__file__).parents[4]


def to_linalg(module):
    return xdsl_onnx.lower(module, to="linalg")


def assert_lowered_rightly(model, *samples):
    """Both by the pipeline, and from torch text that says nothing of how it came about."""
    module = xdsl_onnx.load(model)
    plain = xdsl_onnx.lower(module, to="linalg", plain=True)
    stages = (to_linalg(module), plain, converted_module(xdsl_onnx.lower(module)))
    texts = [xdsl_onnx.to_text(x) for x in stages]
    for lowered in map(parse_module, texts):
        for inputs in samples:
            assert_same(xdsl_onnx.run(lowered, inputs), xdsl_onnx.run(module, inputs))
    return texts[0]


def test_any_dynamic_size_may_be_one():
    text = """func.func @f(%a: !T, %b: !T) -> !T {
      %y = torch.aten.matmul %a, %b : !T, !T -> !T
      %z = torch.aten.mul.Tensor %y, %a : !T, !T -> !T
      return %z : !T }"""
    module = parse_module(text.replace("!T", "!torch.vtensor<[?,?,?],f32>"))
    lowered = converted_module(module)
    for first, second in ((1, 3), (3, 1), (2, 2), (1, 0)):
        a, b = floats(first, 2, 2), floats(second, 2, 1)
        assert_same(xdsl_onnx.run(lowered, [a, b]), [a @ b * a])
    with pytest.raises(xdsl_onnx.Error, match="must agree"):
        xdsl_onnx.run(lowered, [floats(2, 2, 2), floats(3, 2, 2)])


def test_sizes_that_break_their_name_fail_and_give_no_value():
    model = parse_model("g (float[N] a, float[N] b) => (float[N] y) { y = Add(a, b) }")
    lowered = to_linalg(xdsl_onnx.load(model))
    with pytest.raises(xdsl_onnx.Error, match="must agree"):
        xdsl_onnx.run(lowered, [floats(3), floats(1)])


def test_axes_that_only_run_time_knows():
    x = floats(2, 3, 4)
    model, _ = node_model("ReduceSum", [x, np.array([0, 1])], keepdims=0)
    assert_lowered_rightly(model, *([x, np.array(axes)] for axes in ([0, 1], [-1, 0], [2, 1])))


def test_branches_of_different_rank():
    model = parse_model(
        """g (bool c, float[2,3] x) => (float[] y) {
      z = If(c) <then_branch = a () => (float[2,3] t) { t = Neg(x) },
                 else_branch = b () => (float e) { e = ReduceMax<keepdims=0>(x) }>
      y = Abs(z) }"""
    )
    model.graph.output[0].type.tensor_type.ClearField("shape")
    with pytest.warns(UserWarning, match="rank"):
        assert_lowered_rightly(model, *([np.array(c), floats(2, 3)] for c in (True, False)))


GROWING = """g (int64 n, float[N] x) => (float[M] y, float[T] sums) {
  go = Constant<value = bool {1}>()
  y, sums = Loop(n, go, x) <
    body = b (int64 i, bool c, float[K] v) => (bool d, float[L] w, float s) {
    w = Concat<axis=0>(v, v)
    s = ReduceL1<keepdims=0>(w)
    limit = Constant<value = float {20}>()
    d = Less(s, limit) }> }"""


def test_a_loop_that_grows_and_ends_early():
    samples = ([np.array(n), np.ones(3, np.float32)] for n in (0, 2, 9))
    assert "scf.while" in assert_lowered_rightly(parse_model(GROWING), *samples)


def test_sorting_and_scattering_at_lengths_round_their_steps():
    model = parse_model("""g (int64[R,N] x, int64[R,N] at)
      => (int64[R,N] i, int64[R,N] y, int64[R,N] z) {
      k = Shape<start=1>(x)
      v, i = TopK(x, k)
      y = ScatterElements<axis=1, reduction="add">(x, at, v)
      one = Constant<value = int64 {1}>()
      z = CumSum(x, one) }""")
    samples = ([ints(2, n), ints(2, n, low=0, high=n)] for n in (1, 2, 5, 33, 70))
    assert_lowered_rightly(model, *samples)


def test_a_fourier_transform_of_any_length():
    model, _ = node_model("DFT", [floats(2, 5, 2)], dynamic=True)
    assert "complex" not in assert_lowered_rightly(model, [floats(2, 5, 2)], [floats(1, 8, 1)])


def test_refusals_name_each_node():
    model = parse_model("""g (float[2] x) => (float[2] y) {
      [first] a = RandomUniformLike(x)
      [second] b = RandomNormalLike(x)
      y = Add(a, b) }""")
    with pytest.raises(xdsl_onnx.Error, match="(?s)node 'first'.*random.*node 'second'"):
        to_linalg(xdsl_onnx.load(model))
    with pytest.raises(xdsl_onnx.Error, match="'torch' or 'linalg'"):
        xdsl_onnx.lower(xdsl_onnx.load(model), to="llvm")


def test_weights_of_every_kind_go_to_their_file_and_back(tmp_path):
    mask, codes = ints(40) > 0, ints(40, low=100, high=255, dtype=np.uint8)
    operands = [mask, codes, codes[::-1].copy()]
    lowered = to_linalg(xdsl_onnx.load(node_model("Where", operands, constant=(0, 1))[0]))
    with (weights := tmp_path / "w.safetensors").open("wb") as file:
        write_weights(lowered, file)
    (path := tmp_path / "m.mlir").write_text(text := xdsl_onnx.to_text(lowered))
    assert text.count("util.global.load") == 2 and "dense<" not in text
    module = xdsl_onnx.load(path, weights=weights)
    assert "onnx.Constant" not in xdsl_onnx.to_text(module)
    assert_same(xdsl_onnx.run(module, operands[2:]), [np.where(*operands)])


def test_stock_xdsl_reads_the_manuals_example():
    text = xdsl_onnx.to_text(to_linalg(xdsl_onnx.load(ROOT / "examples/pool.mlir")))
    assert text in (ROOT / "docs/reference/linalg.md").read_text(encoding="utf-8")
    stock = Path(sys.executable).with_name("xdsl-opt")
    assert "linalg.pooling_nchw_max" in subprocess.check_output([stock], input=text, text=True)


def test_forms_that_iree_would_get_wrong():
    functions = parse_model("""g (float[N] x, float[N] p) => (float[N] a, float[N] b, float[N] c) {
      a = Pow(x, p)
      b = Asinh(x)
      c = Sinh(x) }""")
    x, p = np.array([[-2, -1e4, 1e-6, 89, -3, 1], [3, 2, 0, 0.5, 65, np.nan]], np.float32)
    # The sort's first order is packed behind the targets, whose size IREE has no bound for.
    update = parse_model("""g (float[N,M] x) => (float[N,M] y) <float zero = {0}> {
      negative = Less(x, zero)
      places = NonZero(negative)
      rows = Transpose(places)
      picked = GatherND(x, rows)
      squared = Mul(picked, picked)
      y = ScatterND(x, rows, squared) }""")
    cases = {"functions": (functions, [x, p]), "update": (update, [floats(3, 4)], [floats(9, 9)])}
    assert_right_on_iree(cases, lower=to_linalg, atol=0)


def test_known_pads_stay_known_beside_one_that_is_computed():
    model = parse_model("""g (float[N,4,T] x, int64[1] last) => (float[N,4,U] y)
      <int64[5] others = {0, 0, 2, 0, 0}> {
      pads = Concat<axis=0>(others, last)
      y = Pad<mode="reflect">(x, pads) }""")
    text = assert_lowered_rightly(model, [floats(2, 4, 5), np.array([3])])
    assert "tensor<?x?x?xf32>" not in text


def test_calls_pass_numbers_and_unsigned_tensors():
    text = """func.func @main(%x: !T, %n: !torch.int) -> !T {
      %y = func.call @halved(%x, %n) : (!T, !torch.int) -> !T
      return %y : !T }
    func.func private @halved(%x: !T, %n: !torch.int) -> !T {
      %mode = torch.constant.str "floor"
      %y = torch.aten.div.Scalar_mode %x, %n, %mode : !T, !torch.int, !torch.str -> !T
      return %y : !T }"""
    lowered = converted_module(parse_module(text.replace("!T", "!torch.vtensor<[?],ui8>")))
    outputs = xdsl_onnx.run(parse_module(xdsl_onnx.to_text(lowered)), [np.uint8([201, 7]), 2])
    assert_same(outputs, [np.uint8([100, 3])])


@pytest.mark.parametrize(
    ("size", "index", "fault"),
    [(2, 0, "has sizes 3 and 2 for loop 0"), (3, 3, "index 3 is outside")],
)
def test_the_interpreter_rejects_what_mlir_leaves_undefined(size, index, fault):
    text = """func.func @f(%x: !T, %y: !T, %i: index) -> !T {
      %z = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel"]}
          ins(%x : !T) outs(%y : !T) {
      ^bb0(%a: f32, %b: f32):
        %v = tensor.extract %x[%i] : !T
        linalg.yield %v : f32
      } -> !T
      return %z : !T }"""
    text = text.replace("!T", "tensor<?xf32>").replace("#id", "affine_map<(i) -> (i)>")
    with pytest.raises(xdsl_onnx.Error, match=fault):
        xdsl_onnx.run(parse_module(text), [floats(3), floats(size), index])


def test_plain_text_has_no_work_arounds():
    model = parse_model("""g (int64 n, float[N] x, float[N] y, float[M] z) => (float[K] out) {
      angle = Sin(x)  grown = Sinh(angle)  power = Pow(grown, y)  sum = Add(power, z)
      out = Loop(n, "", sum) <body = b (int64 i, bool c, float[K] v) => (bool d, float[K] w) {
        d = Identity(c)  w = Neg(v)
      }>
    }""")
    module = xdsl_onnx.load(model)
    plain = xdsl_onnx.lower(module, to="linalg", plain=True)
    names = [op.name for op in plain.walk()]
    assert [name for name in names if "math." in name] == ["math.sin", "math.sinh", "math.powf"]
    assert [name for name in names if "scf." in name] == ["scf.for", "scf.yield"]
    assert names.count("linalg.generic") == 5  # No copy is made for the broadcast.
    assert names.count("tensor.extract") == 3  # The trip count, and the two sides of Add.
    for own, other in ((3, 3), (1, 3), (3, 1)):
        inputs = [np.array(3), floats(own), np.full(own, 3, np.float32), floats(other)]
        assert_same(xdsl_onnx.run(plain, inputs), xdsl_onnx.run(module, inputs))


def test_the_interpreter_runs_an_assertion_only_for_the_elements_that_reach_it():
    text = """func.func @f(%x: !T) -> !T {
      %zero = arith.constant 0 : i64
      %nine = arith.constant 9 : i64
      %y = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel"]} outs(%x : !T) {
      ^bb0(%a: i64):
        %is_odd = arith.trunci %a : i64 to i1
        %v = scf.if %is_odd -> (i64) {
          %is_small = arith.cmpi slt, %a, %nine : i64
          cf.assert %is_small, "too large"
          scf.yield %a : i64
        } else {
          scf.yield %zero : i64
        }
        linalg.yield %v : i64
      } -> !T
      return %y : !T }"""
    text = text.replace("!T", "tensor<?xi64>").replace("#id", "affine_map<(i) -> (i)>")
    assert_same(xdsl_onnx.run(parse_module(text), [np.array([3, 10])]), [np.array([3, 0])])
    with pytest.raises(xdsl_onnx.Error, match="too large"):
        xdsl_onnx.run(parse_module(text), [np.array([3, 11])])


def test_a_rank_that_grows_with_each_trip_is_refused():
    model = parse_model("""g (int64 n, float[3] x) => (y) <int64[1] front = {0}> {
      y = Loop(n, "", x) <body = b (int64 i, bool c, v) => (bool c, w) { w = Unsqueeze(v, front) }>
    }""")
    with pytest.raises(xdsl_onnx.Error, match="node 'y'.*rank grows"):
        xdsl_onnx.lower(xdsl_onnx.load(model), to="linalg", plain=True)


def test_a_step_of_the_least_integer_takes_one_element():
    operands = [floats(5), *(np.array([n]) for n in (-1, -9, 0, -(2**63)))]
    assert_lowered_rightly(*node_model("Slice", operands))


def test_a_body_that_is_invalid_is_an_error_only_if_it_runs():
    model = parse_model("""g (float[T] x, float[0] z) => (y) <float zero = {0}> {
      y = Scan<num_scan_inputs = 2, body = b (s, p, q) => (r) { r = Add(s, q) }>(zero, x, z) }""")
    assert_lowered_rightly(model, [floats(0), floats(0)])
    with pytest.raises(xdsl_onnx.Error):
        xdsl_onnx.run(to_linalg(xdsl_onnx.load(model)), [floats(1), floats(0)])
