"""Compile ONNX models to native code with xDSL, and run and check every stage on the way."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .support.providers import PROVIDERS

if TYPE_CHECKING:
    from .api import Error, compile, from_text, load, lower, run, summary, to_onnx, to_text
    from .dialects import onnx as onnx
    from .dialects import torch as torch
    from .targets.artifacts import load_compiled

__all__ = [
    "Error",
    "compile",
    "from_text",
    "load",
    "load_compiled",
    "lower",
    "run",
    "summary",
    "to_onnx",
    "to_text",
]

PROVIDERS["onnx rewrites"] = "xdsl_onnx.transforms.cleanup.stock"


def __getattr__(name: str) -> Any:
    # Stock xdsl-opt imports this package on every start, so it must cost nothing.
    if name in ("onnx", "torch"):
        from importlib import import_module

        return import_module(f".dialects.{name}", __name__)
    if name == "load_compiled":  # Unlike the rest, it needs no xDSL.
        from .targets.artifacts import load_compiled

        return load_compiled
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import api

    return getattr(api, name)
