"""Importing xDSL in two thirds of the time.

It defines 250 dataclasses, and before Python 3.13 each of their methods is compiled by itself at
once. A short run calls few of them, so here they are compiled when they are first called.
"""

from __future__ import annotations

import dataclasses
import gc
from collections.abc import Sequence
from importlib import import_module
from types import FunctionType
from typing import Any

from .collector import collector_paused

_ALWAYS_NEEDED = ("xdsl.dialects.func", "xdsl.parser", "xdsl.passes", "xdsl.printer")


def import_xdsl() -> None:
    library: Any = dataclasses
    if (create_now := getattr(library, "_create_fn", None)) is None:
        return

    def create(name: str, args: Sequence[str], body: Sequence[str], **scopes: Any) -> Any:
        home: dict[str, Any] = scopes.get("globals") or {}
        if not home.get("__name__", "").startswith("xdsl."):
            return create_now(name, args, body, **scopes)
        return _compiled_on_first_call(name, args, body, dict(scopes.get("locals") or {}))

    library._create_fn = create
    try:
        with collector_paused():
            for module in _ALWAYS_NEEDED:
                import_module(module)
            gc.freeze()  # Or the next collection would look through all of it.
    finally:
        library._create_fn = create_now


def _first_call(*args: Any, **kwargs: Any) -> Any:
    return globals()["__compiled__"]()(*args, **kwargs)


def _compiled_on_first_call(
    name: str, args: Sequence[str], body: Sequence[str], namespace: dict[str, Any]
) -> FunctionType:
    """The function takes the compiled code as its own, so that later calls cost nothing more."""
    method = FunctionType(_first_call.__code__, namespace, name)

    def compiled() -> FunctionType:
        defined: dict[str, FunctionType] = {}
        exec("\n ".join([f"def {name}({','.join(args)}):", *body]), namespace, defined)
        for part in ("__defaults__", "__kwdefaults__", "__annotations__", "__code__"):
            setattr(method, part, getattr(defined[name], part))
        return method

    namespace["__compiled__"] = compiled
    return method
