"""The command lines."""

from ..support.quick_start import import_xdsl

TRACEBACK_SWITCH = "XDSL_ONNX_TRACEBACK"

import_xdsl()  # Before any command's own imports, which would do it the slow way.
