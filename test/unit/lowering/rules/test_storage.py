"""The element types that PyTorch lacks."""

import io

import ml_dtypes
import numpy as np
import pytest
from onnx import helper

import xdsl_onnx
from support import lowered_text, node_model, parse_model, run_both, run_node
from xdsl_onnx.text import parse_module
from xdsl_onnx.text.weights import write_weights

INTEGERS = ["int4", "uint4", "int2", "uint2"]
FLOATS = ["float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn", "float8_e8m0fnu"]


def code_of(name):
    return helper.np_dtype_to_tensor_dtype(np.dtype(name))


def every(name, *shape):
    bits = (ml_dtypes.iinfo if name in INTEGERS else ml_dtypes.finfo)(np.dtype(name)).bits
    return np.resize(np.arange(2**bits, dtype=np.uint8), shape or 2**bits).view(name)


@pytest.mark.parametrize("shape", [(16, 16), (51, 5)])
@pytest.mark.parametrize("name", INTEGERS + FLOATS)
def test_constants_are_decoded_from_a_file_and_from_text(name, shape):
    x = every(name, *shape)
    model, _ = node_model("Cast", [x], to=1, constant=[0])
    from_text = parse_module(xdsl_onnx.to_text(xdsl_onnx.load(model)))
    for y in (run_both(model, []), xdsl_onnx.run(xdsl_onnx.lower(from_text), [])):
        np.testing.assert_array_equal(y[0], x.astype(np.float32))


@pytest.mark.parametrize("rows", [32, 40])
def test_small_weights_stay_packed_too(rows):
    blocks = -(-rows // 16)
    operands = [every("int4", rows, 64), np.float32(np.arange(blocks * 64).reshape(-1, 64))]
    operands.append(every("int4", blocks, 64))
    model, _ = node_model("DequantizeLinear", operands, constant=[0, 1, 2], axis=0, block_size=16)
    write_weights(xdsl_onnx.lower(xdsl_onnx.load(model)), file := io.BytesIO())
    stored = (rows + blocks) * 32 + blocks * 64 * 4
    assert stored <= len(file.getvalue()) < stored + 400
    run_both(model, [])


@pytest.mark.parametrize("name", FLOATS[:3])
def test_tiny_floats_round_to_even_and_saturate(name):
    values = np.unique(every(name).astype(np.float32))
    ties = (values[:-1] + values[1:]) / 2
    x = np.concatenate([values, ties, np.nextafter(ties, 99), np.float32([-1e9, np.inf])])
    y = run_node("Cast", [x], to=code_of(name))
    np.testing.assert_array_equal(y, np.clip(x, values[0], values[-1]).astype(name))


@pytest.mark.parametrize(
    ("options", "want"),
    [
        ({}, [2.0**-127, 1, 2, 2, 2.0**127, np.nan]),
        ({"round_mode": "down"}, [2.0**-127, 1, 1, 1, 2.0**127, np.nan]),
        ({"round_mode": "nearest", "saturate": 0}, [np.nan, 1, 1, 2, np.nan, np.nan]),
    ],
)
def test_powers_of_two(options, want):
    x = np.float32([0, 1, 1.0000001, 1.5, np.inf, np.nan])
    y = run_node("Cast", [x], to=code_of(FLOATS[3]), **options)
    np.testing.assert_array_equal(y.astype(np.float32), np.float32(want))


def test_integers_wrap_round_and_quantizing_saturates():
    assert run_node("Cast", [np.int32([7, 8, -9, 300])], to=code_of("int4")).tolist() == [
        7,
        -8,
        7,
        -4,
    ]
    operands = [np.float32([-9, 0.5, 9]), np.float32(1), np.array(1, "uint2")]
    assert run_node("QuantizeLinear", operands).tolist() == [0, 1, 3]


@pytest.mark.parametrize(
    ("source", "target"),
    [("int4", "uint4"), ("uint4", FLOATS[0]), (FLOATS[0], "int4"), (FLOATS[3], "uint8")],
)
def test_bit_casts_keep_the_stored_bits(source, target):
    y = run_node("BitCast", [every(source)], to=code_of(target))
    assert y.tobytes() == every(source).tobytes()


def test_the_signature_says_what_it_holds_and_either_type_may_be_given():
    model, inputs = node_model("Transpose", [every("int4", 2, 8)])
    assert '!torch.vtensor<[2,8],si8> {onnx.element_type = "int4"' in lowered_text(model)
    lowered = xdsl_onnx.lower(xdsl_onnx.load(model))
    for x in (inputs[0], inputs[0].astype(np.int8)):
        (y,) = xdsl_onnx.run(lowered, [x])
        assert (y.dtype, y.tolist()) == (inputs[0].dtype, x.T.tolist())


def test_a_loop_carries_and_collects_them():
    model = parse_model("""g (int64 n, int4[2] x) => (int4[2] last, int4[?,2] all)
        <int64[1] two = {2}> {
        last, all = Loop (n, "", x) <body = b (int64 i, bool go, int4[2] now)
            => (bool on, int4[2] next, int4[2] item) {
            on = Identity (go)
            next = ConstantOfShape <value = int4[1] {13}> (two)
            item = Identity (now)
        }>
    }""")
    assert run_both(model, [2, np.array([1, 2], "int4")])[1].tolist() == [[1, 2], [-3, -3]]


def test_strings_are_moved_and_compared_by_index():
    model = parse_model("""g (string[3] a, string[3] b) => (bool[3] same, string[3] y)
        <string other = {"other"}> {
        same = Equal (a, b)
        y = Where (same, a, other)
    }""")
    same, y = run_both(model, [["x", "y", "other"], ["x", "z", "other"]])
    assert (same.tolist(), y.tolist()) == ([True, False, True], ["x", "other", "other"])


@pytest.mark.parametrize(("op_type", "options"), [("Unique", {}), ("Cast", {"to": 7})])
def test_what_reads_a_string_is_refused(op_type, options):
    with pytest.raises(xdsl_onnx.Error, match="string"):
        lowered_text(node_model(op_type, [np.array(["1"], object)], **options)[0])
