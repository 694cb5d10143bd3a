"""What a check says of its own reach, of rounding, and of faults on hard values."""

import json
import sys
from pathlib import Path

import pytest
from checking_support import Checker, plant
from near_copies import FAULTY, model_of

import xdsl_onnx
from xdsl_onnx.checking.comparing.sides import Engine
from xdsl_onnx.checking.models import Settings, check_model
from xdsl_onnx.support import progress
from xdsl_onnx.text import parse_module
from xdsl_onnx.tools import opt
from xdsl_onnx.transforms.infer_shapes import infer_shapes

TWO_FUNCTIONS = "".join(
    f"""func.func @{name}(%x: tensor<3xf32>) -> tensor<3xf32> {{
  %0 = "onnx.{op}"(%x) : (tensor<3xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}}
"""
    for name, op in (("first", "Neg"), ("second", "Relu"))
)
NEVER_TAKEN = """g (float[2] x) => (float[2] y) <bool never = {0}> {
  [choice] y = If (never) <then_branch = yes () => (float[2] a) { [unseen] a = Abs (x) },
                           else_branch = no () => (float[2] b) { b = Neg (x) }> }"""


@pytest.fixture
def checker(tmp_path, monkeypatch, capsys):
    return Checker(tmp_path, monkeypatch, capsys)


def capped(rule, aten, op, x):
    return aten.clamp(rule(aten, op, x), None, 60)


def scaled_by(factor):
    return lambda rule, aten, op, *operands: rule(aten, op, *operands) * factor


def test_a_branch_that_never_ran_is_listed_and_fails_a_strict_check(checker):
    checker.save(NEVER_TAKEN)
    coverage = checker.result()["coverage"]
    assert (coverage["nodes"]["run"], coverage["nodes"]["total"]) == (2, 3)
    assert coverage["nodes"]["missed"] == ["node 'unseen' (onnx.Abs)"]
    assert coverage["branches"]["missed"] == ["the then branch of node 'choice' (onnx.If)"]
    status, out, err = checker.run("model.onnx", "--strict")
    assert status == 1 and "not covered: the then branch" in out and "never ran" in err


def test_a_branch_that_no_input_takes_is_still_run(checker):
    signature, nodes, _ = FAULTY["a branch that is rarely taken"]
    coverage = check_model(xdsl_onnx.load(model_of(signature, nodes))).coverage()
    assert len(coverage.taken) == 2 and coverage.ran == set(coverage.nodes)


def test_every_function_is_checked_or_listed(checker, monkeypatch):
    Path("two.mlir").write_text(TWO_FUNCTIONS)
    assert "2 of 2 functions" in checker.run("two.mlir")[1]
    first = parse_module(TWO_FUNCTIONS.partition("func.func @second")[0])
    Path("one.mlir").write_text(xdsl_onnx.to_text(xdsl_onnx.lower(first)))
    result = json.loads(checker.run("two.mlir", "--lowered", "one.mlir", "--json")[1])
    assert result["coverage"]["functions"]["missed"] == {"second": "the lowered text lacks it"}
    plant(monkeypatch, "Relu", capped)
    status, out, _ = checker.run("two.mlir")
    assert status == 1 and out.startswith("function @second")


@pytest.mark.parametrize(("offset", "is_ill"), [(1000, False), (0, True)])
def test_harmless_rounding_is_told_from_an_ill_conditioned_model(
    checker, monkeypatch, offset, is_ill
):
    checker.save(f"""g (float[2] x) => (float[2] y) <float five = {{5}}, float c = {{{offset}}}> {{
        a = Mul (x, five)  [step] f = Floor (a)  y = Add (f, c) }}""")
    plant(monkeypatch, "Mul", scaled_by(1 - 2e-7))
    result = checker.result("--input", "[0.2,0.3]")
    assert (result["verdict"], result["rounding"]["ill_conditioned"]) == ("rounding", is_ill)
    assert result["rounding"]["grows_at"]["node"] == "step"
    assert ("ILL-CONDITIONED" in checker.run("model.onnx", "--input", "[0.2,0.3]")[1]) == is_ill


def test_many_runs_and_outputs_fit_a_screen(checker):
    nodes = " ".join(f"y{i} = Neg (x)" for i in range(30))
    outputs = ", ".join(f"float[2] y{i}" for i in range(30))
    checker.save(f"g (float[2] x) => ({outputs}) {{ {nodes} }}")
    assert len(checker.run("model.onnx", "--samples", "9")[1].splitlines()) < 24


