"""What another package needs to give meaning to operators of its own domain.

See docs/extending.md. A pass needs nothing from here: it is an ordinary xDSL pass.
"""

from .dialects.diagnostics import Unsupported
from .dialects.onnx import Custom
from .interpreter.onnx.registry import custom_kernel
from .lowering.builder import Aten, Tensor
from .lowering.rules.registry import lowers_custom

__all__ = ["Aten", "Custom", "Tensor", "Unsupported", "custom_kernel", "lowers_custom"]
