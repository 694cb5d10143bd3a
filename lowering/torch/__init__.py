"""From onnx to torch: the `aten` builder, and the rules that lower each operator."""
