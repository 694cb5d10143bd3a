"""Clean up a small model, and see on onnxruntime that it gives what it gave."""

import numpy as np
import onnx
from onnxruntime_support import on_onnxruntime

import xdsl_onnx
from support import assert_same, parse_model
from xdsl_onnx.dialects.verification import verify
from xdsl_onnx.text.context import new_context
from xdsl_onnx.transforms.canonicalize import Canonicalize, Simplify

SIZES = ({"N": 2, "M": 3}, {"N": 1, "M": 5}, {"N": 4, "M": 1}, {"N": 0, "M": 2}, {"N": 3, "M": 0})


def model_of(inputs, body, opset=17, outputs="y", **weights):
    """A weight is an array, a list of integers, a float, or the shape of a random float tensor."""
    model = parse_model(f"g ({inputs}) => () {{ {body} }}", opset)
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, outputs.split()))
    random = np.random.default_rng(1)
    for name, value in weights.items():
        if isinstance(value, tuple):
            value = random.uniform(0.5, 2, value).astype(np.float32)
        array = np.float32(value) if type(value) is float else np.asarray(value)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def cleaned(model, pass_):
    module = xdsl_onnx.load(model)
    pass_.apply(new_context(), module)
    verify(module)
    return xdsl_onnx.to_onnx(module)


def inputs_for(model, sizes):
    random, arrays = np.random.default_rng(0), []
    for port in model.graph.input:
        tensor = port.type.tensor_type
        shape = [sizes.get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim]
        values = random.standard_normal(shape) * 3
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        arrays.append(np.asarray(values > 0 if dtype.kind == "b" else values).astype(dtype))
    return arrays


def assert_same_runs(result, model, sizes=SIZES, tolerance=1e-6):
    """The number of sizes at which `model` runs."""
    runs = 0
    for each in sizes:
        inputs = inputs_for(model, each)
        try:
            wanted = on_onnxruntime(model, inputs)
        except Exception:
            continue
        assert_same(on_onnxruntime(result, inputs), wanted, tolerance, tolerance)
        runs += 1
    return runs


def operators_left(model, fuse=False, sizes=SIZES):
    """Their names in order, once the result is seen to be right."""
    result = cleaned(model, Simplify() if fuse else Canonicalize())
    assert result.opset_import == model.opset_import
    assert [port.name for port in result.graph.output] == [port.name for port in model.graph.output]
    assert assert_same_runs(result, model, sizes, 1e-4 if fuse else 1e-6)
    return " ".join(node.op_type for node in result.graph.node)
