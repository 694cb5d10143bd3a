"""An example extension of xdsl-onnx, for an accelerator with its own Conv. See docs/extending.md.

The entry point names this module. Importing it registers the rules and kernels, and each pass that
it holds becomes a flag of xdsl-onnx-opt.
"""

from . import squared_relu
from .fuse import fuse_squared_relu
from .lowering import LowerForAcme

__all__ = ["LowerForAcme", "fuse_squared_relu", "squared_relu"]
