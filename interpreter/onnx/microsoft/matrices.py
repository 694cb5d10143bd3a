"""Matrix products with something fused into them, and distances."""

from __future__ import annotations

from itertools import takewhile

import numpy as np

from ....dialects.diagnostics import Invalid, Unsupported
from ....dialects.onnx import OnnxOp
from ....dialects.onnx.microsoft import ops
from ...resources import reserve
from ...values import Array
from ..activations import gelu
from ..common import is_float, rounds_once
from ..matrices import product
from ..registry import kernel
from .activations import activated


def _activated(op: OnnxOp, x: Array) -> Array:
    name = op.attribute("activation")
    second = "activation_gamma" if name == "Selu" else "activation_beta"
    given = takewhile(op.attributes.__contains__, ("activation_alpha", second))
    return activated(x, name, [op.attribute(parameter) for parameter in given])


@kernel(ops.FusedMatMul, ops.TransposeMatMul, ops.FusedMatMulActivation)
@rounds_once
def fused_matmul(op: OnnxOp, a: Array, b: Array) -> Array:
    def arranged(x: Array, name: str) -> Array:
        if op.attribute(f"transBatch{name}"):
            if a.ndim != b.ndim or x.ndim < 3:
                raise Invalid(f"has transBatch{name}, which needs two operands of one rank above 2")
            x = np.moveaxis(x, 0, -2)
        return x.mT if op.attribute(f"trans{name}") and x.ndim > 1 else x

    return _activated(op, product(arranged(a, "A"), arranged(b, "B")) * op.attribute("alpha"))


@kernel(ops.FusedGemm)
@rounds_once
def fused_gemm(op: ops.FusedGemm, a: Array, b: Array, c: Array | None = None) -> Array:
    if not is_float(a):
        raise Unsupported("is only handled for floats")
    y = op.alpha * product(a.T if op.trans_a else a, b.T if op.trans_b else b)
    if c is not None and op.beta:
        y += op.beta * c
    return _activated(op, y)


@kernel(ops.GemmFastGelu)
@rounds_once
def gemm_fast_gelu(op: ops.GemmFastGelu, x: Array, w: Array, bias: Array | None = None) -> Array:
    return gelu(product(x, w) + (0 if bias is None else bias), "tanh")


@kernel(ops.CDist)
def distances(op: ops.CDist, a: Array, b: Array) -> Array:
    if op.metric not in ("euclidean", "sqeuclidean"):
        raise Unsupported(f"has 'metric' {op.metric!r}, which is not handled")
    reserve((len(a), *b.shape), a.itemsize)
    lengths = np.linalg.norm(a[:, None] - b, axis=2)
    return lengths if op.metric == "euclidean" else lengths**2
