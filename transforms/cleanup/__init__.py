"""The patterns of `--canonicalize` and `--onnx-simplify`, a file for each concern.

A pattern is `function(op, facts)`, for the ops of its first parameter's type. It returns what
takes the op's place, or None. It changes no op in place, and writes none that the opset lacks.
"""
