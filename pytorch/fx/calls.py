"""The call in an fx graph that computes each aten op."""

# pyright: reportPrivateUsage=false, reportUnknownMemberType=false

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch.fx import Graph, Node, map_arg

from ...dialects import dtypes
from ...dialects.diagnostics import Unsupported
from ...dialects.specs import tensor_spec
from ...dialects.torch.aten import ATEN_OPS
from ...dialects.torch.base import TorchOp
from .. import fx_runtime
from ..tensors import torch_dtype

_TORCH: Any = torch
_INTEGER_ARITHMETIC = {f"{name}.int": getattr(operator, name) for name in ("add", "sub", "mul")}
_FUNCTIONS: dict[str, Any] = {
    **_INTEGER_ARITHMETIC,
    **{f"{n}.int": getattr(operator, n) for n in ("floordiv", "eq", "ne", "lt", "le", "gt", "ge")},
    "remainder.int": operator.mod,
    "prim.max.int": fx_runtime.maximum,
    "prim.min.int": fx_runtime.minimum,
    "Float.Scalar": _TORCH.sym_float,
    "Bool.Tensor": bool,
    "size": fx_runtime.sizes,
    "len.t": len,
    "add.t": operator.add,
    "unbind.int": _TORCH.ops.aten.unbind.int,
    "slice.t": fx_runtime.slice_list,
    "__getitem__.t": operator.getitem,
    "__is__": operator.is_,
    "__isnot__": operator.is_not,
}
_METHODS = {"size.int", "dim", "numel", "repeat", "to.dtype", "view.dtype"}
_STORAGE_ONLY = {"layout", "pin_memory", "memory_format"}
"""Parameters that change no value."""


def overload(key: str) -> Any:
    name, _, variant = key.partition(".")
    return getattr(getattr(torch.ops.aten, name), variant or "default")


@cache
def _function(key: str) -> Any:
    """The function that Python users call, which costs microseconds less than its overload."""
    name = key.partition(".")[0]
    if all(kind != "Tensor?[]" for _, kind in ATEN_OPS[key].parameters):
        for space in (_TORCH._C._VariableFunctions, _TORCH._C._nn, _TORCH._C._linalg):
            if hasattr(space, name):
                return getattr(space, name)
    return overload(key)


def call_aten(
    graph: Graph, key: str, op: TorchOp, operands: Sequence[Any], device: Callable[[], Node]
) -> Node:
    """Add `op` to `graph`. An operand is a node, a Python constant or a list of them."""
    call: Any = graph.call_function
    if key in _FUNCTIONS:
        node = call(_FUNCTIONS[key], tuple(operands))
        is_huge = any(isinstance(x, int) and abs(x) >= 2**62 for x in operands)
        return (
            call(fx_runtime.as_int64, (node,)) if key in _INTEGER_ARITHMETIC and is_huge else node
        )
    if key == "Int.bool":
        return call(fx_runtime.as_integer, (operands[0],))
    if key == "item":
        return _item(graph, op, operands[0])
    if key == "_shape_as_tensor":
        shape = graph.call_method("size", (operands[0],))
        return call(torch.tensor, (shape,), {"dtype": torch.int64, "device": device()})
    if key == "prim.NumToTensor.Scalar":
        dtype = torch_dtype(own) if (own := tensor_spec(op.result.type).dtype) else None
        return call(torch.full, ((), operands[0]), {"dtype": dtype, "device": device()})
    if key == "slice.Tensor" and (index := _traceable_index(*operands[1:])):
        return call(operator.getitem, (operands[0], index))
    if key not in _METHODS and _function(key) is overload(key):
        kinds = [kind for _, kind in ATEN_OPS[key].parameters]
        operands = [_untraced(graph, kind, x) for kind, x in zip(kinds, operands)]
    args, kwargs = _arguments(key, operands, device)
    if key in _METHODS:
        return graph.call_method(key.partition(".")[0], args, kwargs)
    return call(_function(key), args, kwargs)


def _traceable_index(axis: Any, *bounds: Any) -> tuple[Any, ...] | None:
    """`torch.jit.trace` follows sizes into `x[:, a:b]`, but not into `torch.ops.aten.slice`."""
    if not isinstance(axis, int) or not any(isinstance(bound, Node) for bound in bounds):
        return None
    if axis < 0:
        return ..., slice(*bounds), *[slice(None)] * (-1 - axis)
    return *[slice(None)] * axis, slice(*bounds)


def _untraced(graph: Graph, kind: str, operand: Any) -> Any:
    if not kind.startswith(("int", "Scalar", "bool")):
        return operand
    return map_arg(operand, lambda node: graph.call_function(fx_runtime.untraced, (node,)))


def _item(graph: Graph, op: TorchOp, x: Node) -> Node:
    """The declared type decides what kind of number it is."""
    kinds = {"torch.int": torch.int64, "torch.float": torch.float64, "torch.bool": torch.bool}
    if (dtype := kinds.get(op.result.type.name)) is not None:
        x = graph.call_method("to", (x, dtype))
    return graph.call_method("item", (x,))


def _arguments(
    key: str, operands: Sequence[Any], device: Callable[[], Node]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """As a person would pass them: what has a default goes by name, or not at all."""
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    parameters = ATEN_OPS[key].parameters
    for (name, kind), declared, value in zip(parameters, overload(key)._schema.arguments, operands):
        if kind.startswith("ScalarType") and value is not None:
            if not isinstance(value, int) or value not in dtypes.BY_TORCH_CODE:
                raise Unsupported("needs a constant that names a supported element type")
            value = torch_dtype(dtypes.BY_TORCH_CODE[value])
        elif kind.startswith("Device"):  # The module's device wins over any in the text.
            value = None if parameters[0][1] == "Tensor" else device()
        if not declared.has_default_value() and not declared.kwarg_only:
            args.append(value)
        elif name not in _STORAGE_ONLY and not _is_default(declared, value):
            kwargs[name] = value
    return tuple(args), kwargs


def _is_default(declared: Any, value: Any) -> bool:
    if declared.name == "dim" and value is not None:  # Some bindings have no default for it.
        return False
    return declared.has_default_value() and value == declared.default_value
