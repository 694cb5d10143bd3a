"""The torch dialect's constants, lists and control flow, calls, and the way to its aten kernels."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation
from xdsl.traits import SymbolTable

from ..dialects.diagnostics import Invalid, Unsupported
from ..dialects.functions import NEEDS_WEIGHTS, NEXT_SEED, seed_of
from ..dialects.specs import TensorSpec, spec_of, tensor_spec
from ..dialects.torch import structural
from ..dialects.torch.aten import AtenOp
from ..dialects.torch.literals import ConstantBool, ScalarConstant, TensorLiteral
from ..dialects.torch.opaque import OpaqueOp
from ..dialects.torch.operator import Operator
from ..dialects.torch.signatures import RANDOM
from ..dialects.torch_c import FromBuiltinTensor, ToBuiltinTensor
from .aten import has_kernel, kernel_for
from .resources import CURRENT, random_generator, with_own_generator
from .values import SCALAR_TYPES, Array, RegionRun

_WITH_KERNELS = (AtenOp, OpaqueOp)


def function_for(op: Operation) -> Callable[..., Any]:
    """What computes `op` from its operands: one value, or a tuple of them."""
    if type(op) is TensorLiteral:  # First, since `isinstance` is slow to say no of an op.
        return partial(_same, op.elements.to_array())
    if isinstance(op, _WITH_KERNELS) and has_kernel(key := _key_of(op.name)):
        return _aten_function(op, key)
    if isinstance(op, ScalarConstant):
        return partial(_same, op.value)
    if isinstance(op, structural.Cast):
        return _same
    if isinstance(op, Operator):
        if has_kernel(key := _key_of(op.operator_name)):
            return _aten_function(op, key)
        raise Unsupported(f"cannot be run: there is no kernel for {op.operator_name!r}")
    if op.name == "util.global.load":
        raise Unsupported(NEEDS_WEIGHTS)
    if (function := _STRUCTURAL.get(type(op))) is None:
        raise Unsupported("cannot be run: there is no kernel for it")
    return partial(function, op)


def _key_of(name: str) -> str:
    return name.removeprefix("torch.").removeprefix("aten.")


def _aten_function(op: Operation, key: str) -> Callable[..., Any]:
    kernel = kernel_for(key)
    # torch-mlir lets the declared type decide what these two give.
    if key == "item" and (kind := SCALAR_TYPES.get(op.results[0].type.name)):
        return partial(_item, kind, kernel)
    if key == "prim.NumToTensor.Scalar" and (dtype := tensor_spec(op.results[0].type).dtype):
        return partial(np.array, dtype=dtype.numpy)
    if key in RANDOM and (seed := seed_of(op)) is not None:
        return partial(with_own_generator, id(op), seed % 2**64, kernel)
    return kernel


def _item(kind: type[Any], kernel: Callable[..., Any], tensor: Array) -> Any:
    return kind(kernel(tensor))


def _same(value: Any) -> Any:
    return value


def _between_tensor_types(op: Operation, tensor: Array) -> Array:
    """A builtin tensor may lack the sign of its integers."""
    spec = spec_of(op.results[0].type)
    return tensor.view(spec.dtype.numpy) if isinstance(spec, TensorSpec) and spec.dtype else tensor


def _list(op: Operation, *items: Any) -> list[Any]:
    return list(items)


def _unpack(op: Operation, items: list[Any]) -> tuple[Any, ...]:
    if len(items) != len(op.results):
        raise Invalid(f"unpacks {len(items)} values into {len(op.results)}")
    return tuple(items)


def _to_list(op: Operation, tensor: Array, *_: Any) -> Any:
    return tensor.tolist()


def _assert(op: structural.RuntimeAssert, condition: bool) -> None:
    if not condition:
        raise Invalid(f"failed: {op.message}")


def _if(op: Operation, condition: bool) -> RegionRun:
    return (yield op.regions[0 if condition else 1], ())


def _loop(op: Operation, trips: int, go_on: bool, *initial: Any) -> RegionRun:
    carried, end = list(initial), op.regions[0].block.last_op
    assert end is not None
    if go_on and isinstance(condition := end.operands[0].owner, ConstantBool) and condition.value:
        CURRENT.get().check_trips(trips)
    trip = 0
    while go_on and trip < trips:
        go_on, *carried = yield op.regions[0], (trip, *carried)
        trip += 1
    return carried


def _call(op: CallOp, *arguments: Any) -> RegionRun:
    callee = SymbolTable.lookup_symbol(op, op.callee)
    if not isinstance(callee, FuncOp) or callee.body.first_block is None:
        if op.callee.string_value() == NEXT_SEED:
            return [int(random_generator().integers(2**63))]
        raise Unsupported(f"calls {op.callee}, which has no body")
    return (yield callee.body, arguments)


_STRUCTURAL: dict[type[Operation], Callable[..., Any]] = {
    structural.ListConstruct: _list,
    structural.ListUnpack: _unpack,
    structural.ToList: _to_list,
    structural.RuntimeAssert: _assert,
    structural.If: _if,
    structural.Loop: _loop,
    CallOp: _call,
    FromBuiltinTensor: _between_tensor_types,
    ToBuiltinTensor: _between_tensor_types,
}
