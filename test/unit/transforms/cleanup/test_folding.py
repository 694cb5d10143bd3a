"""Folding and its limits, subgraphs, and what only looks known."""

import numpy as np
import pytest
from cleanup_support import cleaned, model_of, operators_left

import xdsl_onnx
from support import parse_model
from xdsl_onnx.transforms.canonicalize import Canonicalize, Simplify


def names(graph):
    return " ".join(node.op_type for node in graph.node)


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ({}, ""),
        ({"max_growth_bytes": 300}, "Tile"),
        ({"max_folded_bytes": 1199}, "Tile"),
        ({"max_folded_bytes": 399}, "Transpose Tile"),
    ],
)
def test_the_limits_of_folding(options, left):
    model = model_of("", "t = Transpose(w)  y = Tile(t, r)", w=(10, 10), r=[3, 1])
    assert names(cleaned(model, Canonicalize(**options)).graph) == left


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("y = ConstantOfShape(huge)", "ConstantOfShape"),
        ("y = Cast<to = 8>(w)", "Cast"),
        ("y = DequantizeLinear(q, p)", "DequantizeLinear"),
        ("a = Bernoulli(w)  b = Bernoulli(w)  y = Sub(a, b)", "Bernoulli Bernoulli Sub"),
        (
            "a = Dropout(w, p, on)  b = Dropout(w, p, on)  y = Sub(a, b)",
            "Dropout Dropout Sub",
        ),
        ("y = RandomNormal<shape = [2]>()  unused = RandomNormal<shape = [2]>()", "RandomNormal"),
    ],
)
def test_what_is_not_folded(body, left):
    weights = {"w": (2,), "huge": [10**5] * 2, "q": np.int8([1, 2]), "p": 0.5, "on": True}
    model = model_of("", body, **weights)
    assert names(cleaned(model, Simplify()).graph) == left


def test_an_op_that_fails_is_left_to_its_branch():
    body = """y = If(c) <then_branch = t () => (a) { a = Gather(w, far) },
        else_branch = e () => (b) { b = Neg(w) }>"""
    graph = cleaned(model_of("bool c", body, w=(2,), far=[7, 7]), Simplify()).graph
    assert [names(branch.g) for branch in graph.node[0].attribute] == ["Gather", ""]


def test_an_invalid_branch_does_not_stop_the_rest():
    body = """y = If(c) <then_branch = t () => (a) {
            n = Neg(x)  s = SequenceConstruct(n, w)  a = ConcatFromSequence<axis = 5>(s) },
        else_branch = e () => (b) { m = Neg(x)  b = Neg(m) }>"""
    graph = cleaned(model_of("bool c, float[2] x", body, w=(2,)), Simplify()).graph
    assert names(graph.node[0].attribute[1].g) == "Identity"


BRANCHES = """y = If(c) <then_branch = t () => (a) { a = Neg(x) },
    else_branch = e () => (b) { b = Identity(x) }>"""


@pytest.mark.parametrize(
    ("condition", "left"),
    [
        ("s = Shape<start = 1>(x)  c = Equal(s, k)", "Neg"),
        ("s = Shape<start = 1>(x)  c = Less(s, k)", "Identity"),
        ("n = Neg(x)  m = ReduceSum(n)  s = Cast<to = 7>(m)  c = Less(s, k)", None),
    ],
)
def test_a_branch_that_is_known(condition, left):
    found = operators_left(model_of("float[N,4] x", f"{condition} {BRANCHES}", k=[4]))
    assert found == (left or "Neg ReduceSum Cast Less If")


def test_a_size_that_grows_in_a_loop_is_not_folded():
    body = """b (int64 i, bool go, float[K] a) => (bool more, float[L] c, int64[1] s) {
        more = Identity(go)  s = Shape(a)  c = Concat<axis = 0>(a, x) }"""
    model = model_of("float[2] x", f"z, y = Loop(n, on, x) <body = {body}>", n=3, on=True)
    assert operators_left(model) == "Loop"


@pytest.mark.parametrize("sources", ["e s e", "s s s", "w w x0", "x0 e w", "k k s"])
@pytest.mark.parametrize("operator", ["Scan", "Loop"])
def test_a_body_may_give_values_that_it_does_not_compute(operator, sources):
    nodes = " ".join(f"{y} = Identity({x})" for y, x in zip("tuv", sources.split()))
    nodes = f"k = Constant<value = float[4] {{1, 2, 3, 4}}>() {nodes}"
    takes, gives = "float[4] s, float[4] e", "float[4] t, float[4] u, float[4] v"
    if operator == "Scan":
        node = f"Scan(w, x) <num_scan_inputs = 1, body = b ({takes}) => ({gives}) {{ {nodes} }}>"
    else:
        signature = f"(int64 i, bool go, {takes}) => (bool go, {gives})"
        node = f"Loop(n, on, w, x0) <body = b {signature} {{ {nodes} }}>"
    inputs, weights = "float[3,4] x, float[4] x0", {"w": (4,), "n": 3, "on": True}
    model = model_of(inputs, f"y, z, q = {node}", outputs="y z q", **weights)
    assert operators_left(model, sizes=[{}]) == operator


def test_a_loop_with_no_trips_keeps_its_stored_sizes():
    body = """b (int64 i, bool go) => (bool go, float[3] c) { a = Neg(x)  c = Identity(a) }"""
    model = model_of("float[M] x", f"y = Loop(n, on) <body = {body}>", n=0, on=True)
    assert operators_left(model, sizes=[{"M": 3}]) == "Loop"


def test_neither_a_stored_shape_nor_a_name_makes_a_size_known():
    model = parse_model("""g (float[N] x, float[N] z) => (int64[1] y, bool[1] same) <float[3] a> {
        a = acme.Odd(x)  y = Shape(a)  n = Shape(x)  m = Shape(z)  same = Equal(n, m) }""")
    model.opset_import.add(domain="acme", version=1)
    assert names(cleaned(model, Simplify()).graph) == "Odd Shape Shape Shape Equal"


def test_the_trips_of_a_loop_on_which_runtimes_differ_are_not_folded():
    body = "b (int64 i, bool go) => (bool more, int64 c) { more = Less(i, one)  c = Identity(i) }"
    model = model_of("", f"s = Loop(n, ) <body = {body}>  y = Shape(s)", n=5, one=1)
    model.graph.node[0].input[:] = ["n", ""]
    with pytest.warns(UserWarning, match="onnxruntime would obey it"):
        assert operators_left(model, sizes=[{}]) == "Loop Shape"
    with pytest.warns(UserWarning, match="onnxruntime would obey it"):
        assert xdsl_onnx.run(xdsl_onnx.load(model), [])[0].tolist() == [5]


def test_a_string_is_folded_as_the_number_that_it_spells():
    model = model_of("", "y = Cast<to = 7>(s)", s=np.array(["12", "7"], object))
    assert operators_left(model) == ""


def test_pads_of_strings():
    weights = {"p": [1, 0], "a": np.array("a", object), "b": np.array("b", object)}
    model = model_of("string[1] x", "u = Pad(x, p, a) v = Pad(u, p, a) y = Pad(v, p, b)", **weights)
    result = cleaned(model, Simplify())
    assert names(result.graph) == "Pad Pad"
    assert xdsl_onnx.run(xdsl_onnx.load(result), [["x"]])[0].tolist() == list("baax")
