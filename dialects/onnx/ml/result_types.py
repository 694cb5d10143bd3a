"""The result types that the schemas of ai.onnx.ml do not settle."""
