"""A torch module of one aten op, for each of the cases in `aten_cases`."""

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region

from xdsl_onnx.dialects import dtypes
from xdsl_onnx.dialects.specs import TensorSpec, torch_type
from xdsl_onnx.dialects.torch.signatures import SIGNATURES
from xdsl_onnx.lowering.torch.builder import Aten


def overload(key):
    import torch

    space, key = ("prim", key[5:]) if key.startswith("prim.") else ("aten", key)
    name, _, variant = key.partition(".")
    return getattr(getattr(getattr(torch.ops, space), name), variant or "default")


def completed(key, case):
    """The operands, with PyTorch's defaults for those that are left out."""
    return [*case, *[a.default_value for a in overload(key)._schema.arguments[len(case) :]]]


def build(key, operands, dynamic, with_sizes=True):
    """The op on inputs of unknown values: its results, the function, and those inputs."""
    aten, inputs = Aten(block := Block()), []

    def operand(value, kind):
        if isinstance(value, list):
            return [operand(item, kind) for item in value]
        if not isinstance(value, np.ndarray):
            is_type = kind.startswith("ScalarType") and value is not None
            return dtypes.BY_TORCH_CODE[value] if is_type else value
        inputs.append(value)
        shape = (None,) * value.ndim if dynamic else value.shape
        spec = TensorSpec(dtypes.from_numpy(value.dtype), shape)
        return aten.wrap(block.insert_arg(torch_type(spec), len(block.args)), spec)

    results = aten.call(key, *[operand(x, k) for x, (_, k) in zip(operands, SIGNATURES[key][0])])
    results = results if isinstance(results, tuple) else (results,)
    # The sizes that the rule predicts are returned too, so that they are computed.
    sizes = [aten.from_sizes(list(result.sizes or ())) for result in results if with_sizes]
    end = aten.append(ReturnOp(*map(aten.operand, [*results, *sizes])))
    function = FuncOp("main", (block.arg_types, end.operand_types), Region(block))
    return results, ModuleOp([function]), inputs
