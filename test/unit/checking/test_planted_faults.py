"""Faults planted in rules and in lowered text: each is traced to its node and reproduced."""

import pytest
from checking_support import Checker, plant, with_attributes

from xdsl_onnx.dialects.onnx import ops
from xdsl_onnx.lowering.torch.rules.registry import lower_as

CNN = """
cnn (float[N,2,H,W] x) => (float[N,3] y)
<float[2,2,2,2] w = {1,-2,0.5,3, -1,0.25,2,-3, 0.75,1,-1,2, -0.5,1.5,-2,1}, float[2] b = {0.5,-1},
 float[2] scale = {1.5,0.5}, float[2] mean = {0.25,-1}, float[2] var = {0.01,2},
 int64[8] pads = {0,0,1,0, 0,0,0,2}, float[3,2] m = {1,2,-3,0.5,-1,0.25}, float[3] c = {1,2,3}> {
  [pad] p = Pad <mode = "reflect"> (x, pads)
  [conv] v = Conv <auto_pad = "SAME_UPPER"> (p, w, b)
  [norm] n = BatchNormalization (v, scale, b, mean, var)
  [max] q = MaxPool <kernel_shape = [2,2], pads = [0,0,1,1]> (n)
  [leaky] l = LeakyRelu <alpha = 0.2> (q)
  [average] a = AveragePool <kernel_shape = [3,3], pads = [1,1,1,1], strides = [2,2]> (l)
  [global] g = GlobalAveragePool (a)
  [flat] f = Flatten (g)
  [gemm] y = Gemm <transB = 1, alpha = 0.5, beta = 2.0> (f, m, c)
}"""

BLOCK = """
block (int64[B,T] ids, float[B,T,4] x) => (float[B,T,4] y, int64[B,T,1] best)
<float[3,4] table = {1,2,3,4, -1,0.5,0,2, 0.25,-3,1,1}, float[4] gain = {1,2,0.5,1.5},
 float two = {2}, int64 axis = {1}> {
  [embed] e = Gather (table, ids)
  [minus] d = Sub (e, x)
  [layer] n = LayerNormalization (d, gain)
  [gelu] g = Gelu (n)
  [turn] t = Transpose <perm = [0,2,1]> (g)
  [scores] s = MatMul (g, t)
  [root] r = Sqrt (two)
  [scaled] k = Div (s, r)
  [softmax] p = Softmax (k)
  [mix] m = MatMul (p, x)
  [total] y = CumSum (m, axis)
  [round] o = Round (x)
  [best] best = ArgMax <axis = 2> (o)
}"""

SIZES = """
sizes (float[N,M] x, int32[N,M] i, int32[N,M] j) => (float[?,?] y, int32[N,M] z)
<int64[1] zero = {0}, int64[1] one = {1}> {
  [shape] s = Shape <start = 1> (x)
  [less] e = Sub (s, one)
  [cut] y = Slice (x, zero, e, one)
  [quotient] q = Div (i, j)
  [rest] z = Mod (q, j)
}"""

FLOW = """
flow (float[3] x, float[3] h, int64 trips, bool flag) => (float[3] y, float[?,3] all) {
  [loop] last, all = Loop (trips, "", h) <body = step (int64 i, bool go, float[3] s)
      => (bool go, float[3] next, float[3] seen) {
    [decay] d = Sub (s, x)
    [squash] next = Tanh (d)
    [seen] seen = Neg (next)
  }>
  [choose] y = If (flag) <
    then_branch = yes () => (float[3] a) { [exp] a = Exp (last) },
    else_branch = no () => (float[3] b) { [abs] b = Abs (last) }>
}"""


def swapped(rule, aten, op, a, b):
    return rule(aten, op, b, a)


def skipped(rule, aten, op, x, *_):
    return x


def zero_filled(rule, aten, op, x):
    return with_attributes(pads=[0] * 4)(rule, aten, op, aten.pad(x, [0, 1, 0, 1], "constant", 0.0))


def pads_exchanged(rule, aten, op, x, pads, *rest):
    widths = pads.ints()
    return rule(aten, op, x, aten.from_sizes(widths[4:] + widths[:4]), *rest)


def away_from_zero(rule, aten, op, x):
    return aten.sign(x) * aten.floor(aten.abs(x) + 0.5)


def lowered_as(operator):
    return lambda rule, aten, op, *operands: lower_as(aten, operator, *operands)


def floored(rule, aten, op, a, b):
    return rule(aten, op, a - lower_as(aten, ops.Mod, a, b), b) if a.dtype.is_integer else a / b


def one_trip_less(rule, aten, op, trips, *rest):
    return rule(aten, op, trips - 1, *rest)


