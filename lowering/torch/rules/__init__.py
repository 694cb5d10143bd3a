"""The rules that lower ONNX operators, in one file for each family."""
