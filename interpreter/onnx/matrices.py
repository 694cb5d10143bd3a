"""Matrix products and determinants."""

from __future__ import annotations

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import ops
from ..resources import reserve
from ..values import Array
from .common import is_float, rounds_once
from .registry import kernel


def product(a: Array, b: Array) -> Array:
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    reserve((*batch, *a.shape[-2:-1], *b.shape[1:][-1:]), a.itemsize)
    return a @ b


@kernel(ops.MatMul)
@rounds_once
def matmul(op: ops.MatMul, a: Array, b: Array) -> Array:
    return product(a, b)


@kernel(ops.Gemm)
@rounds_once
def gemm(op: ops.Gemm, a: Array, b: Array, c: Array | None = None) -> Array:
    def scaled(x: Array, factor: float) -> Array:
        if not is_float(x) and factor == int(factor):  # A float would round large integers.
            return x * np.array(int(factor)).astype(x.dtype)
        return x * factor

    y = scaled(
        product(a.mT if op.trans_a and a.ndim > 1 else a, b.T if op.trans_b else b), op.alpha
    )
    return y if c is None or not op.beta else y + scaled(np.broadcast_to(c, y.shape), op.beta)


@kernel(ops.GroupedMatMul)
@rounds_once
def grouped_matmul(
    op: ops.GroupedMatMul, x: Array, weights: Array, groups: Array, bias: Array | None = None
) -> Array:
    if ((groups < 0) | (groups >= len(weights))).any():
        raise Invalid(f"has a group index outside [0, {len(weights)})")
    weights = weights.mT if op.trans_b else weights
    reserve((*groups.shape, weights.shape[2]), x.itemsize)
    y = np.zeros((*groups.shape, weights.shape[2]), x.dtype)
    for group, matrix in enumerate(weights):
        rows, selections = np.nonzero(groups == group)
        y[rows, selections] = x[rows] @ matrix
    return y if bias is None else y + bias[groups]


@kernel(ops.Det)
@rounds_once
def det(op: ops.Det, x: Array) -> Array:
    return np.linalg.det(x)
