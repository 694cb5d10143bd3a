"""A model that is written back means what the one that was read meant."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnxruntime_support import on_onnxruntime

import xdsl_onnx
from support import assert_same, iota, parse_model
from xdsl_onnx.text import parse_module


def written(model, through_text=True):
    module = xdsl_onnx.load(model)
    if through_text:
        module = parse_module(xdsl_onnx.to_text(module))
    result = xdsl_onnx.to_onnx(module)
    onnx.checker.check_model(result)
    return result


def from_text(text):
    result = xdsl_onnx.to_onnx(parse_module(text))
    onnx.checker.check_model(result, full_check=True)
    return result


def test_the_signature_and_metadata_pass_through_text():
    model = parse_model("g (float[N,3] x) => (float[N,3] y) { y = Relu(x) }", 17)
    model.graph.input[0].name = model.graph.node[0].input[0] = 'größe "x":0'
    model.graph.name, model.graph.doc_string = "a graph", "of one\nnode"
    model.producer_name, model.producer_version, model.doc_string = "me", "1.0", "%x loc(#a)"
    model.domain, model.model_version, model.ir_version = "org.example", 2**40, 8
    model.opset_import.add(domain="not.used", version=3)
    helper.set_metadata_props(model, {"z": "", "labels": '{"0": "cat"}'})
    helper.set_metadata_props(model.graph, {"a": "b"})
    result = written(model)
    result.graph.node[0].ClearField("name")
    model.graph.node[0].ClearField("domain")
    assert result == model
    assert "metadata" not in xdsl_onnx.to_text(xdsl_onnx.lower(xdsl_onnx.load(model)))


def test_nodes_values_and_weights_keep_their_names():
    model = parse_model("""g (float[2] x) => (float[2] y) <float[2] "fc.w" = {1, 2}> {
        ["/fc/Mul"] "/fc/out:0" = Mul(x, "fc.w")
        ["/fc/Mul"] y = Neg("/fc/out:0") }""")
    graph = written(model, through_text=False).graph
    assert [(node.name, *node.input, *node.output) for node in graph.node] == [
        ("/fc/Mul", "x", "fc.w", "/fc/out:0"),
        ("/fc/Mul_1", "/fc/out:0", "y"),  # onnxruntime takes no name twice.
    ]
    assert [value.name for value in graph.value_info] == ["/fc/out:0"]


def test_a_fixed_dimension_loses_its_name():
    model = parse_model("g (float[N,M] x) => (float[N,M] y) { y = Relu(x) }")
    graph = xdsl_onnx.to_onnx(xdsl_onnx.load(model, dims={"N": 4})).graph
    for port in (*graph.input, *graph.output):
        assert [d.dim_param or d.dim_value for d in port.type.tensor_type.shape.dim] == [4, "M"]


def test_an_output_keeps_a_rank_that_only_the_file_knows():
    model = parse_model("g (float[N,M] x) => (float[K] y) { y = Squeeze(x) }", 17)
    assert written(model).graph.output == model.graph.output


GRAPHS = {
    "loop": """g (float[N] x, int64 n) => (float[N] y, float[T,N] every) {
        on = Constant<value = bool {1}>()
        y, every = Loop(n, on, x) <body = b (int64 i, bool go, float[N] a)
            => (bool go, float[N] c, float[N] a) { c = Add(a, x) }> }""",
    "scan": """g (float[N] x, int64 n) => (float y, float[N] sums) <float zero = {0}> {
        y, sums = Scan(zero, x) <num_scan_inputs = 1, body = b (float s, float e)
            => (float t, float u) { t = Add(s, e)  u = Neg(t) }> }""",
    "branches": """g (float[N] x, int64 n) => (float[K] y) <int64 one = {1}> {
        big = Greater(n, one)
        y = If(big) <then_branch = t () => (float[N] a) { a = Neg(x) },
            else_branch = e () => (float[1] a) { a = Constant<value = float[1] {7}>() }> }""",
    "absent": """g (float[N] x, int64 n) => (float[N] y, int64[K] counts) <float top = {2}> {
        y = Clip(x, , top)
        values, , , counts = Unique(y) }""",
    "passed on": "g (float[N] x, int64 n) => (int64 n, float c, float[N] x) <float c = {3}> { }",
    "sequence": """g (float[N] x, int64 n) => (seq(float[N]) s) { s = SequenceConstruct(x, x) }""",
}


@pytest.mark.parametrize("name", GRAPHS)
def test_onnxruntime_gives_the_same_values(name):
    model = parse_model(GRAPHS[name], 17)
    result = written(model)
    for trips in (1, 3):
        inputs = [iota(3), np.array(trips)]
        assert_same(on_onnxruntime(result, inputs), on_onnxruntime(model, inputs), 0, 0)


def test_an_unknown_domain_keeps_every_kind_of_attribute():
    body = parse_model("b (float[1] a) => (float[1] c) { c = Neg(a) }").graph
    attributes = {
        "i": -3,
        "f": 0.1,
        "blob": b"\xff\x00\\x41",
        "ints": [1, 2],
        "floats": [float("inf")],
        "strings": [b"a", b"\xfe"],
        "t": numpy_helper.from_array(iota(2)),
        "ts": [numpy_helper.from_array(iota(1, dtype=np.int8))],
        "type": helper.make_tensor_type_proto(TensorProto.BOOL, [2]),
        "with.dot": 1,
    }
    model = parse_model("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    node = helper.make_node("Odd", ["", "x", ""], ["y"], domain="acme", body=body, **attributes)
    model.graph.node[0].CopyFrom(node)
    model.opset_import.add(domain="acme", version=7)
    result = written(model)
    got, wanted = ({a.name: a for a in m.graph.node[0].attribute} for m in (result, model))
    assert [inner.op_type for inner in got.pop("body").g.node] == ["Neg"]
    assert got == {name: wanted[name] for name in attributes}
    assert result.graph.node[0].input == node.input
    assert result.opset_import == model.opset_import


@pytest.mark.parametrize(
    "array",
    [
        np.array([-8, 7, 1], ml_dtypes.int4),
        np.array([0, 3, 1, 2, 2], ml_dtypes.uint2),
        np.array([1.5, -6], ml_dtypes.float4_e2m1fn),
        np.array([np.nan, -0.0], ml_dtypes.bfloat16),
        np.array([True, False]),
        np.array(["é", ""], object),
        np.array(["same"] * 3, object),
        np.full((700, 500), 2, np.float32),
        np.zeros((0, 2), np.int64),
    ],
    ids=lambda array: str(array.dtype),
)
def test_a_constant_keeps_every_bit(array):
    tensor = numpy_helper.from_array(array, "w")
    port = helper.make_tensor_value_info("w", tensor.data_type, array.shape)
    result = written(helper.make_model(helper.make_graph([], "g", [], [port], [tensor])))
    assert list(result.graph.initializer) == [tensor]


def function(body, results="tensor<2xf32>", attributes=""):
    return f"func.func @f(%x: tensor<2xf32>) -> ({results}) {attributes} {{ {body} }}"


def unary(result, name, operand="%x", attributes=""):
    return f'{result} = "onnx.{name}"({operand}) {attributes} : (tensor<2xf32>) -> tensor<2xf32>\n'


def test_each_output_gets_a_name_of_its_own():
    types = ", ".join(["tensor<2xf32>"] * 3)
    model = from_text(function(unary("%y", "Neg") + f"return %y, %x, %y : {types}", types))
    assert_same(on_onnxruntime(model, [iota(2)]), [-iota(2), iota(2), -iota(2)])


def test_the_opset_is_one_in_which_every_op_keeps_its_meaning():
    old, end = unary("%y", "SoftmaxV11", "%x", "{axis = 0}"), "return %y : tensor<2xf32>"
    assert from_text(function(old + end)).opset_import[0].version == 12
    assert from_text(function(old + unary("%z", "Gelu") + end)).opset_import[0].version == 20


def test_what_onnx_lacks_is_refused():
    model = parse_model("g (float[2] x) => (float[2] y) { [act] y = Relu(x) }")
    with pytest.raises(xdsl_onnx.Error, match="node 'act'.* is not in the onnx dialect"):
        xdsl_onnx.to_onnx(xdsl_onnx.lower(xdsl_onnx.load(model)))
    elided = "%y = onnx.Constant dense_resource<__elided__> : tensor<2xf32>\n"
    with pytest.raises(xdsl_onnx.Error, match="elided"):
        from_text(function(elided + "return %y : tensor<2xf32>"))
    with pytest.raises(xdsl_onnx.Error, match="cannot have metadata_props"):
        body = function("return %x : tensor<2xf32>")
        from_text(f"module attributes {{onnx.metadata = {{metadata_props = [1]}}}} {{ {body} }}")
