"""The kernel of each ONNX operator."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from xdsl.ir import Operation

from ...dialects.diagnostics import Invalid, Unsupported
from ...dialects.onnx import Custom, NoValue, OnnxOp
from ...dialects.onnx.operand_sizes import has_requirements, requirements
from ...dialects.onnx.tables import OperatorTable
from ..values import describe

Kernel = Callable[..., Any]
_K = TypeVar("_K", bound=Kernel)

# `reference` imports `onnx`, which is slow.
_KERNELS = OperatorTable[Kernel](__name__.rpartition(".")[0], but="reference")


def kernel(*operators: type[OnnxOp]) -> Callable[[_K], _K]:
    """Register `function(op, *operands)`, which gives one value or a tuple.

    An absent operand is None, or left out if it is last. Surplus results are dropped.
    """

    def register(function: _K) -> _K:
        for operator in operators:
            _KERNELS.add((operator.domain, operator.op_type), function, function.__module__)
        return function

    return register


def custom_kernel(domain: str, op_type: str) -> Callable[[_K], _K]:
    """Register `function(op: Custom, *arrays)` for an operator by name. It needs no schema."""

    def register(function: _K) -> _K:
        _KERNELS.add_extension((domain, op_type), function, function.__module__)
        return function

    return register


def own_kernels() -> dict[str, Kernel]:
    """Those of the default domain."""
    _KERNELS.load()
    return {name: function for (domain, name), function in _KERNELS.items() if not domain}


def function_for(op: Operation) -> Kernel:
    """What computes `op` from its operands."""
    if isinstance(op, NoValue):
        return lambda: None
    if not isinstance(op, OnnxOp):
        raise Unsupported("cannot be run: there is no kernel for it")
    function = _KERNELS.find(op)
    if function is None and not isinstance(op, Custom):
        from .reference import reference_function

        return _checked(op, reference_function(op))
    if function is None:
        raise Unsupported(f"there is no kernel for {op.op_type!r} of domain {op.domain!r}")
    if op.regions and isinstance(op, Custom):
        raise Unsupported("has subgraphs, which a custom kernel cannot run")
    return _checked(op, partial(function, op))


def _checked(op: OnnxOp, compute: Kernel) -> Kernel:
    """NumPy would broadcast or crop some operands that ONNX does not allow."""

    def checked(*operands: Any) -> Any:
        shapes = [getattr(operand, "shape", None) for operand in operands]
        for size, relation, other in requirements(op, shapes):
            fits = size <= other if relation == "is at most" else size == other
            if not (fits or (relation == "broadcasts to" and size == 1)):
                given = ", ".join(describe(x) for x in operands if x is not None)
                raise Invalid(f"has operands that do not fit one another: {given}")
        return compute(*operands)

    return checked if has_requirements(op) else compute
