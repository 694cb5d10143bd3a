"""xdsl-onnx-check: inputs, tolerances, references, edited text, and rounding against faults."""

import numpy as np
import pytest
from checking_support import Checker, plant, with_attributes

from xdsl_onnx.checking.comparing import onnxruntime_engine
from xdsl_onnx.checking.comparing.tolerance import Tolerance, compare
from xdsl_onnx.checking.reports import plot

CHAIN = """
chain (float[4,8] x, float[4,8] z) => (float[4,8] y) {
  [tanh] a = Tanh (x)
  [minus] b = Sub (a, z)
  [relu] c = Relu (b)
  [angle] y = Atan (c)
}"""

# 0.3 is no float, so x * 5 lands on either side of 1.5 depending on how it is rounded.
QUANTIZED = """
quantized (float[4] x) => (float[4] y) <float five = {5}, float step = {1}> {
  [scale] a = Mul (x, five)
  [quantize] q = QuantizeLinear (a, step)
  [restore] d = DequantizeLinear (q, step)
  [exp] y = Exp (d)
}"""
ON_A_BOUNDARY = ("--input", "x=[0.3,0.1,0.9,0.75]")
TENSOR = "!torch.vtensor<[4,8],f32>"


@pytest.fixture
def checker(tmp_path, monkeypatch, capsys):
    return Checker(tmp_path, monkeypatch, capsys)


def scaled_by(factor):
    return lambda rule, aten, op, *operands: rule(aten, op, *operands) * factor


def shapes(result):
    return [list(run["inputs"].values()) for run in result["runs"]]


def test_the_report_names_the_node_its_ops_and_the_worst_element(checker, monkeypatch):
    checker.save("g (float[3] x) => (float[3] y) { [leaky] y = LeakyRelu <alpha = 0.5> (x) }")
    plant(monkeypatch, "LeakyRelu", with_attributes(alpha=0.25))
    result = checker.result("--input", "[1,-2,-8]")
    assert result["fault"] == result["first_divergence"]
    fault = result["fault"]
    assert (fault["node"], fault["attributes"]) == ("leaky", {"alpha": 0.5})
    assert (fault["torch_ops"], fault["wrong_elements"]) == (["torch.aten.leaky_relu"], 2)
    assert [fault["worst"][key] for key in ("index", "expected", "actual")] == [[2], -4, -2]


def test_amplified_rounding_is_no_fault(checker, monkeypatch):
    checker.save(QUANTIZED)
    plant(monkeypatch, "Mul", scaled_by(1 - 2e-7))
    result = checker.result(*ON_A_BOUNDARY)
    assert (result["verdict"], result["fault"]) == ("rounding", None)
    assert result["first_divergence"]["node"] == "quantize"
    assert not result["runs"][0]["outputs"]["y"]["agrees"]


def test_a_fault_behind_amplified_rounding_is_found(checker, monkeypatch):
    checker.save(QUANTIZED)
    plant(monkeypatch, "Mul", scaled_by(1 - 2e-7))
    plant(monkeypatch, "Exp", scaled_by(1.01))
    result = checker.result(*ON_A_BOUNDARY)
    assert (result["first_divergence"]["node"], result["fault"]["node"]) == ("quantize", "exp")


def test_rounding_inside_a_quantizer_is_no_fault_but_a_wrong_tie_is(checker, monkeypatch):
    checker.save("g (float[2] x, float s) => (uint8[2] y) { [quantize] y = QuantizeLinear (x, s) }")
    plant(monkeypatch, "QuantizeLinear", lambda f, a, op, x, *rest: f(a, op, x * (1 - 3e-7), *rest))
    assert checker.result("--input", "[0.15,1]", "--input", "0.1")["verdict"] == "rounding"
    assert checker.result("--input", "[1.5,1]", "--input", "1")["verdict"] == "fault"


def test_rounding_in_a_folded_node_is_no_fault(checker, monkeypatch):
    checker.save("""g (float[2] x) => (float[2] y) <float nine = {9}> {
        [root] r = Sqrt (nine)  [floor] f = Floor (r)  [add] y = Add (x, f) }""")
    plant(monkeypatch, "Sqrt", scaled_by(1 - 2e-7))
    result = checker.result()
    assert (result["verdict"], result["first_divergence"]["node"]) == ("rounding", "floor")


def test_a_fault_in_tiny_values_that_are_scaled_up_is_no_rounding(checker, monkeypatch):
    checker.save("""g (float[8] x) => (float[8] y) <float tiny = {1e-8}> {
        [down] a = Mul (x, tiny)  [abs] b = Abs (a)  [up] y = Div (b, tiny) }""")
    plant(monkeypatch, "Abs", scaled_by(2))
    assert checker.result()["fault"]["node"] == "abs"


