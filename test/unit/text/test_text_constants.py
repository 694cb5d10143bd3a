"""Constants keep every bit through our text, and mean the same to MLIR and to stock xDSL."""

import numpy as np
import pytest
from torch_mlir import ir
from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import Parser

from xdsl_onnx.dialects import dtypes
from xdsl_onnx.dialects.constants import Elements, TensorAttr, as_tensor_attr
from xdsl_onnx.text import parse_module, to_text
from xdsl_onnx.text.context import new_context

NUMERIC = [dtype for dtype in dtypes.ALL if dtype is not dtypes.STRING]
MLIR, CONTEXT = ir.Context(), new_context()


def read(text):
    return value_of(parse_module(text, context=CONTEXT))


def holding(attribute):
    return f"module attributes {{test.value = {attribute}}} {{\n}}\n"


def printed(elements):
    return to_text(ModuleOp([], {"test.value": TensorAttr.of(elements)}))


def value_of(module):
    return as_tensor_attr(module.attributes["test.value"]).elements


def through_mlir(text):
    return str(ir.Module.parse(text, MLIR))


def samples(dtype):
    """Every pattern of a narrow type; random ones and the extremes of a wide one."""
    size = dtype.itemsize
    if size == 1:
        patterns = [bytes([byte]) for byte in range(1 << dtype.bits)]
    else:
        rng = np.random.default_rng(dtype.onnx_code)
        tops = [bytes(size - 2) + top for top in (b"\0\x80", b"\x80\xff", b"\xc1\x7f", b"\0\0")]
        largest = [b"\xff" * (size - 2) + top for top in (b"\x7f\x7f", b"\xff\x7b", b"\xef\x7f")]
        patterns = [*tops, *largest, b"\1" + bytes(size - 1), *(rng.bytes(size) for _ in range(60))]
    for first, second in zip(patterns[::2], patterns[1::2]):
        yield Elements(dtype, (2, 1), first + second)
    yield Elements(dtype, (3, 2), patterns[1])
    yield Elements(dtype, (), patterns[1])
    yield Elements(dtype, (2, 0), b"")
    yield Elements(dtype, (len(patterns), 60), b"".join(patterns) * 60)


@pytest.mark.parametrize("dtype", NUMERIC, ids=repr)
def test_bits_survive_our_text_and_mlirs(dtype):
    for elements in samples(dtype):
        text = printed(elements)
        assert read(text) == elements, text
        assert read(through_mlir(text)) == elements, text


@pytest.mark.parametrize("dtype", NUMERIC, ids=repr)
def test_stock_xdsl_reads_the_same_bits(dtype):
    for elements in samples(dtype):
        text = printed(elements)
        assert value_of(Parser(CONTEXT, text).parse_module()) == elements, text


@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "f64", "f8E4M3FN", "f8E5M2FNUZ"])
def test_decimals_round_as_in_mlir(element):
    numbers = [
        "0.1",
        "-1.0625",
        "1.1875",
        "1.00390625",
        "1.0039062501",
        "3.0e-7",
        "1.0e-44",
        "239.9",
    ]
    text = holding(f"dense<[{', '.join(numbers)}]> : tensor<{len(numbers)}x{element}>")
    assert read(text) == read(through_mlir(text))


def test_strings_keep_any_bytes():
    elements = Elements(dtypes.STRING, (4,), (b"", b'"\\>\n', "größe".encode(), b"\xff\0"))
    assert read(printed(elements)) == elements


def test_huge_splat_stays_one_element():
    elements = value_of(parse_module(holding("dense<2> : tensor<1000000x1000000xi8>")))
    assert (elements.data, elements.count) == (b"\2", 10**12)
    assert "dense<2>" in printed(elements)
