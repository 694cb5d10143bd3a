"""Nodes with seeded random attributes, run here and on onnxruntime."""

from typing import NamedTuple

import numpy as np
from onnx import helper
from onnxruntime_support import on_onnxruntime

import xdsl_onnx
from support import assert_same, node_model
from xdsl_onnx.text import parse_module


class Drawn(NamedTuple):
    op_type: str
    operands: list
    attributes: dict
    """Also the options of `node_model`."""
    slack: float = 0
    """The share of 8-bit codes that may be off by one, or of floats that may differ, because
    onnxruntime rounds in another order."""


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def floats(rng, *shape):
    return rng.standard_normal(shape).astype(np.float32)


def model_of(drawn, domain, seed):
    """By turns, the other operands are constants and the first has unknown sizes."""
    options = {"constant": range(1, 99) if seed % 2 else (), "opset": 21, **drawn.attributes}
    reserved = options.pop("attributes", {})  # Those whose names `node_model` takes for its own.
    version = options.pop("domain_version", None)
    model, inputs = node_model(drawn.op_type, drawn.operands, domain=domain, **options)
    model.graph.node[0].attribute.extend(helper.make_attribute(*x) for x in reserved.items())
    model.opset_import[1].version = version or model.opset_import[1].version
    if seed % 4 >= 2 and model.graph.input[0].type.tensor_type.shape.dim:
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    return model, inputs


def assert_like_onnxruntime(draw, domain, seeds):
    """Both the kernel and the lowering give what onnxruntime gives."""
    for seed in seeds:
        drawn = draw(np.random.default_rng(seed))
        model, inputs = model_of(drawn, domain, seed)
        module = xdsl_onnx.load(model)
        lowered = parse_module(xdsl_onnx.to_text(xdsl_onnx.lower(module)))
        wanted = on_onnxruntime(model, inputs)
        for side, runnable in (("kernel", module), ("lowering", lowered)):
            try:
                for got, want in zip(xdsl_onnx.run(runnable, inputs), wanted, strict=True):
                    assert_near(got, want, drawn.slack)
            except AssertionError as error:
                raise AssertionError(f"{side}, seed {seed}, {drawn.attributes}: {error}") from None


def assert_near(got, want, slack):
    if not slack:
        assert_same(got, want, atol=1e-4)
        return
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    gaps = np.abs(got.astype(float) - want.astype(float))
    assert gaps.max(initial=0) <= (1 if want.dtype.kind in "iu" else 0.03)
    assert np.count_nonzero(gaps > 1e-4) <= np.ceil(slack * want.size)
