"""Replacing rules, and adding aten ops."""

import sys
from contextlib import contextmanager

import pytest

import xdsl_onnx
from support import assert_same, iota, parse_model
from xdsl_onnx.extension import aten_type_rule
from xdsl_onnx.support.extensions import load_extensions
from xdsl_onnx.text import parse_module
from xdsl_onnx.tools.plugins import loading_plugins

HEAD = """
import numpy as np
from xdsl_onnx import onnx
from xdsl_onnx.extension import *
"""
RELU = """
@lowers(onnx.Relu)
def relu(aten, op, x):
    return aten.leaky_relu(x, 0.0) if x.dtype.is_float else NotImplemented
"""
SHRINK = """
@aten_type_rule("hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor")
@aten_type_rule("aten::digamma(Tensor self) -> Tensor")
def shrink_type(x, *_):
    return x.dtype, x.shape

@aten_kernel("hardshrink")
def shrink(x, lambd):
    return np.where(np.abs(x) > lambd, x, 0)

@lowers(onnx.Shrink)
def lower(aten, op, x):
    return NotImplemented if op.bias else aten.call("hardshrink", x, op.lambd)
"""
TWO_RELUS = "main (float[N] x, int32[2] i) => (y, z) { y = Relu(x) z = Relu(i) }"


pytestmark = pytest.mark.filterwarnings("ignore:.*which IREE cannot compile")


@pytest.fixture
def plugin(tmp_path):
    @contextmanager
    def using(source):
        (tmp_path / "plugin.py").write_text(HEAD + source)
        with loading_plugins(["--plugin", str(tmp_path / "plugin.py")]):
            yield

    return using


def lowered(graph, opset=21, **options):
    return xdsl_onnx.lower(xdsl_onnx.load(parse_model(graph, opset)), **options)


def aten_ops(module):
    return [op.key for op in module.walk() if op.name.startswith("torch.aten")]


def test_a_rule_is_replaced_where_it_does_not_decline(plugin):
    with plugin(RELU):
        assert aten_ops(lowered(TWO_RELUS)) == ["leaky_relu", "relu"]
    assert aten_ops(lowered(TWO_RELUS)) == ["relu", "relu"]


def test_a_replacement_by_name_and_the_last_one_first(plugin):
    later = """
@lowers_custom("", "Relu")
def later(aten, op, x):
    return NotImplemented if x.dtype.is_float else x * (x > 0)
"""
    with plugin(RELU + later):
        assert aten_ops(lowered(TWO_RELUS)) == ["leaky_relu", "gt.Scalar", "mul.Tensor"]


def test_a_rule_that_declines_leaves_no_assertion(plugin):
    rule = """
@lowers(onnx.Relu)
def f(aten, op, x):
    aten.ranked(x, 3)
    return NotImplemented
"""
    with plugin(rule):
        module = lowered("main (float[] x) => (y) { y = Relu(x) }")
    assert "assert" not in xdsl_onnx.to_text(module) and aten_ops(module) == ["relu"]


def test_a_replacement_sees_an_old_version_as_the_newest(plugin):
    rule = """
@lowers(onnx.Clip)
def f(aten, op, x, low, high):
    x = aten.where(x < low, low, x)
    return aten.where(x > high, high, x)
"""
    with plugin(rule):
        module = lowered("main (float[3] x) => (y) { y = Clip <min = 1.5, max = 2.5> (x) }", 6)
    assert aten_ops(module) == ["lt.Tensor", "where.self", "gt.Tensor", "where.self"]
    assert xdsl_onnx.run(module, [iota(3)])[0].tolist() == [1.5, 2, 2.5]


def test_a_replacement_does_not_change_inferred_types_and_may_refuse(plugin):
    with plugin("@lowers(onnx.Relu)\ndef f(aten, op, x):\n    raise Unsupported('is not for us')"):
        module = xdsl_onnx.load(parse_model(TWO_RELUS))
        assert "*" not in xdsl_onnx.to_text(module)
        with pytest.raises(xdsl_onnx.Error, match="is not for us"):
            xdsl_onnx.lower(module)
        assert xdsl_onnx.to_text(xdsl_onnx.lower(module, partial=True)).count("onnx.Relu") == 2


def test_an_added_aten_op_is_built_folded_parsed_and_run(plugin):
    import torch

    from xdsl_onnx.pytorch import from_exported_program, to_fx

    class Digamma(torch.nn.Module):
        def forward(self, x):
            return x.digamma()

    graph = """main (float[N] x) => (y, z) <float[2] c = {1, 3}> {
      y = Shrink <lambd = 2.0> (x)  z = Shrink <lambd = 2.0> (c) }"""
    wanted = xdsl_onnx.run(lowered(graph), [iota(3)])
    with plugin(SHRINK):
        text = xdsl_onnx.to_text(lowered(graph))
        module = parse_module(text)
        assert aten_ops(module) == ["hardshrink"]
        assert_same(xdsl_onnx.run(module, [iota(3)]), wanted)
        assert to_fx(module)(torch.tensor([1.0, 2, 3]))[0].tolist() == [0, 0, 3]
        program = torch.export.export(Digamma(), (torch.ones(2),))
        assert aten_ops(from_exported_program(program)) == ["digamma"]
    passed = parse_module(text)
    assert xdsl_onnx.to_text(xdsl_onnx.lower(passed)) == text
    with pytest.raises(xdsl_onnx.Error, match="no kernel"):
        xdsl_onnx.run(passed, [iota(3)])


@pytest.mark.parametrize(
    "schema",
    ["hardshrink", "f(Tensor(a!) self) -> Tensor", "f(Dict d) -> Tensor", "f(int a) -> int"],
)
def test_a_schema_that_cannot_be_used(schema):
    with pytest.raises(ValueError, match="schema|parameter|result"):
        aten_type_rule(schema)


def test_a_broken_installed_extension_is_named(tmp_path, monkeypatch):
    (info := tmp_path / "broken-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[xdsl_onnx.extensions]\nbroken = no_such_module\n")
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    with pytest.raises(ImportError, match="extension 'broken' cannot be loaded"):
        load_extensions.__wrapped__()
