"""What onnxruntime and onnx's checker need of a model, beyond its meaning."""

import numpy as np
import onnx
import pytest
from cleanup_support import cleaned, model_of
from onnx import helper
from onnxruntime_support import on_onnxruntime

import xdsl_onnx
from support import iota, parse_model
from xdsl_onnx.text import parse_module
from xdsl_onnx.transforms.canonicalize import Simplify


def through_text(model):
    return xdsl_onnx.to_onnx(parse_module(xdsl_onnx.to_text(xdsl_onnx.load(model))))


def test_a_loop_may_collect_its_counter():
    body = "b (int64 i, bool go) => (bool go, int64 c) { c = Identity(i) }"
    model = model_of("int64 n", f"y = Loop(n, on) <body = {body}>", on=True)
    assert on_onnxruntime(cleaned(model, Simplify()), [np.array(4)])[0].tolist() == [0, 1, 2, 3]


def test_a_loop_may_collect_strings_from_outside():
    body = "b (int64 i, bool go) => (bool go, string[1] c) { c = Reshape(s, one) }"
    model = model_of("string[1] s", f"y = Loop(n, on) <body = {body}>", n=2, on=True, one=[1])
    (y,) = on_onnxruntime(cleaned(model, Simplify()), [np.array(["a"], object)])
    assert y.tolist() == [["a"], ["a"]]


def test_an_output_keeps_a_shape_that_only_the_file_knows():
    body = "a = Cast<to = 8>(x)  z = Cast<to = 1>(a)  y = Cast<to = 8>(x)"
    model = parse_model(f"g (int64[3] x) => (string[3] y, float[3] z) {{ {body} }}", 19)
    assert cleaned(model, Simplify()).graph.output == model.graph.output


def test_equal_maps_in_a_model_with_no_default_domain():
    zipped = "ai.onnx.ml.ZipMap<classlabels_int64s = [4, 5]>(x)"
    model = model_of("float[1,2] x", f"y = {zipped}  z = {zipped}", outputs="y z")
    model.opset_import[0].CopyFrom(helper.make_opsetid("ai.onnx.ml", 1))
    assert on_onnxruntime(cleaned(model, Simplify()), [iota(1, 2)]) == [[{4: 1, 5: 2}]] * 2


def test_subgraphs_of_another_domain_keep_their_ports():
    step = """s (int32[B,T] input_ids) => (float[B,T,7] logits) {
        a = acme.Odd(input_ids)  logits = Identity(a) }"""
    body = f"y = acme.Search<decoder = {step}, init_decoder = {step}>(input_ids)"
    model = parse_model(f"g (int32[B,T] input_ids) => (int32[B,T] y) {{ {body} }}", 17)
    model.opset_import.add(domain="acme", version=1)
    result = through_text(cleaned(model, Simplify()))
    onnx.checker.check_model(result)
    for attribute in result.graph.node[0].attribute:
        (ids,), (logits,) = attribute.g.input, attribute.g.output
        assert (ids.name, logits.name) == ("input_ids", "logits")
        assert logits.type.tensor_type.shape.dim[2].dim_value == 7


POOL = "MaxPool<kernel_shape = [2], strides = [2], pads = [0, 1], ceil_mode = 1>(x)"
BRANCH = f"b () => (float[1,1,?] p) {{ p = {POOL} }}"


@pytest.mark.parametrize(
    "node", [POOL, "Resize(x, , s)", f"If(c) <then_branch = {BRANCH}, else_branch = {BRANCH}>"]
)
def test_no_stored_size_contradicts_onnxs_inference(node):
    model = parse_model(
        f"""g (float[1,1,10] x, bool c) => (float[1,1,?] y)
        <float[3] s = {{1, 1, 1.3}}> {{ a = {node}  y = Relu(a) }}""",
        17,
    )
    onnx.checker.check_model(result := through_text(model), full_check=True)
    assert result.graph.output[0].type.tensor_type.shape.dim[1].dim_value == 1


def test_denotations_and_the_dimension_names_of_a_sequence_are_kept():
    model = parse_model("""g (seq(float[N,2]) s, float[N,2] x) => (seq(float[N,2]) y) {
        y = SequenceInsert(s, x) }""")
    model.graph.input[1].type.denotation = "IMAGE"
    model.graph.input[1].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    result = through_text(model)
    assert (result.graph.input, result.graph.output) == (model.graph.input, model.graph.output)
