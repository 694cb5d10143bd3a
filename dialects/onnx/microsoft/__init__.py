"""The operators of com.microsoft."""

from . import ops, result_types

__all__ = ["ops", "result_types"]
