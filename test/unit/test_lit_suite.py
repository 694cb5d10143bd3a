"""What the lit tests lower: it has every operator that has a rule, and torch-mlir verifies it."""

import re
from functools import cache
from pathlib import Path

import pytest

import xdsl_onnx
from xdsl_onnx.dialects.onnx import OnnxOp
from xdsl_onnx.dialects.onnx.schema import FOLDERS
from xdsl_onnx.lowering.torch.rules import registry
from xdsl_onnx.text import parse_module

LIT = Path(__file__).parents[1] / "lit"
CHECKED_LOWERING = re.compile(r"RUN: xdsl-onnx-opt %s (?!.*verify-diag)[^|\n]*--onnx-to-torch")
FILES = [
    str(path.relative_to(LIT))
    for path in sorted(LIT.rglob("*.*"))
    if path.suffix in (".mlir", ".onnxtxt") and CHECKED_LOWERING.search(path.read_text())
]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@cache
def modules_in(name):
    if name.endswith(".onnxtxt"):
        return [xdsl_onnx.load(LIT / name)]
    return [parse_module(part) for part in (LIT / name).read_text().split("// -----")]


def test_every_operator_with_a_rule_has_a_case():
    for folder in (None, *FOLDERS.values()):
        registry._RULES.load(folder)
    ops = (op for name in FILES for module in modules_in(name) for op in module.walk())
    tested = {op.key for op in ops if isinstance(op, OnnxOp)}
    assert len(registry._RULES) > 200
    assert sorted(set(registry._RULES) - tested) == []


def test_torch_mlir_verifies_what_is_lowered():
    ir = pytest.importorskip("torch_mlir.ir")
    from torch_mlir.dialects import torch

    rejected = {}
    with ir.Context() as context:
        torch.register_dialect(context)
        for name in FILES:
            for module in modules_in(name):
                try:
                    ir.Module.parse(xdsl_onnx.to_text(xdsl_onnx.lower(module)))
                except ir.MLIRError as error:
                    rejected[name] = str(error)[:400]
    assert rejected == {}
