"""The operators of ai.onnx.ml."""

from . import ops as ops
from . import result_types as result_types
from .ops import *  # noqa: F403