def test_a_fault_that_no_output_shows_is_reported(checker, monkeypatch):
    checker.save("g (float[8] x) => (float[8] y) { [exp] e = Exp (x)  y = Sign (e) }")
    plant(monkeypatch, "Exp", scaled_by(2))
    status, out, _ = checker.run("model.onnx")
    assert status == 1 and "'exp'" in out and "no output shows it" in out


def test_tolerances_can_be_set(checker, monkeypatch):
    checker.save(CHAIN)
    plant(monkeypatch, "Atan", scaled_by(1 + 2e-5))
    assert checker.result()["fault"]["node"] == "angle"
    assert checker.result("--rtol", "1e-4")["verdict"] == "agree"
    plant(monkeypatch, "Atan", scaled_by((1 + 3e-7) / (1 + 2e-5)))
    assert checker.result()["verdict"] == "agree"
    assert checker.result("--rtol", "1e-8", "--atol", "0")["fault"]["node"] == "angle"
    assert checker.run("model.onnx", "--rtol", "-1")[0] == 2


@pytest.mark.parametrize(
    ("actual", "expected", "dtype", "agrees"),
    [
        ([np.nan, np.inf, -0.0], [np.nan, np.inf, 0.0], "f4", True),
        ([np.nan, 1], [1, 1], "f4", False),
        ([1, 1], [np.nan, 1], "f4", False),
        ([3e38], [np.inf], "f4", False),
        ([-np.inf], [np.inf], "f4", False),
        ([1.001], [1], "f2", True),
        ([1.001], [1], "f4", False),
        ([1.00001], [1], "f8", False),
        ([1.1, -1e38, 1], [1, -1e38, 1], "f4", False),
        ([2**62 + 1], [2**62], "i8", False),
        ([0], [255], "u1", False),
        ([True], [False], "?", False),
        (["a"], ["b"], "O", False),
        ([[1]], [1], "f4", False),
    ],
)
def test_comparison(actual, expected, dtype, agrees):
    difference = compare(np.array(actual, dtype), np.array(expected, dtype), Tolerance())
    assert difference.is_wrong != agrees


def test_a_splat_larger_than_memory_is_compared():
    one, two = (np.broadcast_to(np.float32(n), (10**6, 10**6)) for n in (1, 2))
    assert compare(one, two, Tolerance()).is_wrong


@pytest.mark.parametrize(
    ("body", "warning"),
    [
        ("y = Sub (x, x)", "within the tolerance of zero"),
        ("d = Sub (x, x)  y = Div (d, d)", "NaN"),
        ("d = Sub (x, x)  y = Exp (d)", "constant"),
    ],
)
def test_a_pass_that_proves_little_warns(checker, body, warning):
    checker.save(f"g (float[8] x) => (float[8] y) {{ {body} }}")
    status, _, err = checker.run("model.onnx")
    assert status == 0 and warning in err and "proves little" in err


def test_dynamic_sizes_vary_and_can_be_fixed(checker):
    checker.save("g (float[N,M] x, float[M] b) => (float[N,M] y) { y = Add (x, b) }")
    assert len({x for x, _ in shapes(checker.result())}) == 3
    assert shapes(checker.result("--dim", "M=4", "--samples", "1")) == [
        ["float32[2,4]", "float32[4]"]
    ]
    assert {b for _, b in shapes(checker.result("--input", "x=iota:1x3"))} == {"float32[3]"}
    assert shapes(checker.result("--shape", "x=5x2", "--bind", "b=[1,2]"))[0] == ["float32[5,2]"]


@pytest.mark.parametrize(
    "graph",
    [
        "(float[N,3] x, int64[K] i) => (float[K,3] y) { r = Relu (x)  y = Gather (r, i) }",
        "(float[N,M] x, int64[3] s) => (float[?,?,?] y) { y = Reshape (x, s) }",
        "(float[3,4,5] x, int64[2] a) => (float[?,?,?] y) { y = ReduceSum (x, a) }",
        '(float[3,4] x, int64[4] p) => (float[?,?] y) { y = Pad <mode = "reflect"> (x, p) }',
        "(float[9] x, int64[2] s) => (float[?] y, float[?] z) { y, z = Split (x, s) }",
        "(int32[64] a, int32[64] b) => (int32[64] y) { y = Div (a, b) }",
        "(float[8] x) => (float[8] y) { y = Log (x) }",
        "(float[A,B] x, float[C,3] w) => (float[A,3] y) { y = MatMul (x, w) }",
        "(float[2,K] x, float[13,3] w) => (float[2,3] y) { y = MatMul (x, w) }",
        "(float[1,32,H,W] x) => (float[1,?,?,?] y) { y = SpaceToDepth <blocksize = 32> (x) }",
        "(float[N,K] x, float[2] s) => (float[N,2] y) { y = LayerNormalization (x, s) }",
        "(seq(float[2]) s) => (float[?] y) { y = ConcatFromSequence <axis = 0> (s) }",
    ],
)
def test_inputs_that_are_made_up_are_valid(checker, graph):
    checker.save(f"g {graph}")
    result = checker.result()
    assert (result["verdict"], len(result["runs"]), result["warnings"]) == ("agree", 3, [])


