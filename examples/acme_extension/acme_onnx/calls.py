"""The last step before native code: each acme op becomes a call of a function in acme.c."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects import arith, func, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IndexType, TensorType, f32, i64
from xdsl.ir import SSAValue
from xdsl.traits import SymbolTable

from xdsl_onnx.extension import RESULTS_LIKE, kernel
from xdsl_onnx.rewrite import rewrite_pass

from .dialect import MatMul, shape_of


@rewrite_pass("acme-to-calls")
def to_calls(op: MatMul):
    """Replace acme.matmul with a call of the accelerator's C library."""
    rank = len(shape_of(op.x))
    sizes = [_size(op.x, axis) for axis in range(rank - 1)] + [_size(op.weights, 1)]
    # One declaration serves products of every size, so it has open ones.
    destination = tensor.EmptyOp(sizes, _open(rank)).tensor
    operands = [_cast(op.x, _open(rank)), _cast(op.weights, _open(2)), destination]
    name, types = f"acme_matmul_{rank}d", [operand.type for operand in operands]
    declaration = func.FuncOp.external(name, types, [_open(rank)])
    SymbolTable.insert_or_update(op.get_toplevel_object(), declaration)
    call = func.CallOp(name, operands, [_open(rank)])
    call.attributes[RESULTS_LIKE] = DenseArrayBase.from_list(i64, [2])
    return _cast(call.res[0], op.result.type)


@kernel("acme_matmul_2d", "acme_matmul_3d")
def evaluate(call: func.CallOp, x: NDArray[Any], weights: NDArray[Any], like: NDArray[Any]):
    """It stands in for the C function on the interpreter, so that this pass is checked too."""
    return np.matmul(x, weights, out=np.empty_like(like))


def _open(rank: int) -> TensorType:
    return TensorType(f32, [DYNAMIC_INDEX] * rank)


def _size(value: SSAValue, axis: int) -> SSAValue:
    return tensor.DimOp(value, arith.ConstantOp.from_int_and_width(axis, IndexType())).result


def _cast(value: SSAValue, type_: TensorType) -> SSAValue:
    return value if value.type == type_ else tensor.CastOp(value, type_).dest
