"""The `onnx` and `torch` dialects, their constants, and diagnostics."""
