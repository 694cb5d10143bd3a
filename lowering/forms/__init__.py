"""Other ways to write the aten ops that torch-mlir and IREE get wrong, or cannot compile.

Each means the same on PyTorch. docs/iree.md lists them with the fault that each avoids.
"""

from importlib import import_module
from pkgutil import iter_modules

from .registry import FORMS

# An op's operands are stretched and widened before any other form sees them.
for _name in ("widening", *(module.name for module in iter_modules(__path__))):
    import_module(f".{_name}", __name__)

__all__ = ["FORMS"]
