"""Small models for tests, and running them before and after lowering."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

import xdsl_onnx
from xdsl_onnx.dialects.onnx.schema import NEWEST_OPSET
from xdsl_onnx.targets.protocol import Options
from xdsl_onnx.targets.registry import target_named


def parse_model(graph, opset=NEWEST_OPSET):
    """A model from the graph's part of ONNX's text format."""
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]>\n{graph}')


def node_model(
    op_type,
    operands,
    *,
    results=1,
    opset=NEWEST_OPSET,
    constant=(),
    dynamic=False,
    domain="",
    **attrs,
):
    """A model of one node, and its inputs.

    An operand is an array, or None if it is left out. Those whose index is in `constant` become
    initializers. `dynamic` is True, or the indices of the operands whose sizes are unknown.
    `opset` is the default domain's.
    """
    names = ["" if value is None else f"x{i}" for i, value in enumerate(operands)]
    inputs, weights, feeds = [], [], []
    for index, (name, value) in enumerate(zip(names, operands)):
        if value is None:
            continue
        value = np.asarray(value)
        if index in constant:
            weights.append(numpy_helper.from_array(value, name))
            continue
        unknown = dynamic is True or index in (dynamic or ())
        shape = [None] * value.ndim if unknown else value.shape
        code = helper.np_dtype_to_tensor_dtype(value.dtype)
        inputs.append(helper.make_tensor_value_info(name, code, shape))
        feeds.append(value)
    outputs = [f"y{i}" for i in range(results)]
    node = helper.make_node(op_type, names, outputs, name="node", domain=domain, **attrs)
    infos = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph([node], "main", inputs, infos, weights)
    opsets = [helper.make_opsetid("", opset)]
    if domain:
        opsets.append(helper.make_opsetid(domain, 3 if domain == "ai.onnx.ml" else 1))
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds


def assert_same(got, want, rtol=1e-4, atol=1e-5):
    """Equal shapes, element types and values, through lists and absent values."""
    if want is None or isinstance(want, list):
        assert type(got) is type(want)
        for one, other in zip(got or [], want or [], strict=True):
            assert_same(one, other, rtol, atol)
        return
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if want.dtype.kind in "biuO":
        np.testing.assert_array_equal(got, want)
    else:
        step = {"float16": 2**-8, "bfloat16": 2**-5}.get(want.dtype.name, 0)
        got, want = (x.astype(np.complex128) for x in (got, want))
        np.testing.assert_allclose(got, want, max(rtol, step), max(atol, step))


def lowered_text(model):
    return xdsl_onnx.to_text(xdsl_onnx.lower(xdsl_onnx.load(model)))


def run_both(model, inputs, **tolerances):
    """The model's outputs, once its lowering has been printed, read back and seen to agree."""
    from xdsl_onnx.text import parse_module

    module = xdsl_onnx.load(model)
    lowered = parse_module(xdsl_onnx.to_text(xdsl_onnx.lower(module)))
    outputs = xdsl_onnx.run(lowered, inputs)
    assert_same(outputs, xdsl_onnx.run(module, inputs), **tolerances)
    return outputs


def run_node(op_type, operands, **options):
    """`run_both` on a `node_model`. One result is returned bare."""
    outputs = run_both(*node_model(op_type, operands, **options))
    return outputs[0] if len(outputs) == 1 else outputs


def iota(*shape, dtype=np.float32):
    """1, 2, 3, ... in the given shape."""
    return np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape).astype(dtype)


def run_on_torch(lowered, inputs, device="cpu"):
    """The text as it is, with no pipeline before."""
    return target_named("torch").compile(lowered, Options(device=device))(inputs)
