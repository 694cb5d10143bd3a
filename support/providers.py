"""Modules that a lower folder calls without knowing them. The package says which they are."""

from functools import cache
from importlib import import_module
from types import ModuleType

PROVIDERS: dict[str, str] = {}
"""The name of a module, by what it provides."""


@cache
def provider(service: str) -> ModuleType:
    return import_module(PROVIDERS[service])
