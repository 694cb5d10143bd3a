"""The machine: inputs, control flow, limits, and what it offers the checker."""

import subprocess
import sys
import weakref

import numpy as np
import pytest

from support import iota, node_model, parse_model
from xdsl_onnx import Error, lower
from xdsl_onnx.interpreter import captured_values, evaluate, run, trace
from xdsl_onnx.interpreter.onnx.registry import custom_kernel
from xdsl_onnx.loading import read_model
from xdsl_onnx.text import parse_module


def module_of(graph):
    return read_model(parse_model(graph))


ADD = "g (float[N,2] x, int8[N] k) => (float[N,2] y) { y = Add(x, x) }"
LOOP = """g (int64 n, bool go, float x) => (float y, float[?] all) {
  y, all = Loop(n, go, x) <body = b (int64 i, bool c, float v) => (bool d, float w, float s) {
    d = Identity(c)
    w = Add(v, x)
    s = Identity(w) }> }"""
TORCH_LOOP = """
func.func @main(%n: !torch.int, %x: !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32> {
  %true = torch.constant.bool true
  %y = torch.prim.Loop %n, %true, init(%x) {
  ^bb0(%i: !torch.int, %v: !torch.vtensor<[2],f32>):
    %w = func.call @square(%v) : (!torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32>
    torch.prim.Loop.condition %true, iter(%w : !torch.vtensor<[2],f32>)
  } : (!torch.int, !torch.bool, !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32>
  return %y : !torch.vtensor<[2],f32>
}
func.func @square(%x: !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32> {
  %y = torch.aten.mul.Tensor %x, %x : !torch.vtensor<[2],f32>, !torch.vtensor<[2],f32>
    -> !torch.vtensor<[2],f32>
  return %y : !torch.vtensor<[2],f32>
}"""


def test_plain_lists_take_the_declared_type_and_dimension_names_bind_nothing():
    (y,) = run(module_of(ADD), {"k": [1.0, 2, 3], "x": [[1, 0.1]]})
    assert y.dtype == np.float32
    assert y.tolist() == [[2, np.float32(0.2)]]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([[[1, 2]]], "1 inputs were given for 2"),
        ({"x": [[1, 2]], "z": [1]}, "there is no input 'z'; input 'k' is missing"),
        ([np.ones((1, 2)), [1]], r"must be float32\[\?,2\], not float64\[1,2\]"),
        ([[1, 2], [1]], r"not float32\[2\]"),
        ([[[1, 2, 3]], [1]], r"not float32\[1,3\]"),
        ([[[1, 1e40]], [1]], "1e\\+40 does not fit"),
        ([[[1, 2]], [200]], "200 does not fit"),
        ([[[1, 2]], [0.5]], "0.5 does not fit"),
        ([[[1, 2], [3]], [1]], "input 'x' must be"),
        ([[["a", "b"]], [1]], r"not string\[1,2\]"),
        ([None, [1]], "not nothing"),
        (np.ones((2, 2)), "must be a list, or a dict"),
    ],
)
def test_unfit_inputs_are_refused(inputs, message):
    with pytest.raises(Error, match=message):
        run(module_of(ADD), inputs)


def test_outputs_are_fresh_and_writable():
    module = module_of("""g (float[2] x) => (float[2] a, float[2] b, float[2] c, float[2] d) {
      a = Identity(x)
      b = Constant<value = float[2] {1, 2}>()
      c = Neg(x)
      d = Identity(c) }""")
    x = iota(2)
    for output in (outputs := run(module, [x])):
        output += 10
    assert [y.tolist() for y in (x, *outputs)] == [[1, 2], [11, 12], [11, 12], [9, 8], [9, 8]]


def test_a_value_is_freed_after_its_last_use():
    steps = trace(
        module_of("g (float[2] x) => (float[2] c) {a=Neg(x) b=Neg(a) c=Neg(b)}"), [[1, 2]]
    )
    first = weakref.ref(next(steps).results[0])
    next(steps)
    assert first() is not None
    next(steps)
    assert first() is None


def test_a_trace_gives_nested_ops_first_and_returns_the_outputs():
    steps, seen = trace(module_of(LOOP), [2, True, 3]), []
    with pytest.raises(StopIteration) as stop:
        while True:
            step = next(steps)
            if step.op.name in ("onnx.Add", "onnx.Loop"):
                seen.append((step.op.name, step.results[0].item()))
    assert seen == [("onnx.Add", 6), ("onnx.Add", 9), ("onnx.Loop", 9)]
    assert stop.value.value[1].tolist() == [6, 9]


def test_one_op_is_replayed_with_its_captured_values():
    loop = next(op for op in module_of(LOOP).walk() if op.name == "onnx.Loop")
    (x,) = captured_values(loop)
    y, _ = evaluate(loop, [np.array(2), np.array(True), np.array(1.0)], {x: np.array(100.0)})
    assert y == 201


def test_a_loop_without_trips_gives_an_empty_scan_output():
    y, every = run(module_of(LOOP), [5, False, 3])
    assert (y, every.shape, every.dtype) == (3, (0,), np.float32)


def test_torch_loops_and_calls():
    assert run(parse_module(TORCH_LOOP), [2, [2, 3]])[0].tolist() == [16, 81]


@pytest.mark.parametrize(
    ("module", "inputs"),
    [(lambda: module_of(LOOP), [5, True, 1]), (lambda: parse_module(TORCH_LOOP), [5, [1, 1]])],
)
def test_loop_trips_are_limited(module, inputs):
    run(module(), inputs, max_trips=5)
    with pytest.raises(Error, match="limit of 4 loop trips"):
        run(module(), inputs, max_trips=4)


