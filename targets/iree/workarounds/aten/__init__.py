"""Decompositions of the aten ops that IREE gets wrong or cannot compile by way of torch-mlir.

Each means the same on PyTorch. docs/design/iree.md gives an overview.
"""

from importlib import import_module
from pkgutil import iter_modules

from .registry import DECOMPOSITIONS

# Of several for one op the first applies, so these go before the arithmetic ones.
_FIRST = ("assertions", "widening", "quotients")
for _name in (*_FIRST, *(module.name for module in iter_modules(__path__))):
    import_module(f".{_name}", __name__)

__all__ = ["DECOMPOSITIONS"]
