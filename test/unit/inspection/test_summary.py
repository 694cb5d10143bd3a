"""xdsl-onnx-info's counts, each beside the arithmetic that gives it."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import xdsl_onnx
from support import iota, node_model, parse_model


def with_weights(graph, **shapes):
    model = parse_model(graph, 21)
    for name, shape in shapes.items():
        model.graph.initializer.append(numpy_helper.from_array(iota(*shape) / 99, name))
    return model


def network():
    graph = """g (float[n,3,h,w] x) => (y) <int64[2] rows = {0, -1}> {
        [stem] c = Conv <strides = [2, 2], pads = [1, 1, 1, 1]> (x, k, b)
        r = Relu(c)
        p = GlobalAveragePool(r)
        f = Reshape(p, rows)
        t = Transpose(d)
        [head] y = MatMul(f, t)
    }"""
    return with_weights(graph, k=(8, 3, 3, 3), b=(8,), d=(10, 8))


def facts(model, **options):
    return xdsl_onnx.summary(xdsl_onnx.load(model, **options)).as_json()


def test_a_network_with_fixed_sizes(command):
    done = command("info", network(), "--shape", "x=2x3x16x16", "--json")
    found = json.loads(done.out)
    assert found["parameters"] == 8 * 27 + 8 + 80
    assert found["parameter_bytes"] == 4 * found["parameters"]
    assert found["macs"] == 2 * 8 * 8 * 8 * 27 + 2 * 10 * 8
    assert found["peak_activation_bytes"] == 4 * (2 * 3 * 16 * 16 + 2 * 8 * 8 * 8)
    assert (found["outputs"], found["refused"]) == ({"y": "float32[2,10]"}, [])
    weights = {layer["name"]: layer["parameters"] for layer in found["layers"]}
    assert (weights["stem"], weights["head"], weights["t"]) == (224, 80, 0)


def test_open_sizes_stay_symbolic(command):
    found = facts(network())
    assert eval(found["macs"], {"n": 2, "h": 16, "w": 16}) == 2 * 8 * 8 * 8 * 27 + 2 * 10 * 8
    assert not found["macs_are_exact"]
    text = command("info", network()).out
    assert "~54 * h*n*w" in text
    assert "float32[n,8,h/2,w/2]" in text
    assert len(text.splitlines()) < 24


def test_attention_is_quadratic_and_exact():
    model = parse_model("g (float[s,8] q) => (y) { t = Transpose(q) y = MatMul(q, t) }")
    found = facts(model)
    assert (found["macs"], found["macs_are_exact"]) == ("8*s*s", True)


def ones(*shapes):
    return [shape and np.ones(shape, np.float32) for shape in shapes]


@pytest.mark.parametrize(
    ("op_type", "operands", "attributes", "macs"),
    [
        ("Conv", ones((1, 4, 7), (6, 2, 3)), {"group": 2}, 6 * 5 * 2 * 3),
        ("ConvTranspose", ones((1, 4, 7), (4, 3, 2)), {"strides": [2]}, 4 * 7 * 3 * 2),
        ("Gemm", ones((5, 2), (5, 3)), {"transA": 1}, 2 * 3 * 5),
        ("MatMul", ones((7, 1, 2, 5), (4, 5, 3)), {}, 7 * 4 * 2 * 3 * 5),
        ("MatMul", ones((5,), (5,)), {}, 5),
        ("Einsum", ones((7, 2, 3), (7, 3, 5)), {"equation": "...ij,...jk"}, 7 * 2 * 3 * 5),
        ("Einsum", ones((2, 3), (3, 5), (5, 7)), {"equation": "ab,bc,cd->ad"}, 30 + 70),
        ("GRU", ones((5, 2, 3), (1, 12, 3), (1, 12, 4)), {"hidden_size": 4}, 5 * 2 * 12 * 7),
        ("Attention", ones((1, 4, 3, 8), (1, 2, 5, 8), (1, 2, 5, 6)), {}, 4 * 3 * 5 * (8 + 6)),
        ("Mul", ones((5,), (5,)), {}, 0),
    ],
)
def test_the_multiply_adds_of_an_operator(op_type, operands, attributes, macs):
    assert facts(node_model(op_type, operands, **attributes)[0])["macs"] == macs


def test_packed_weights_count_one_by_one():
    operands = [*ones((2, 32)), np.ones((6, 1, 16), np.uint8), *ones((6,))]
    sizes = {"K": 32, "N": 6, "bits": 4, "block_size": 32}
    model, _ = node_model("MatMulNBits", operands, constant=(1, 2), domain="com.microsoft", **sizes)
    found = facts(model)
    assert (found["parameters"], found["parameter_bytes"]) == (6 * 32 + 6, 6 * 16 + 6 * 4)
    assert found["macs"] == 2 * 6 * 32


CONTROL = """g (float[4,4] x, bool c, int64 n) => (y) <int64 five = {5}> {
    a = If (c) <then_branch = t () => (p) { p = MatMul(x, x) },
                else_branch = e () => (q) { m = MatMul(x, x) q = MatMul(m, x) }>
    y = Loop (TRIPS, "", a) <body = b (int64 i, bool go, float[4,4] s) => (go, z) {
        z = MatMul(s, x)
    }>
}"""


def test_the_costlier_branch_counts_and_a_body_once_a_trip():
    assert facts(parse_model(CONTROL.replace("TRIPS", "five")))["macs"] == (2 + 5) * 64
    assert facts(parse_model(CONTROL.replace("TRIPS", "n")))["macs"] == "64*? + 128"


def test_inputs_settle_what_depends_on_values(command):
    inputs = [word for value in ("iota", "true", "3") for word in ("--input", value)]
    done = command(
        "info", parse_model(CONTROL.replace("TRIPS", "n")), *inputs, "--json", "--backend=numpy"
    )
    found = json.loads(done.out)
    assert (found["macs"], found["timed_on"]) == ((1 + 3) * 64, "numpy")
    assert [x["name"] for x in found["layers"] if x["seconds"] is None] == ["m", "q"]


def test_a_fused_kernels_time_goes_to_the_node_with_the_work(command):
    found = json.loads(command("info", network(), "--input", "iota:1x3x20x20", "--json").out)
    seconds = {layer["name"]: layer["seconds"] for layer in found["layers"]}
    assert found["timed_on"] == "native"
    assert seconds["stem"] > 0
    assert not seconds["t"]


def test_a_model_that_has_no_native_code_is_timed_on_the_interpreter(command):
    model = parse_model("g (float[2] x) => (y) { y = SequenceConstruct(x) }")
    done = command("info", model, "--input", "iota")
    assert (done.status, "the times are the interpreter's" in done.err) == (0, True)
    assert command("info", model, "--input", "iota", "--backend", "native").status == 1


def test_each_refused_operator_is_listed_with_its_targets(command):
    model = parse_model("""g (float[2] x) => (float[2] y, z) {
        r = Relu(x)
        [odd] y = com.acme.Odd(r)
        z = SequenceConstruct(x)
    }""")
    model.opset_import.append(onnx.helper.make_opsetid("com.acme", 1))
    found = facts(model)
    refused = {x["node"]: x["targets"] for x in found["refused"]}
    assert refused["odd"] == ["native", "torch", "iree", "numpy"]
    assert not found["macs_are_exact"]
    assert "com.acme.Odd" in command("info", model).out
    assert refused[None] == ["native"]
    del model.graph.node[1], model.graph.output[0]
    reasons = {x["targets"][0]: x["reason"] for x in facts(model)["refused"]}
    assert reasons.keys() == {"iree", "native"}
    assert all("sequence of float32" in reason for reason in reasons.values())


def test_an_invalid_model_is_shown_with_its_fault(command):
    model = parse_model("g (float[2,3] x) => (y) { r = Relu(x) [bad] y = MatMul(r, r) }")
    done = command("info", model)
    assert done.status == 0
    assert "MatMul ('bad')" in done.out


def test_names_stay_text(command):
    model = network()
    model.graph.node[0].name = "<b>\x1b[2J"
    assert "<b>\\x1b[2J" in command("info", model).out
    html = xdsl_onnx.summary(xdsl_onnx.load(model))._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<b>" not in html


def test_the_page_has_each_node_at_each_stage(command, tmp_path):
    model = network()
    for node in model.graph.node:
        node.name = "</script>"
    assert command("info", model, "-o", "page.html").status == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    data = json.loads(page.partition('type="application/json">')[2].partition("</script>")[0])
    texts = {}
    for stage, spans in zip(data["stages"], data["nodes"][0]["own"], strict=True):
        lines = stage["text"].split("\n")
        texts[stage["title"]] = "".join(line for a, b in spans for line in lines[a:b])
    assert "onnx.Conv" in texts["onnx"]
    assert "torch.aten.conv" in texts["torch"]
    assert "linalg.conv" in texts["linalg"]
    assert "scf.for" in texts["loops"]
    assert "vector<" in texts["native"]
    assert "relu" not in texts["onnx"].lower() + texts["torch"]


def test_bad_input_and_usage(command, tmp_path):
    command("opt", network(), "--onnx-to-torch", "-o", "torch.mlir")
    assert "lowered already" in command("info", "torch.mlir").err
    assert command("info", network(), "--json", "-o", "x.html").status == 2
    assert "will not replace" in command("info", network(), "-o", "model0.onnx").err
    assert onnx.load(tmp_path / "model0.onnx") == network()


def test_another_dialects_op_is_refused_by_the_compilers():
    module = xdsl_onnx.from_text("""func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
        %0 = "onnx.Relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
        %1 = "test.op"(%0) : (tensor<2xf32>) -> tensor<2xf32>
        return %1 : tensor<2xf32>
    }""")
    (refusal,) = xdsl_onnx.summary(module).as_json()["refused"]
    assert refusal["operator"] == "test.op" and "native" in refusal["targets"]
