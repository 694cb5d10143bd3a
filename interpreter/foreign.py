"""The kernels that extensions give to ops of their own dialects, and to external functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation
from xdsl.traits import SymbolTable

from ..dialects.onnx import OnnxOp
from ..support.extensions import load_extensions, register
from .onnx import registry

_K = TypeVar("_K", bound=registry.Kernel)
_KERNELS: dict[type[Operation] | str, registry.Kernel] = {}


def kernel(*ops: type[Operation] | str) -> Callable[[_K], _K]:
    """Register `function(op, *operands)` for op classes of any dialect.

    It gives an array or a tuple, must not write to its operands, and replaces a built-in kernel.
    A string stands for the calls of the external function of that name.
    """
    for key in ops:
        if not (isinstance(key, str) or (isinstance(key, type) and issubclass(key, Operation))):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise TypeError(f"@kernel takes op classes or names of functions, not {key!r}")

    def add(function: _K) -> _K:
        for key in ops:
            if isinstance(key, type) and issubclass(key, OnnxOp):
                registry.kernel(key)(function)
            else:
                register(_KERNELS, key, function, function.__module__)
        return function

    return add


def function_for(op: Operation) -> Callable[..., Any] | None:
    load_extensions()
    if not _KERNELS:
        return None
    function = _KERNELS.get(type(op))
    if function is None and isinstance(op, CallOp):
        callee = SymbolTable.lookup_symbol(op, op.callee)
        if isinstance(callee, FuncOp) and callee.is_declaration:
            function = _KERNELS.get(callee.sym_name.data)
    return function and partial(function, op)
