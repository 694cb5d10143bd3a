"""Conversions: truncation, saturation and rounding."""

import ml_dtypes
import numpy as np
import pytest
from onnx import helper

import xdsl_onnx
from support import lowered_text, node_model, parse_model, run_both, run_node
from xdsl_onnx import Error


def cast(x, dtype, **attributes):
    """Only the lowering is run: the expected values do not rest on NumPy's conversions."""
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    model, inputs = node_model("Cast", [x], to=code, **attributes)
    (y,) = xdsl_onnx.run(xdsl_onnx.lower(xdsl_onnx.load(model)), inputs)
    assert y.dtype == dtype
    return y.astype(np.float64)


def test_a_chain_of_casts_is_not_shortened():
    model = parse_model("""g (float[4] x) => (bool[4] truncated, bool[4] nonzero) {
        whole = Cast <to = 7> (x)
        truncated = Cast <to = 9> (whole)
        nonzero = Cast <to = 9> (x)
    }""")
    truncated, nonzero = run_both(model, [np.float32([-0.75, -0.0, 0.25, -1.5])])
    assert (truncated.tolist(), nonzero.tolist()) == ([0, 0, 0, 1], [1, 0, 1, 1])


def test_integers_wrap():
    assert cast(np.int16([200, -1]), np.int8).tolist() == [-56, -1]
    assert cast(np.int16([200, -1]), np.uint32).tolist() == [200, 2**32 - 1]


@pytest.mark.parametrize(
    "name",
    ["float16", "bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"],
)
def test_float64_is_rounded_once_beside_every_tie(name):
    dtype = np.dtype(name)
    codes = np.arange(2 ** (8 * dtype.itemsize - 1)).astype(f"u{dtype.itemsize}")
    with np.errstate(invalid="ignore"):
        values = codes.view(dtype).astype(np.float64)
    values = values[np.isfinite(values)]
    ties = (values[:-1] + values[1:]) / 2
    even = np.where(np.arange(len(ties)) % 2, values[1:], values[:-1])
    x = np.stack([np.nextafter(ties, 0), ties, -np.nextafter(ties, np.inf)])
    np.testing.assert_array_equal(cast(x, dtype), [values[:-1], even, -values[1:]])


def test_float64_overflows_only_from_the_tie_on():
    x = np.float64([np.nextafter(65520, 0), 65520, -1e300, np.nan])
    np.testing.assert_array_equal(cast(x, np.float16), [65504, np.inf, -np.inf, np.nan])


@pytest.mark.parametrize(
    ("dtype", "largest", "beyond"),
    [
        (ml_dtypes.float8_e4m3fn, 448, np.nan),
        (ml_dtypes.float8_e4m3fnuz, 240, np.nan),
        (ml_dtypes.float8_e5m2, 57344, np.inf),
        (ml_dtypes.float8_e5m2fnuz, 57344, np.nan),
    ],
)
@pytest.mark.parametrize("source", [np.float32, np.float64])
def test_float8_saturates_unless_told_not_to(source, dtype, largest, beyond):
    x = source([largest + 1, largest * 2, -np.inf, np.nan])
    np.testing.assert_array_equal(cast(x, dtype), [largest, largest, -largest, np.nan])
    np.testing.assert_array_equal(cast(x, dtype, saturate=0), [largest, beyond, -beyond, np.nan])


def test_cast_like_and_bit_cast():
    assert run_node("CastLike", [np.float32([-2.9]), np.int8([])]).tolist() == [-2]
    assert run_node("BitCast", [np.float32(1)], to=6).tolist() == 0x3F800000
    with pytest.raises(Error, match="width"):
        lowered_text(node_model("BitCast", [np.float32(1)], to=7)[0])


@pytest.mark.parametrize("opset", [15, 24])
@pytest.mark.parametrize(
    "node", ["Cast<to = 1>(s)", "Cast<to = 7>(s)", "CastLike(s, n)", "CastLike(n, s)"]
)
def test_no_index_of_a_string_is_taken_for_a_number(node, opset):
    model = parse_model(f"g (string[2] s, int64[2] n) => (y) {{ y = {node} }}", opset)
    with pytest.raises(Error, match="element type string"):
        lowered_text(model)


def test_an_old_cast_like_knows_a_type_that_pytorch_lacks():
    like = np.zeros(1, ml_dtypes.float4_e2m1fn)
    assert run_node("CastLike", [np.float32([2.6, 9]), like], opset=23).tolist() == [3, 6]
