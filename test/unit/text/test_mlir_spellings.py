"""Text that MLIR takes and xDSL's own parser does not, and text that neither can hold."""

import pytest

from xdsl_onnx import Error, to_text
from xdsl_onnx.text import parse_module


def reprinted(attribute):
    text = to_text(parse_module(f"module attributes {{a.b = {attribute}}} {{}}"))
    return text.partition("a.b = ")[2].partition("} {")[0]


@pytest.mark.parametrize(
    ("given", "printed"),
    [
        ("tensor<2 x 3 x f32>", "tensor<2x3xf32>"),
        ("tensor< ? x 0 x3x  i1 >", "tensor<?x0x3xi1>"),
        ("tensor<* x f32>", "tensor<*xf32>"),
        ("memref<2 x f32>", "memref<2xf32>"),
        ("vector<2 x 4 x f32>", "vector<2x4xf32>"),
        ("dense<1> : tensor<2 x i8>", "dense<1> : tensor<2xi8>"),
        ("array<f32: 0x7F800000, 1.0>", "array<f32: 0x7f800000, 1.000000e+00>"),
        ("array<f64: 0xFFF0000000000000>", "array<f64: 0xfff0000000000000>"),
        ("array<f16: 0x3C00, -2.0>", "array<f16: 1.000000e+00, -2.000000e+00>"),
        ("tensor<2xf80>", "tensor<2xf80>"),
    ],
)
def test_spellings(given, printed):
    assert reprinted(given) == printed
    assert reprinted(printed) == printed


@pytest.mark.parametrize(
    "attribute", ["1.0 : f80", "0x1 : f128", "array<f80: 1.0>", "dense<1.0> : tensor<2xf80>"]
)
def test_floats_that_would_be_rounded_are_refused(attribute):
    with pytest.raises(Error, match=r":1:\d+: error: xDSL cannot hold values"):
        reprinted(attribute)


def test_a_function_with_no_type_is_the_one_blamed():
    text = """
      func.func @g() {
        call @f() : () -> ()
        return
      }
      "func.func"() <{sym_name = "f"}> ({
        "func.return"() : () -> ()
      }) : () -> ()
    """
    with pytest.raises(Error, match=r":6:7: error: 'func.func' op .*function_type"):
        parse_module(text)
