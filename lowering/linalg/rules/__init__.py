"""How each aten op becomes linalg, in a file for each family."""

from importlib import import_module
from pkgutil import iter_modules

from .registry import RULES

for _module in iter_modules(__path__):
    import_module(f".{_module.name}", __name__)

__all__ = ["RULES"]
