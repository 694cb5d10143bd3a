"""Who owns a buffer: in loops, in branches, and among a model's inputs and outputs."""

import itertools

import numpy as np
import pytest
from compiler_support import check, module_of, normal

import xdsl_onnx


def loop_of(body):
    return module_of(f"""g (int64 trips, float[n] x) => (float[?] p, float[?] q) {{
      d = Neg(x)
      p, q = Loop(trips, "", d, x) <body = body (int64 i, bool c, float[?] a, float[?] b)
          => (bool going, float[?] next_a, float[?] next_b) {{ going = Identity(c)  {body} }}>
    }}""")


@pytest.mark.parametrize(
    "body",
    [
        "next_a = Identity(b)  next_b = Identity(a)",
        "next_a = Sub(a, b)  next_b = Identity(next_a)",
        "next_a = Concat<axis = 0>(a, b, x)  next_b = Identity(a)",
        "next_a = Add(a, d)  next_b = Identity(d)",
        """at = Constant<value_ints = [0]>()  one = Constant<value_floats = [7.0]>()
           next_a = ScatterElements(a, at, one)  next_b = Add(a, b)""",
    ],
    ids=["swap", "one value twice", "growing", "captured", "update of what is still read"],
)
def test_carried_values(body):
    check(loop_of(body), *([trips, normal(37)] for trips in (0, 1, 2, 5)))


def test_branches_that_hand_on_what_is_used_later():
    graph = """g (bool c, float[n] x) => (y, z, w) {
      d = Neg(x)  e = Exp(x)
      y, z = If(c) <
        then_branch = yes () => (a, b) { a = Identity(d)  b = Identity(e) },
        else_branch = no () => (a, b) { a = Identity(x)  b = Concat<axis = 0>(d, d) }>
      w = Add(d, y) }"""
    check(module_of(graph), [True, normal(19)], [False, normal(19)], [False, normal(0)])


def test_a_part_of_a_concatenation_outlives_an_update_of_the_whole():
    graph = """g (float[n] x) => (y, z) {
      a = Exp(x)  whole = Concat<axis = 0>(a, x, a)
      y = ScatterElements(whole, at, value)  z = Add(a, a) }"""
    check(module_of(graph, at=[0], value=np.float32([7])), [normal(19)])


def test_outputs_share_memory_with_nothing():
    graph = """g (float[n] x) => (a, b, c, d, e) {
      a = Identity(x)  b = Identity(w)  c = Neg(x)  d = Identity(c)  e = Identity(w) }"""
    model, x = xdsl_onnx.compile(module_of(graph, w=normal(20))), normal(20, seed=1)
    arrays = [x, *model([x]), *model([x])]
    assert not any(np.shares_memory(*pair) for pair in itertools.combinations(arrays, 2))


def test_an_output_whose_rank_depends_on_an_input():
    graph = """g (bool c, uint8[n,3] x) => (y) {
      y = If(c) <
        then_branch = yes () => (a) { a = Reshape(x, flat) },
        else_branch = no () => (b) { b = Unsqueeze(x, flat) }> }"""
    x = np.arange(12, dtype=np.uint8).reshape(4, 3)
    check(module_of(graph, flat=[-1]), [True, x], [False, x])