def test_a_loop_that_is_sure_to_exceed_the_limit_makes_no_trip():
    seen = []
    with pytest.raises(Error, match="loop trips"):
        seen.extend(step.op.name for step in trace(module_of(LOOP), [2**62, True, 1]))
    assert "onnx.Add" not in seen


def test_a_loop_that_never_meets_its_condition_is_stopped():
    module = module_of(LOOP.replace("Identity(c)", "Equal(v, v)"))
    with pytest.raises(Error, match="limit of 9 loop trips"):
        run(module, [2**62, True, 1], max_trips=9)


def test_endless_recursion_is_refused():
    text = "func.func @f() { func.call @f() : () -> ()\n return }"
    with pytest.raises(Error, match="nests calls"):
        run(parse_module(text), [])


def test_a_torch_result_must_have_its_declared_type():
    module = parse_module("""
    func.func @main(%x: !torch.vtensor<[?],f32>) -> !torch.vtensor<[2],f32> {
      %y = torch.aten.relu %x : !torch.vtensor<[?],f32> -> !torch.vtensor<[2],f32> loc("act")
      return %y : !torch.vtensor<[2],f32>
    }""")
    with pytest.raises(Error, match=r"node 'act'.*gave float32\[3\], but its type is float32\[2\]"):
        run(module, [[1, 2, 3]])


def test_a_failure_names_the_node():
    model, inputs = node_model("Gather", [iota(3), np.array([7])])
    with pytest.raises(Error, match=r"node 'node' \(onnx.Gather\): .*index 7 is out of bounds"):
        run(read_model(model), inputs)


HUGE = np.array([10**6, 10**6])


BOTH_DIALECTS = pytest.mark.parametrize("prepared", [lambda m: m, lower], ids=["onnx", "torch"])


@BOTH_DIALECTS
def test_a_huge_splat_stays_compact(prepared):
    module = module_of("""g (int64[2] s, int64[1] i) => (float[?,?] y, int64 n) {
      big = ConstantOfShape<value = float[1] {7}>(s)
      turned = Transpose(big)
      n = Size(turned)
      zero = Constant<value = int64[1] {0}>()
      y = Slice(turned, zero, i) }""")
    y, n = run(prepared(module), [HUGE, [1]])
    assert (y.shape, y[0, 9], n) == ((1, 10**6), 7, 10**12)


@pytest.mark.parametrize(
    "body",
    [
        "y = Expand(x, s)",
        "big = Expand(x, s) y = ReduceSum(big)",
        "y = Tile(x, s)",
        "p = Concat<axis = 0>(s, s) y = Pad(x, p)",
        'y = Resize(x, "", "", s)',
        "m = Constant<value = int64[2] {1, 0}>() k = Pow(s, m) a = Tile(x, k) b = Transpose(a) "
        "y = Add(a, b)",
    ],
)
@BOTH_DIALECTS
def test_a_huge_allocation_is_refused(body, prepared):
    module = module_of(f"g (float[1,1] x, int64[2] s) => (float[?,?] y) {{ {body} }}")
    with pytest.raises(Error, match="needs [0-9,]+ bytes, over the limit.*--max-memory"):
        run(prepared(module), [[[1]], HUGE])


def test_the_memory_limit_counts_the_values_alive_at_once():
    chain = module_of("g (float[100] x) => (float[100] d) {a=Neg(x) b=Neg(a) c=Neg(b) d=Neg(c)}")
    fan = module_of("g (float[100] x) => (float[100] d) {a=Neg(x) b=Neg(a) c=Neg(b) d=Sum(a,b,c)}")
    run(chain, [iota(100)], max_memory=1200)
    with pytest.raises(Error, match="over the limit of 1,200"):
        run(fan, [iota(100)], max_memory=1200)


def test_random_numbers_follow_the_seed():
    module = module_of("""g () => (float[4] a, float[4] b) {
      a = RandomNormal<shape = [4]>()
      b = RandomNormal<shape = [4]>() }""")
    a, b = run(module, [])
    assert (a == run(module, [])[0]).all()
    assert (a != b).all()
    assert (a != run(module, [], seed=1)[0]).all()


@pytest.mark.filterwarnings("error")
def test_numpy_does_not_warn_and_its_settings_are_left_alone():
    before = np.geterr()
    steps = trace(module_of("g (float x) => (float y) { y = Log(x) }"), [0])
    assert next(steps).results[0] == -np.inf
    assert np.geterr() == before


def test_a_custom_operator_needs_a_kernel_of_its_own_domain():
    module = parse_module("""
    func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %y = "onnx.Custom"(%x) {domain_name = "test.kernels", function_name = "Relu", by = 3 : si64}
        : (tensor<2xf32>) -> tensor<2xf32>
      return %y : tensor<2xf32>
    }""")
    with pytest.raises(Error, match="no kernel for 'Relu' of domain 'test.kernels'"):
        run(module, [[-1, 2]])
    custom_kernel("test.kernels", "Relu")(lambda op, x: x * op.attribute("by"))
    assert run(module, [[-1, 2]])[0].tolist() == [-3, 6]


def test_torch_mlirs_form_runs_without_importing_onnx():
    script = '''
import sys
from xdsl_onnx import run
from xdsl_onnx.text import parse_module
module = parse_module("""
func.func @main(%x: !torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32> {
  %y = torch.operator "onnx.Relu"(%x) : (!torch.vtensor<[2],f32>) -> !torch.vtensor<[2],f32>
  return %y : !torch.vtensor<[2],f32>
}""")
print(run(module, [[-1, 2]])[0].tolist(), {"onnx", "ml_dtypes", "torch"} & set(sys.modules))
'''
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "[0.0, 2.0] set()\n", done.stderr
