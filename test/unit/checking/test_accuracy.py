"""xdsl-onnx-check --accuracy."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import xdsl_onnx
from support import parse_model

RANDOM = np.random.default_rng(0)
WEIGHTS = {name: RANDOM.standard_normal((8, 8, 3, 3), np.float32) / 8 for name in "abc"}
X = RANDOM.standard_normal((1, 8, 12, 12), np.float32)


def network(**changed):
    graph = """g (float[1,8,12,12] x) => (float[1,8,6,6] y) {
        [first] p = Conv(x, a)
        [rectify] q = Relu(p)
        [second] r = Conv(q, b)
        [third] y = Conv(r, c)
    }"""
    model = parse_model(graph, 21)
    weights = (WEIGHTS | changed).items()
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in weights)
    return model


@pytest.fixture
def accuracy(command):
    np.save("x.npy", X)

    def call(changed, *flags):
        given = "--input", "x.npy"
        return command("check", network(), "--lowered", changed, "--accuracy", *given, *flags)

    return call


def test_the_figures_and_the_layer_that_loses_most(accuracy):
    changed = network(a=WEIGHTS["a"] * np.float32(1.001), b=WEIGHTS["b"].round(1))
    found = json.loads(accuracy(changed, "--json").out)
    want, got = (xdsl_onnx.run(xdsl_onnx.load(x), [X])[0].ravel() for x in (network(), changed))
    snr = 20 * np.log10(np.linalg.norm(want) / np.linalg.norm(got - want))
    cosine = want @ got / np.linalg.norm(want) / np.linalg.norm(got)
    assert found["outputs"]["y"]["snr_db"] == pytest.approx(snr, 1e-4)
    assert found["outputs"]["y"]["cosine"] == pytest.approx(cosine, 1e-5)
    alone = {layer["node"]: layer["snr_db_alone"] for layer in found["layers"]}
    assert alone["first"] == pytest.approx(60, abs=0.1)
    assert alone["third"] == "inf"
    assert "the most is lost at node 'second' (Conv)" in accuracy(changed).out
    assert accuracy(changed, "--min-snr", snr - 1).status == 0
    assert accuracy(changed, "--min-snr", snr + 1).status == 1


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_what_onnxruntime_quantizes(accuracy, command, form):
    from onnxruntime import quantization

    class Reader(quantization.CalibrationDataReader):
        batches = iter([{"x": X}])

        def get_next(self):
            return next(self.batches, None)

    onnx.save(network(), "float.onnx")
    quantization.quantize_static(
        "float.onnx",
        "int8.onnx",
        Reader(),
        quantization.QuantFormat[form],
        activation_type=quantization.QuantType.QUInt8,
    )
    done = accuracy("int8.onnx", "--json")
    layers = json.loads(done.out)["layers"]
    assert done.status == 0
    assert [(x["node"], x["op_type"]) for x in layers] == [
        ("first", "Conv+Relu"),
        ("second", "Conv"),
        ("third", "Conv"),
    ]
    assert all(25 < x["snr_db"] <= x["snr_db_alone"] < 60 for x in layers)
    assert "--accuracy" in command("check", "float.onnx", "--lowered", "int8.onnx").err


def test_an_overflow_in_float16_is_blamed_on_its_layer(command):
    def model(type_):
        return parse_model(f"""g ({type_}[2] x) => ({type_}[2] y) {{
            [grow] e = Exp(x)
            [shrink] y = Log(e)
        }}""")

    flags = "--lowered", model("float16"), "--accuracy", "--input", "[1,20]"
    done = command("check", model("float"), *flags)
    assert done.status == 1
    assert "the most is lost at node 'grow' (Exp): it has 1 NaNs or infinities" in done.out


def test_lowered_text_goes_by_its_locations(accuracy, command):
    flags = "--onnx-to-torch", "--mlir-print-debuginfo", "-o", "torch.mlir"
    command("opt", network(c=WEIGHTS["c"].round(1)), *flags)
    assert "the most is lost at node 'third'" in accuracy("torch.mlir").out


def test_made_up_inputs_and_wrong_usage(command):
    done = command("check", network(), "--lowered", network(), "--accuracy")
    assert "made up for" in done.out
    assert done.out.endswith("no layer loses anything\n")
    assert command("check", network(), "--accuracy").status == 2
    other = parse_model("g (float[1,8,12,12] x) => (y) { y = Relu(x) }")
    assert "instead of" in command("check", network(), "--lowered", other, "--accuracy").err


def test_an_input_is_not_paired_with_one_of_another_name_in_its_place(command):
    model = parse_model("g (float[2] a, float[2] b) => (y) { y = Sub(a, b) }")
    changed = parse_model("g (float[2] b, float[2] c) => (y) { y = Sub(b, c) }")
    done = command("check", model, "--lowered", changed, "--accuracy")
    assert done.status == 1 and "has input 'b' in the place of 'a'" in done.err