def test_inputs_follow_the_seed(checker, monkeypatch):
    checker.save(CHAIN)
    plant(monkeypatch, "Atan", scaled_by(2))
    assert checker.result() == checker.result() != checker.result("--seed", "1")


def test_both_sides_get_the_same_random_numbers(checker, monkeypatch):
    checker.save("""g (float[8] x) => (float[8] y) {
        n = RandomNormalLike (x)  b = Bernoulli (n)  [add] y = Sum (x, n, b) }""")
    assert checker.result()["verdict"] == "agree"
    plant(monkeypatch, "Sum", scaled_by(2))
    assert checker.result()["fault"]["node"] == "add"


@pytest.mark.parametrize("reference", ["interpreter", "onnxruntime"])
def test_a_reference_that_cannot_run_does_not_blame_the_lowering(checker, reference):
    checker.save("g (float[3] x, int64[1] i) => (float[1] y) { y = Gather (x, i) }")
    status, out, err = checker.run("model.onnx", "--input", "i=[7]", "--reference", reference)
    assert (status, out) == (1, "") and "the reference" in err and "cannot run the model" in err
    assert checker.result("--input", "i=[7]")["verdict"] == "unchecked"


def test_inputs_that_only_numpy_takes_do_not_blame_the_lowering(checker):
    checker.save("g (float[N,K] x, float[2] s) => (float[N,2] y) { y = LayerNormalization (x, s) }")
    assert checker.result("--input", "x=iota:3x1")["verdict"] == "unchecked"


@pytest.mark.parametrize("flags", [("--reference", "onnxruntime"), ("--backend", "torch")])
def test_other_runtimes(checker, monkeypatch, flags):
    checker.save(QUANTIZED)
    assert checker.result(*flags, "--bind", "x=[1,0.2,0.4,0]")["verdict"] == "agree"
    plant(monkeypatch, "Mul", scaled_by(1 - 2e-7))
    assert checker.result(*flags, *ON_A_BOUNDARY)["verdict"] == "rounding"
    plant(monkeypatch, "Exp", scaled_by(1.01))
    assert checker.result(*flags, "--reproducer", "test.mlir")["fault"]["node"] == "exp"
    assert checker.run_test("test.mlir")[0] == 1


def test_a_missing_device_is_no_fault(checker):
    checker.save(CHAIN)
    status, out, err = checker.run("model.onnx", "--backend", "torch", "--device", "nowhere")
    assert (status, out) == (1, "") and "cannot run on device 'nowhere'" in err


def test_missing_extras_say_how_to_install_them(checker, monkeypatch):
    checker.save(CHAIN)
    for module in (plot, onnxruntime_engine):
        monkeypatch.setattr(module, "find_spec", lambda name: None)
    assert "xdsl-onnx[plot]" in checker.run("model.onnx", "--plot", "a.png")[2]
    assert "xdsl-onnx[onnxruntime]" in checker.run("model.onnx", "--reference", "onnxruntime")[2]


def test_the_plot_marks_the_tolerance_and_the_divergence(checker, monkeypatch):
    checker.save(CHAIN)
    plant(monkeypatch, "Relu", scaled_by(2))
    assert checker.run("model.onnx", "--plot", "error.svg")[0] == 1
    picture = (checker.folder / "error.svg").read_text()
    assert "tolerance" in picture and "first divergence: node 'relu'" in picture


def inserted(op, operand, name, location):
    """An edit that puts an op in front of the line that it is applied to."""
    return f"%{name} = torch.aten.{op} {operand} : {TENSOR} -> {TENSOR}{location}\n"


@pytest.mark.parametrize("debuginfo", [True, False])
@pytest.mark.parametrize(
    ("node", "edits"),
    [
        ("minus", [("aten.sub", "%0, %z", "%z, %0")]),
        ("relu", [("%2 = torch.aten.relu", "// "), ("aten.atan", "%2", "%1")]),
        ("relu", [("aten.atan", "%2", "%n"), ("%3 =", inserted("neg", "%2", "n", "") + "%3 =")]),
        ("relu", [("aten.relu", "%1", "%0")]),
        (None, [("return", "%3", "%2")]),
    ],
    ids=["swapped", "deleted", "inserted", "rewired", "another output"],
)
def test_edits_are_traced(checker, node, edits, debuginfo):
    checker.save(CHAIN)
    checker.lower(*edits, debuginfo=debuginfo)
    result = checker.result("--lowered", "lowered.mlir", "--reproducer", "test.mlir")
    assert result["fault"]["node"] == node
    assert checker.run_test("test.mlir")[0] == 1


