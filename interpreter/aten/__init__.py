"""A NumPy kernel for each aten op. Any module in this folder may register some."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeVar

from ...dialects.torch.signatures import SIGNATURES
from ...support.extensions import load_extensions, register
from .registry import KERNELS

__all__ = ["aten_kernel", "has_kernel", "kernel_for"]

_F = TypeVar("_F", bound=Callable[..., Any])
_OF_EXTENSIONS: dict[str, Callable[..., Any]] = {}


def aten_kernel(key: str) -> Callable[[_F], _F]:
    """Register an extension's `kernel(*operands)` for an op such as `add.Tensor`.

    Element types arrive as PyTorch's codes.
    """

    def decorate(function: _F) -> _F:
        name = key.removeprefix("torch.").removeprefix("aten.").removeprefix("aten::")
        register(_OF_EXTENSIONS, name, function, function.__module__)
        return function

    return decorate


def has_kernel(key: str) -> bool:
    load_extensions()
    return key in SIGNATURES or key in _OF_EXTENSIONS


def kernel_for(key: str) -> Callable[..., Any]:
    """The kernel of the op with this `AtenOp.key`.

    It takes every operand in the signature's order, with element types as PyTorch's codes, and
    raises ValueError or IndexError where PyTorch would refuse.
    """
    load_extensions()
    if key in _OF_EXTENSIONS:
        return _OF_EXTENSIONS[key]
    if key not in KERNELS:
        for module in iter_modules(__path__):
            import_module(f".{module.name}", __name__)
            if key in KERNELS:
                break
    return KERNELS[key]
