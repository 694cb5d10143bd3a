"""Nodes that skip their rule come out as if they had not."""

import pytest

import xdsl_onnx
from support import iota, lowered_text, parse_model, run_both
from xdsl_onnx.dialects.diagnostics import node_name
from xdsl_onnx.lowering import repeats

ROUND = """
    a{n} = Max(v{m}, x)  b{n} = LeakyRelu <alpha = 0.{n}> (a{n})  c{n} = Sub(b{n}, a{n})
    d{n} = Sub(c{n}, c{n})  e{n} = Transpose <perm = [1, 0]> (b{n})  f{n} = Max(x, e{n})
    g{n} = Gather(f{n}, i)  h{n} = If(k) <then_branch = t () => (p{n}) {{ p{n} = Max(g{n}, x) }},
                                          else_branch = e () => (q{n}) {{ q{n} = Sub(g{n}, x) }}>
    r{n} = Max(g{n}, x)  v{n} = Sum(d{n}, h{n}, r{n})"""


def test_the_text_is_the_same_without_recipes(monkeypatch):
    body = "".join(ROUND.format(n=n, m=n - 1) for n in (1, 2, 3))
    graph = f"g (float[2,2] v0, float[2,2] x, int64[2] i, bool k) => (v3) {{ {body} }}"
    monkeypatch.setattr(repeats, "has_extension_rules", lambda: False)  # Other tests add some.
    followed, follow = [], repeats.Repeats._follow
    monkeypatch.setattr(repeats.Repeats, "_follow", lambda *a: followed.append(a) or follow(*a))
    quick = lowered_text(model := parse_model(graph))
    assert followed
    run_both(model, [-iota(2, 2), iota(2, 2) - 3, [1, -2], True])
    monkeypatch.setattr(repeats, "_form", lambda *_: None)
    assert quick == lowered_text(model)


def test_each_node_keeps_its_checks():
    graph = """g (float[4] x, float[4] z, int64[2] p, int64[2] q) => (a, b) {
        n = Neg(x)  a = Pad(n, p)  [second] b = Pad(z, q)
    }"""
    lowered = xdsl_onnx.lower(xdsl_onnx.load(parse_model(graph)))
    with pytest.raises(xdsl_onnx.Error, match="'second'"):
        xdsl_onnx.run(lowered, [iota(4), iota(4), [1, 1], [-3, -3]])


def test_like_nodes_keep_their_own_names_attributes_and_weights():
    graph = """g (float[2] x) => (y) {
        [one] a = Constant <value = float[2] {1, 2}> ()
        [two] b = Constant <value = float[2] {1, 2}> ()
        [p] c = Elu <alpha = 2.0> (x)  [q] d = Elu <alpha = 2.0> (c)  [r] e = Elu <alpha = 3.0> (d)
        y = Sum(a, b, e)
    }"""
    one, two, *elus, _, _ = xdsl_onnx.load(parse_model(graph)).body.block.first_op.body.ops
    assert one.elements.data is not two.elements.data
    assert [(node_name(op), op.alpha) for op in elus] == [("p", 2), ("q", 2), ("r", 3)]
