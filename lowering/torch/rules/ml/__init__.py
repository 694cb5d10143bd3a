"""The rules for ai.onnx.ml, a file for each family."""
