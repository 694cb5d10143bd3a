"""Branches, loops and sequences give ONNX's values on IREE."""

import numpy as np
from iree_support import assert_right_on_iree

import xdsl_onnx
from support import iota, lowered_text, parse_model
from xdsl_onnx.text import parse_module

EARLY_EXIT = """g (float[2] x, float limit) => (last, seen) <int64 most = {5}, bool go = {1}> {
  last, seen = Loop(most, go, x) <body = b (int64 i, bool c, now) => (again, next, i) {
    next = Add(now, now)
    total = ReduceSum <keepdims = 0> (next)
    again = Less(total, limit)
  }>
}"""
TWO_RESULTS = """g (float[N, M] x, float[N, M] w, bool taken) => (p, q) {
  p, q = If(taken) <then_branch = t () => (y, z) { y = Add(x, w) z = Sub(w, x) },
                    else_branch = e () => (u, v) { u = Identity(x) v = Identity(w) }>
}"""
APPENDING = """g (float[N, M] x, float[T, N, M] steps) => (p, q, all) {
  rows = SplitToSequence <keepdims = 0> (steps)
  trips = SequenceLength(rows)
  none = SequenceEmpty()
  p, q, seen = Loop(trips, "", x, x, none)
    <body = b (int64 i, bool c, a, b, seq(float) so_far) => (c, y, z, more) {
      row = SequenceAt(rows, i)
      y = Add(a, b)
      z = Sub(a, row)
      more = SequenceInsert(so_far, row)
    }>
  all = ConcatFromSequence <axis = 1> (seen)
}"""


def test_on_iree():
    early = [[iota(2), np.float32(limit)] for limit in (0, 20, 1e9)]
    either = [[iota(2, 3), 10 * iota(2, 3), taken] for taken in (True, False)]
    cases = {
        "early exit": (parse_model(EARLY_EXIT), *early),
        "two results": (parse_model(TWO_RESULTS), *either),
        "appending": (parse_model(APPENDING), [iota(2, 3), iota(4, 2, 3)]),
    }
    assert_right_on_iree(cases)


def test_a_second_run_changes_nothing():
    for graph in (EARLY_EXIT, TWO_RESULTS):
        text = lowered_text(parse_model(graph))
        assert xdsl_onnx.to_text(xdsl_onnx.lower(parse_module(text))) == text


def test_aligned_sizes_need_no_copy():
    assert lowered_text(parse_model(TWO_RESULTS.replace("M", "16"))).count("prim.If %") == 1
