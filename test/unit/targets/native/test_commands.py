"""The commands with `--backend native`."""

import re

from support import parse_model
from xdsl_onnx.targets.native.expansion.functions import Functions

MODEL = """g (float[n,19] x) => (y) {
  [first] a = Neg(x)  [squash] t = Tanh(a)  [last] y = Add(t, x) }"""


def test_check_names_the_node_and_writes_a_reproducer(command, monkeypatch):
    flags = "--backend", "native"
    assert command("check", parse_model(MODEL), *flags, "--ordinary").status == 0
    with monkeypatch.context() as patch:
        patch.setattr(Functions, "tanh", Functions.erf)
        done = command("check", parse_model(MODEL), *flags, "--reproducer", "small.mlir")
        assert done.status == 1
        assert "squash" in done.out
        assert command("check", "small.mlir", *flags).status == 1
    assert command("check", "small.mlir", *flags).status == 0


def test_run_prints_the_time_on_inputs_that_it_makes_up(command):
    done = command("run", parse_model(MODEL), "--backend", "native", "--time")
    assert re.fullmatch(
        r"native code: compiled in .*; a call on float32\[\d+,19\] takes .*\n", done.out
    )
