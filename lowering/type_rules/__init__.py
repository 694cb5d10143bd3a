"""The result types of each aten op. The ops that have a rule here are the dialect's set."""

from importlib import import_module
from pkgutil import iter_modules

from .registry import TYPE_RULES

for _module in iter_modules(__path__):
    import_module(f".{_module.name}", __name__)

__all__ = ["TYPE_RULES"]
