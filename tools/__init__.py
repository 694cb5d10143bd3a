"""The command lines."""

TRACEBACK_SWITCH = "XDSL_ONNX_TRACEBACK"
