"""Ranks stay known after an If or Squeeze where that is possible, and else there is a warning."""

import pytest

import xdsl_onnx
from support import iota, lowered_text, parse_model, run_both
from xdsl_onnx.lowering.torch import case_split

pytestmark = pytest.mark.filterwarnings("error")

SQUEEZING_IF = """g (float[N, 2, T] x, float[3, 2] w) => (y)
  <int64[1] last = {-1}, int64[1] one = {1}> {
  length = Shape <start = -1> (x)
  is_one = Equal(length, one)
  s = If(is_one) <then_branch = t () => (a) { a = Squeeze(x, last) },
                  else_branch = e () => (b) { b = Identity(x) }>
  %s
}"""


def ranked_text(model):
    text = lowered_text(model)
    assert "vtensor<*" not in text
    return text


def test_a_branch_that_a_user_rejects_is_an_assertion():
    model = parse_model(
        SQUEEZING_IF % "r = Relu(s) t = Transpose <perm = [1, 0]> (r) y = MatMul(w, t)"
    )
    assert "prim.If" not in ranked_text(model)
    assert run_both(model, [iota(1, 2, 1), iota(3, 2)])[0].tolist() == [[5], [11], [17]]
    with pytest.raises(xdsl_onnx.Error, match=r"node 't' \(onnx.Transpose\)"):
        xdsl_onnx.run(xdsl_onnx.lower(xdsl_onnx.load(model)), [iota(1, 2, 2), iota(3, 2)])


@pytest.mark.parametrize("length", [1, 3])
def test_users_move_into_the_branches_until_the_ranks_agree(length):
    users = """t = Transpose(s) apart = Exp(w) flat = Reshape(t, last)
               total = ReduceSum <keepdims = 0> (apart) y = Add(flat, total)"""
    model = parse_model(SQUEEZING_IF % users)
    text = ranked_text(model)
    assert (text.count("aten.exp"), text.count("aten.add.Tensor")) == (1, 1)
    run_both(model, [iota(2, 2, length), iota(3, 2)])


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 1, 1), (1, 1, 3), (2, 1, 3)])
def test_a_squeeze_of_all_axes(shape):
    model = parse_model("""g (float[N, 1, M] x) => (y, rank) <int64[1] all = {-1}> {
      s = Squeeze(x) t = Transpose(s) y = Reshape(t, all) sizes = Shape(s) rank = Size(sizes)
    }""")
    ranked_text(model)
    y, rank = run_both(model, [iota(*shape)])
    assert (y.tolist(), rank) == (iota(*shape).T.ravel().tolist(), iota(*shape).squeeze().ndim)


@pytest.mark.parametrize(("outer", "inner"), [(True, True), (True, False), (False, True)])
def test_a_rank_that_leaves_a_nested_branch(outer, inner):
    model = parse_model("""g (bool c, bool d, float[2] x) => (y) <int64[1] zero = {0}> {
      s = If(c) <
        then_branch = t () => (n) {
          m = If(d) <then_branch = t () => (a) { a = Unsqueeze(x, zero) },
                     else_branch = e () => (b) { b = Neg(x) }>
          n = Add(m, m)
        },
        else_branch = e () => (k) { k = ReduceSum <keepdims = 0> (x) }>
      y = Flatten <axis = 0> (s)
    }""")
    ranked_text(model)
    run_both(model, [outer, inner, iota(2)])


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (SQUEEZING_IF % "y = Neg(s)", r"node 's' \(onnx.If\): gives .*; --shape x=... would"),
        (
            """g (float[2] x, int64 n) => (y) <int64 one = {1}> {
              c = Less(n, one)
              y = If(c) <then_branch = t () => (a) { a = ReduceSum <keepdims = 0> (x) },
                         else_branch = e () => (b) { b = Neg(x) }>
            }""",
            "; --bind n=... would fix it",
        ),
        ("g (float[N] x, int64[K] to) => (y) { y = Reshape(x, to) }", "--shape to=... would"),
        ("g (float[] x) => (y) { y = Neg(x) }", "has an input with a rank .*; --shape x=..."),
    ],
)
def test_an_open_rank_says_what_would_fix_it(graph, message):
    with pytest.warns(UserWarning, match=message):
        assert "vtensor<*" in lowered_text(parse_model(graph))


def test_a_crash_for_one_rank_is_not_taken_for_an_invalid_rank(monkeypatch):
    module = xdsl_onnx.load(parse_model("g (float[] x) => (y) { y = Transpose(x) }"))
    apply_rule = case_split.apply_rule

    def crashing(aten, op, operands):
        if operands[0].rank == 3:
            raise KeyError("a bug")
        return apply_rule(aten, op, operands)

    monkeypatch.setattr(case_split, "apply_rule", crashing)
    with pytest.raises((xdsl_onnx.Error, KeyError), match="a bug"):
        xdsl_onnx.lower(module)
