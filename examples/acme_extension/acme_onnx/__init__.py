"""An example extension of xdsl-onnx. See docs/extending.md."""
