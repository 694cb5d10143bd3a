"""Random nodes of com.microsoft. A module's `CASES` maps a name to `draw(random) -> Case`."""

import numpy as np
from onnx import TensorProto

from support import node_model

HIDDEN = ("none", "usual", "all")


class Random:
    def __init__(self, *seed):
        self.generator = np.random.default_rng(seed)

    def floats(self, *shape):
        return self.generator.normal(size=shape).astype(np.float32)

    def ints(self, low, high, *shape, dtype=np.int32):
        """`high` is included."""
        return self.generator.integers(low, high + 1, shape).astype(dtype)

    def size(self, low=1, high=4):
        return int(self.ints(low, high))

    def one_of(self, *choices):
        return choices[self.size(0, len(choices) - 1)]

    def maybe(self, value):
        return self.one_of(value, None)


class Case:
    """`weights` has the indices of the operands that a model would hold as constants."""

    def __init__(self, op_type, operands, results=1, weights=(), domain="com.microsoft", **attrs):
        while operands[-1] is None:
            operands = operands[:-1]
        self.op_type, self.operands, self.weights = op_type, operands, weights
        self.options = {"results": results, "domain": domain, "opset": 16, **attrs}

    def model(self, hidden="none"):
        """`hidden` says which sizes of the inputs are unknown: none, all or the usual."""
        model, inputs = node_model(
            self.op_type, self.operands, constant=self.weights, **self.options
        )
        for port in model.graph.input:
            dims = port.type.tensor_type.shape.dim
            usual = {1: [0], 2: [0], 3: [0, 1], 4: [0, 2], 5: [1, 3]}.get(len(dims), [])
            for axis in {"none": [], "usual": usual, "all": range(len(dims))}[hidden]:
                dims[axis].Clear()
        if self.op_type == "MultiHeadAttention":  # onnxruntime cannot infer the type of `qk`.
            model.graph.output[-1].type.tensor_type.elem_type = TensorProto.FLOAT
        return model, inputs
