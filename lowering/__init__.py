"""Passes, the `aten` builder, and the rules that lower each ONNX operator."""
