"""Evaluate the onnx and torch dialects with NumPy."""

from ..dialects.captures import captured_values
from .machine import Step, evaluate, run, trace

__all__ = ["Step", "captured_values", "evaluate", "run", "trace"]
