"""An example extension of xdsl-onnx for an accelerator. See docs/guides/accelerators.md.

The entry point names this module. Importing it registers the rules and kernels. Each pass that it
holds becomes a flag of xdsl-onnx-opt, and each dialect can be read.
"""

from . import squared_relu
from .calls import to_calls
from .dialect import ACME
from .fuse import fuse_squared_relu
from .lowering import LowerForAcme
from .offload import offload

__all__ = ["ACME", "LowerForAcme", "fuse_squared_relu", "offload", "squared_relu", "to_calls"]
