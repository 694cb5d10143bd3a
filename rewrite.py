"""What a pass needs, for either dialect. See docs/guides/passes.md."""

from .dialects.names import onnx_name
from .transforms.pattern_passes import apply_patterns, rewrite_pass
from .transforms.rewriting import replace
from .transforms.values import array_of, cast, constant, producer

__all__ = [
    "apply_patterns",
    "array_of",
    "cast",
    "constant",
    "onnx_name",
    "producer",
    "replace",
    "rewrite_pass",
]
