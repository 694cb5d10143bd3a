"""Evaluate the onnx and torch dialects with NumPy."""

from .machine import Step, evaluate, run, trace
from .planning import captured_values

__all__ = ["Step", "captured_values", "evaluate", "run", "trace"]
