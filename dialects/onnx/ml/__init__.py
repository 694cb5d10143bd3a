"""The operators of ai.onnx.ml."""

from . import ops, result_types

__all__ = ["ops", "result_types"]
