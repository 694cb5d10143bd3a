"""What another package needs to give meaning to operators of its own domain.

See docs/extending.md. A pass needs nothing from here: it is an ordinary xDSL pass.
"""

from .dialects.diagnostics import Unsupported
from .dialects.onnx import Custom
from .dialects.onnx.base import Accessor
from .dialects.onnx.defining import define_schema
from .dialects.onnx.result_types import type_rule
from .interpreter.onnx.registry import custom_kernel, kernel
from .lowering.builder import Aten, Tensor
from .lowering.rules.registry import lowers, lowers_custom

__all__ = [
    "Accessor",
    "Aten",
    "Custom",
    "Tensor",
    "Unsupported",
    "custom_kernel",
    "define_schema",
    "kernel",
    "lowers",
    "lowers_custom",
    "type_rule",
]
