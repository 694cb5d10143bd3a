"""MLIR text in and out."""

from .parser import parse_module
from .printer import to_text

__all__ = ["parse_module", "to_text"]
