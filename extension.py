"""What another package needs to add operators, aten ops and targets, and to replace rules.

See docs/guides/extending.md. What a pass needs is in `rewrite` and `make`.
"""

from .dialects.diagnostics import Unsupported
from .dialects.functions import RESULTS_LIKE
from .dialects.onnx import Custom
from .dialects.onnx.base import Accessor
from .dialects.onnx.defining import define_schema
from .dialects.onnx.result_types import tensor_of, type_rule
from .interpreter.aten import aten_kernel
from .interpreter.foreign import kernel
from .interpreter.onnx.registry import custom_kernel
from .lowering.shape_rules import shape_rule
from .lowering.torch.aten_definitions import aten_type_rule
from .lowering.torch.builder import Aten, Tensor
from .lowering.torch.rules.registry import lowers, lowers_custom
from .targets.pipelines import OnnxToTorch
from .targets.protocol import Executable, Options, Target
from .targets.registry import register_target

__all__ = [
    "RESULTS_LIKE",
    "Accessor",
    "Aten",
    "Custom",
    "Executable",
    "OnnxToTorch",
    "Options",
    "Target",
    "Tensor",
    "Unsupported",
    "aten_kernel",
    "aten_type_rule",
    "custom_kernel",
    "define_schema",
    "kernel",
    "lowers",
    "lowers_custom",
    "register_target",
    "shape_rule",
    "tensor_of",
    "type_rule",
]
