"""The kernel of each ONNX operator."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, TypeVar

from xdsl.ir import Operation

from ...dialects.diagnostics import Unsupported
from ...dialects.onnx import Custom, NoValue, OnnxOp
from ...support.extensions import load_extensions

Kernel = Callable[..., Any]
_K = TypeVar("_K", bound=Kernel)

_KERNELS: dict[str, Kernel] = {}
_CUSTOM_KERNELS: dict[tuple[str, str], Kernel] = {}


def kernel(*operators: type[OnnxOp]) -> Callable[[_K], _K]:
    """Register `function(op, *operands)`, which gives one value or a tuple.

    An absent operand is None, or left out if it is last. Surplus results are dropped.
    """

    def register(function: _K) -> _K:
        _KERNELS.update((operator.op_type, function) for operator in operators)
        return function

    return register


def custom_kernel(domain: str, op_type: str) -> Callable[[_K], _K]:
    """Register `function(op: Custom, *arrays)` as the meaning of an operator of another domain."""

    def register(function: _K) -> _K:
        _CUSTOM_KERNELS[domain, op_type] = function
        return function

    return register


@cache
def own_kernels() -> dict[str, Kernel]:
    """Every module of this folder registers some, but for the one that imports `onnx`."""
    for module in iter_modules([str(Path(__file__).parent)]):
        if module.name != "reference":
            import_module(f".{module.name}", __package__)
    return _KERNELS


def function_for(op: Operation) -> Kernel:
    """What computes `op` from its operands."""
    if isinstance(op, OnnxOp):
        if (own := own_kernels().get(op.op_type)) is not None:
            return partial(own, op)
        from .reference import reference_function

        return reference_function(op)
    if isinstance(op, NoValue):
        return lambda: None
    if not isinstance(op, Custom):
        raise Unsupported("cannot be run: there is no kernel for it")
    load_extensions()
    if (custom := _CUSTOM_KERNELS.get((op.domain, op.op_type))) is None:
        raise Unsupported(f"there is no kernel for {op.op_type!r} of domain {op.domain!r}")
    if op.regions:
        raise Unsupported("has subgraphs, which a custom kernel cannot run")
    return partial(custom, op)
