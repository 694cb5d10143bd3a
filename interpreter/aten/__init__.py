"""A NumPy kernel for each aten op. Any module in this folder may register some."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from .registry import KERNELS

__all__ = ["kernel_for"]


def kernel_for(key: str) -> Callable[..., Any]:
    """The kernel of the op with this `AtenOp.key`.

    It takes every operand in the signature's order, with element types as PyTorch's codes, and
    raises ValueError or IndexError where PyTorch would refuse.
    """
    if key not in KERNELS:
        for module in iter_modules(__path__):
            import_module(f".{module.name}", __name__)
            if key in KERNELS:
                break
    return KERNELS[key]