IN_RULES = {
    "wrong pad side": (CNN, "pad", "Pad", pads_exchanged),
    "wrong pad mode": (CNN, "pad", "Pad", with_attributes(mode="edge")),
    "odd cell in front": (CNN, "conv", "Conv", with_attributes(auto_pad="SAME_LOWER")),
    "bias dropped": (
        CNN,
        "conv",
        "Conv",
        lambda rule, aten, op, x, w, b: rule(aten, op, x, w, None),
    ),
    "wrong epsilon": (CNN, "norm", "BatchNormalization", with_attributes(epsilon=1e-3)),
    "zero fill in a max pool": (CNN, "max", "MaxPool", zero_filled),
    "default slope": (CNN, "leaky", "LeakyRelu", with_attributes(alpha=0.01)),
    "node skipped": (CNN, "leaky", "LeakyRelu", skipped),
    "pads counted": (CNN, "average", "AveragePool", with_attributes(count_include_pad=1)),
    "ceil mode": (CNN, "average", "AveragePool", with_attributes(ceil_mode=1)),
    "beta ignored": (CNN, "gemm", "Gemm", with_attributes(beta=1.0)),
    "negative indices": (BLOCK, "embed", "Gather", lambda _, aten, op, x, i: aten.embedding(x, i)),
    "swapped operands": (BLOCK, "minus", "Sub", swapped),
    "approximate gelu": (BLOCK, "gelu", "Gelu", with_attributes(approximate="tanh")),
    "folded wrongly": (BLOCK, "root", "Sqrt", lowered_as(ops.Reciprocal)),
    "wrong axis": (BLOCK, "softmax", "Softmax", with_attributes(axis=1)),
    "exclusive sum": (BLOCK, "total", "CumSum", with_attributes(exclusive=1)),
    "halves away from zero": (BLOCK, "round", "Round", away_from_zero),
    "last of a tie": (BLOCK, "best", "ArgMax", with_attributes(select_last_index=1)),
    "size of another axis": (SIZES, "shape", "Shape", with_attributes(start=0, end=1)),
    "floor division": (SIZES, "quotient", "Div", floored),
    "sign of the remainder": (SIZES, "rest", "Mod", with_attributes(fmod=1)),
    "inside a loop body": (FLOW, "decay", "Sub", swapped),
    "one trip less": (FLOW, "loop", "Loop", one_trip_less),
    "inside the second branch": (FLOW, "abs", "Abs", lowered_as(ops.Relu)),
}

IN_TEXT = {
    "wrong pad side": (
        CNN,
        "conv",
        ("ListConstruct", "%int0, %int1, %int0", "%int1, %int0, %int0"),
    ),
    "zero fill in a max pool": (CNN, "max", ("aten.pad", "%float-inf", "%float0.000000e00")),
    "another weight": (CNN, "conv", ("2x2x2x2", "-2.0", "-2.5")),
    "another slope": (CNN, "leaky", ("constant.float", " 0.2", " 0.3")),
    "another op": (BLOCK, "minus", ("aten.sub.Tensor", "aten.add.Tensor")),
    "log for softmax": (BLOCK, "softmax", ("aten.softmax", "aten.log_softmax")),
    "floor for round": (BLOCK, "round", ("aten.round", "aten.floor")),
    "least for greatest": (BLOCK, "best", ("aten.argmax", "aten.argmin")),
    "inside a loop body": (FLOW, "squash", ("aten.tanh", "aten.sigmoid")),
    "inside a branch": (FLOW, "exp", ("aten.exp", "aten.expm1")),
}


@pytest.fixture
def checker(tmp_path, monkeypatch, capsys):
    return Checker(tmp_path, monkeypatch, capsys)


@pytest.mark.parametrize("graph", [CNN, BLOCK, SIZES, FLOW], ids=lambda text: text.split()[0])
def test_without_a_fault_the_models_pass(checker, graph):
    checker.save(graph)
    checker.lower()
    for result in (checker.result(), checker.result("--lowered", "lowered.mlir")):
        assert (result["verdict"], len(result["runs"]), result["warnings"]) == ("agree", 3, [])


def assert_traced(checker, node, *arguments):
    result = checker.result("--reproducer", "test.mlir", *arguments)
    assert (result["verdict"], result["fault"]["node"]) == ("fault", node)
    status, out, _ = checker.run_test("test.mlir")
    assert status == 1 and f"onnx.{result['fault']['op_type']}" in out.splitlines()[-1]
    assert (checker.folder / "test.mlir").stat().st_size < 4000


@pytest.mark.parametrize("name", IN_RULES)
def test_fault_in_a_rule(checker, name):
    graph, node, op_type, change = IN_RULES[name]
    checker.save(graph)
    with pytest.MonkeyPatch.context() as planted:
        plant(planted, op_type, change)
        assert_traced(checker, node)
    assert checker.run_test("test.mlir")[0] == 0, "the reproducer passes once the rule is mended"


@pytest.mark.parametrize("name", IN_TEXT)
def test_fault_in_lowered_text(checker, name):
    graph, node, edit = IN_TEXT[name]
    checker.save(graph)
    checker.lower(edit)
    assert_traced(checker, node, "--lowered", "lowered.mlir")
    checker.lower(edit, debuginfo=False)
    assert checker.result("--lowered", "lowered.mlir")["fault"]["node"] == node
