"""xdsl-onnx-run --find-nan and --save, and what the checker says of NaN."""

import json

import numpy as np
import pytest

from support import parse_model

CHAIN = """g (float[3] x) => (y) <float one = {1}> {
    [shift] s = Sub(x, one)
    [root] r = Sqrt(s)
    [invert] y = Reciprocal(r)
}"""
MASKED = """g (float[3] x, float[3] keep) => (y) <float low = {-inf}, float zero = {0}> {
    on = Greater(keep, zero)
    [mask] m = MASK
    [sum] a = Add(x, m)
    [softmax] y = Softmax(a)
}"""
MASKS = ["Where(on, zero, low)", "Log(keep)"]


def find(command, graph, *inputs):
    flags = [word for value in inputs for word in ("--input", value)]
    return command("run", parse_model(graph), "--find-nan", *flags)


def test_the_first_node_is_named_with_its_operands(command):
    done = find(command, CHAIN, "[0,1,5]")
    assert (done.status, done.out.splitlines()) == (
        1,
        [
            "node 'root' (onnx.Sqrt) makes NaN",
            "  operand 's': float32[3] from -1 to 4, 1 zero",
            "  result 'r': float32[3] from 0 to 2, 1 zero, 1 NaN (first at [0])",
        ],
    )
    assert "'invert' (onnx.Reciprocal) makes inf" in find(command, CHAIN, "[1,2,5]").out
    assert find(command, CHAIN, "[2,3,5]").status == 0


@pytest.mark.parametrize("mask", MASKS)
def test_a_mask_is_no_finding_until_it_hides_a_whole_row(command, mask):
    graph = MASKED.replace("MASK", mask)
    assert find(command, graph, "iota", "[1,0,1]").status == 0
    assert "'softmax' (onnx.Softmax) makes NaN" in find(command, graph, "iota", "[0,0,0]").out


def test_minus_infinity_that_is_no_mask(command):
    graph = MASKED.replace("MASK", MASKS[1]).replace("Softmax", "Relu")
    assert "'mask' (onnx.Log) makes -inf" in find(command, graph, "iota", "[1,0,1]").out


def test_an_overflow_beside_a_mask(command):
    graph = "g (float[2] x, float[2] m) => (y) { a = Add(x, m) y = Softmax(a) }"
    assert "(onnx.Add) makes inf" in find(command, graph, "[3e38,0]", "[3e38,-inf]").out


def test_a_nan_that_came_in(command):
    done = find(command, CHAIN, "[nan,2,3]")
    assert done.status == 1
    assert "not finite from the start: input 'x'" in done.out


def test_in_a_loop_and_in_float16(command):
    graph = """g (float16[1] x) => (y) <int64 n = {9}> {
        y = Loop (n, "", x) <body = b (int64 i, bool go, float16[1] s) => (go, z) {
            [square] z = Mul(s, s)
        }>
    }"""
    assert "'square' (onnx.Mul) makes inf on trip 3" in find(command, graph, "[2]").out


@pytest.mark.parametrize("stage", ["torch", "linalg"])
def test_in_lowered_text(command, stage):
    flags = f"--onnx-to-{stage}", "--mlir-print-debuginfo"
    command("opt", parse_model(CHAIN), *flags, "-o", "lowered.mlir")
    assert "node 'root'" in command("run", "lowered.mlir", "--find-nan", "--input", "[0,2,5]").out


@pytest.mark.parametrize("flags", [(), ("--to", "linalg"), ("--find-nan",)])
def test_inner_values_are_saved_by_name(command, flags):
    saving = "--save", "s", "--save", "ro*", "-o", "out.npz"
    assert command("run", parse_model(CHAIN), "--input", "[2,5,17]", *saving, *flags).status == 0
    saved = {name: value.tolist() for name, value in np.load("out.npz").items()}
    assert saved == {"y": [1, 0.5, 0.25], "s": [1, 4, 16], "r": [1, 2, 4]}


def test_a_name_that_no_value_has(command):
    done = command("run", parse_model(CHAIN), "--input", "iota", "--save", "ss")
    assert "no value named 'ss': did you mean 's'?" in done.err


def test_the_checker_says_when_outputs_are_nan_on_both_sides(command):
    def verdict(values, *flags):
        return command("check", parse_model(CHAIN), "--input", values, *flags).out

    assert verdict("[0,0,0]").endswith(", but all of 'y' is NaN on both sides\n")
    assert verdict("[0,2,3]").endswith(", but 33.3% of 'y' is NaN on both sides\n")
    assert "NaN" not in verdict("[2,3,4]")
    assert json.loads(verdict("[0,0,0]", "--json"))["nan_outputs"] == {"y": 1}