def test_a_long_check_shows_progress_without_a_terminal(checker, monkeypatch):
    checker.save("g (float[2] x) => (float[2] y) { a = Neg (x)  y = Abs (a) }")
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)
    assert "run 2: 1 of 2 ops" in checker.run("model.onnx")[2]


@pytest.mark.parametrize("is_text", [False, True])
def test_a_fault_on_hard_values_gets_a_reproducer_of_one_element(checker, is_text):
    checker.save("g (float[6,9] x) => (float[6,9] y) { t = Tanh (x)  [relu] y = Relu (t) }")
    with pytest.MonkeyPatch.context() as planted:
        plant(planted, "Relu", capped)
        checker.lower()
        flags = ["--lowered", "lowered.mlir"] if is_text else []
        if is_text:
            planted.undo()
        assert checker.result("--ordinary", *flags)["verdict"] == "agree"
        fault = checker.result("--reproducer", "test.mlir", *flags)["fault"]
        assert (fault["node"], fault["alone"]["values"]) == ("relu", "large values")
        text = Path("test.mlir").read_text()
        assert "tensor<1x1xf32>" in text and "--input" in text and "Tanh" not in text
        assert checker.run_test("test.mlir")[0] == 1
    assert checker.run_test("test.mlir")[0] == is_text


def test_a_run_line_sets_how_passes_are_checked(checker, monkeypatch, capsys):
    def status(*flags, source=TWO_FUNCTIONS):
        Path("in.mlir").write_text(source)
        monkeypatch.setattr(sys, "argv", ["xdsl-onnx-opt", "in.mlir", "--onnx-to-torch", *flags])
        return opt.main()

    elided = """func.func @f() -> tensor<3xf32> {
      %0 = onnx.Constant dense_resource<__elided__> : tensor<3xf32>
      return %0 : tensor<3xf32> }"""
    assert (status("--check-numerics", source=elided), status("--check-strict", source=elided)) == (
        0,
        1,
    )
    assert "error: --check-numerics proved nothing" in capsys.readouterr().err
    plant(monkeypatch, "Relu", capped)
    assert (status("--check-seed=5", "--check-samples=1"), status("--check-ordinary")) == (1, 0)
    assert (status("--check-input=[1,2,3]"), status("--check-input=[1,2,61]")) == (0, 1)
    assert status("--check-input=[1,2,61]", "--check-rtol=0.1") == 0


def test_shape_inference_does_not_swallow_a_crash(monkeypatch):
    plant(monkeypatch, "Relu", lambda *_: 1 / 0)
    with pytest.raises(xdsl_onnx.Error, match="ZeroDivisionError"):
        infer_shapes(parse_module(TWO_FUNCTIONS))


def test_the_node_that_iree_gets_wrong_is_named(checker):
    """IREE never broadcasts a dynamic size, so this text is right only on the interpreter."""
    checker.save("""g (float[N] x, float[M] z) => (float[?] y) {
        n = Neg (z)  [add] a = Add (x, n)  y = Abs (a) }""")
    vector = "!torch.vtensor<[?],f32>"
    Path("text.mlir").write_text(f"""func.func @g(%x: {vector}, %z: {vector}) -> {vector} {{
      %one = torch.constant.int 1
      %n = torch.aten.neg %z : {vector} -> {vector} loc("n")
      %a = torch.aten.add.Tensor %x, %n, %one : {vector}, {vector}, !torch.int
          -> {vector} loc("add")
      %y = torch.aten.abs %a : {vector} -> {vector} loc("y")
      return %y : {vector} }}""")
    flags = ["--lowered", "text.mlir", "--input", "x=[1]", "--input", "z=[1,2,3]"]
    assert checker.result(*flags)["verdict"] == "agree"
    assert checker.result(*flags, "--backend", "iree")["fault"]["node"] == "add"


def test_a_fault_of_a_compiler_that_more_outputs_hide_is_found():
    def compile_(function):
        """It fuses exp into its user, wrongly, unless the result of exp is an output."""
        module = function.parent_op().clone()
        for op in module.walk():
            if op.name == "torch.aten.atan" and op.operands[0].has_one_use():
                op.operands = op.operands[0].owner.operands
        return lambda inputs: xdsl_onnx.run(module, inputs)

    def backend(function):
        return Engine("a compiler", lambda op: None, compile_(function), compile_)

    nodes = "a = Neg (x)  b = Exp (a)  c = Atan (b)  d = Tanh (c)  y = Neg (d)"
    model = xdsl_onnx.load(model_of("(float[4] x) => (float[4] y)", nodes))
    assert check_model(model, settings=Settings(backend=backend)).fault.op.name == "onnx.Atan"
