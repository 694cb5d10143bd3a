"""Each aten op gives in linalg what its kernel gives, and upstream MLIR accepts the text."""

import numpy as np
import pytest
from aten_cases import collect
from aten_modules import build, completed
from torch_mlir import ir

import xdsl_onnx
from support import assert_same
from xdsl_onnx.dialects.torch.signatures import RANDOM, SIGNATURES
from xdsl_onnx.lowering.linalg.passes import converted_module
from xdsl_onnx.lowering.linalg.rules import RULES
from xdsl_onnx.lowering.type_rules import TYPE_RULES
from xdsl_onnx.text import parse_module

CASES = collect("CASES")
GIVE_COMPLEX = ("complex", "fft_fft", "view_as_real")
KEYS = [key for key in CASES if TYPE_RULES[key].dtypes and key not in (*RANDOM, *GIVE_COMPLEX)]
pytestmark = pytest.mark.filterwarnings("ignore")


def is_real(operand):
    if isinstance(operand, list):
        return all(map(is_real, operand))
    return not (isinstance(operand, np.ndarray) and operand.dtype.kind == "c")


def modules_of(key):
    """Every other one has dynamic sizes. Ops that share a list of cases take turns on it."""
    twins = [other for other in KEYS if CASES[other][0] is CASES[key][0]]
    step = 3 if len(twins) >= 3 and len(CASES[key]) >= 6 else 1
    for index, case in [*enumerate(CASES[key])][twins.index(key) % step :: step]:
        kinds = [kind for _, kind in SIGNATURES[key][0]]
        has_boolean = any(x is True for x, kind in zip(case, kinds) if kind == "Scalar")
        if is_real(list(case)) and not has_boolean:  # The builder has no boolean Scalar.
            results, module, inputs = build(key, completed(key, case), index % 2, with_sizes=False)
            if results[0].dtype.kind != "complex":
                yield index, module, inputs


def test_every_op_has_a_rule():
    assert set(RULES) == set(SIGNATURES)


@pytest.mark.parametrize("key", KEYS)
def test_values(key, subtests):
    for index, module, inputs in modules_of(key):
        with subtests.test(case=index):
            lowered = converted_module(module)
            assert_same(xdsl_onnx.run(lowered, inputs), xdsl_onnx.run(module, inputs))


@pytest.mark.parametrize("key", [*KEYS[::8], "avg_pool1d", "max_pool1d", "max_pool2d", "sort"])
def test_text_is_read_by_us_and_by_mlir(key):
    *_, (_, module, inputs) = modules_of(key)
    text = xdsl_onnx.to_text(converted_module(module))
    assert_same(xdsl_onnx.run(parse_module(text), inputs), xdsl_onnx.run(module, inputs))
    assert ir.Module.parse(text, ir.Context()).operation.verify()