def test_text_that_differs_only_inside_is_no_fault(checker):
    """The subtraction is turned round, and the next node undoes that."""
    checker.save(CHAIN)
    undo = inserted("neg", "%1", "n", ' loc("relu")') + "%2 ="
    harmless = [("aten.sub", "%0, %z", "%z, %0"), ("aten.relu", "%1", "%n"), ("%2 =", undo)]
    checker.lower(*harmless)
    assert checker.result("--lowered", "lowered.mlir")["verdict"] == "agree"
    checker.lower(*harmless, ("aten.atan", "aten.tanh"))
    assert checker.result("--lowered", "lowered.mlir")["fault"]["node"] == "angle"


def test_text_that_was_lowered_for_fixed_sizes(checker):
    checker.save(CHAIN)
    checker.lower()
    checker.save(CHAIN.replace("4,8", "N,M"))
    result = checker.result("--lowered", "lowered.mlir")
    assert (result["verdict"], shapes(result)[0]) == ("agree", ["float32[4,8]"] * 2)
    err = checker.run("model.onnx", "--lowered", "lowered.mlir", "--input", "x=iota:2x2")[2]
    assert "input 'x' must be float32[4,8]" in err


def test_a_false_type_in_the_text_is_a_fault(checker):
    checker.save(CHAIN)
    false = TENSOR.replace("4,8", "8,4")
    checker.lower(("aten.relu", f"-> {TENSOR}", f"-> {false}"), ("aten.atan", TENSOR, false))
    fault = checker.result("--lowered", "lowered.mlir")["fault"]
    assert fault["node"] == "relu" and "its type is float32[8,4]" in fault["summary"]


def test_text_that_cannot_be_compared_is_refused(checker):
    checker.save(CHAIN)
    checker.lower(("aten.atan", "aten.lgamma"))
    status, _, err = checker.run("model.onnx", "--lowered", "lowered.mlir")
    assert status == 1 and "cannot run the lowered model" in err
    checker.save("g (float[4,8] x) => (float[4,8] y) { y = Relu (x) }")
    assert (
        "takes 2 inputs instead of 1" in checker.run("model.onnx", "--lowered", "lowered.mlir")[2]
    )
    assert "lowered already" in checker.run("lowered.mlir")[2]
    assert checker.run("model.onnx", "--lowered", "absent.mlir")[2].startswith("absent.mlir: error")


def test_a_reproducer_of_a_large_node_is_small(checker, monkeypatch):
    checker.save("""g (float[1,64,56,56] x, float[64,64,3,3] w) => (float[1,64,?,?] y) {
        r = Relu (x)  [conv] y = Conv <pads = [0,0,1,1]> (r, w) }""")
    plant(monkeypatch, "Conv", with_attributes(pads=[1, 1, 0, 0]))
    checker.result("--reproducer", "test.mlir")
    text = (checker.folder / "test.mlir").read_text()
    assert "Relu" not in text and "56" not in text and "64x" not in text
    assert checker.run_test("test.mlir")[0] == 1


def test_a_reproducer_keeps_the_values_that_it_needs(checker, monkeypatch):
    checker.save('g (float[2] x) => (float[2] y) { ["RUN: false"] y = Abs (x) }')
    plant(monkeypatch, "Abs", lambda rule, aten, op, x: aten.clamp(rule(aten, op, x), None, 100))
    checker.result("--input", "[0.1,1000]", "--reproducer", "test.mlir")
    text = (checker.folder / "test.mlir").read_text()
    assert "[1000.0]" in text and text.count("RUN:") == 1
    assert checker.run_test("test.mlir")[0] == 1


@pytest.mark.parametrize(
    ("other", "status"),
    [
        ("(float[2] b, float[2] a) => (z, y) { y = Sub(a, b)  z = Neg(a) }", 0),
        ("(float[2] b, float[2] a) => (y, z) { y = Sub(b, a)  z = Neg(b) }", 1),
        ("(float[2] a, float[2] b) => (z, y) { z = Sub(a, b)  y = Neg(a) }", 1),
        ("(float[2] b, float[2] c) => (y, z) { y = Sub(b, c)  z = Neg(b) }", 1),
        ("(float[2] p, float[2] q) => (u, v) { u = Sub(p, q)  v = Neg(p) }", 0),
    ],
)
def test_inputs_and_outputs_are_paired_by_name(checker, other, status):
    checker.save(f"g {other}")
    (checker.folder / "model.onnx").rename("other.onnx")
    checker.save("g (float[2] a, float[2] b) => (y, z) { y = Sub(a, b)  z = Neg(a) }")
    found, _, errors = checker.run("model.onnx", "--lowered", "other.onnx")
    assert found == status and "internal" not in errors
