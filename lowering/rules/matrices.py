"""Matrix products and determinants."""

from __future__ import annotations

from ...dialects.dtypes import F64
from ...dialects.onnx import ops
from ..builder import Aten, Tensor
from .elements import precise, result_dtype
from .registry import lowers
from .widening import Compute


@lowers(ops.MatMul, compute=Compute.MODULAR)
def matmul(aten: Aten, op: ops.MatMul, a: Tensor, b: Tensor) -> Tensor:
    return a @ b


@lowers(ops.Gemm, compute=Compute.MODULAR)
def gemm(aten: Aten, op: ops.Gemm, a: Tensor, b: Tensor, c: Tensor | None) -> Tensor:
    a, b, c = aten.ranked(a, 2), aten.ranked(b, 2), c if op.beta else None
    alpha, beta, dtype = op.alpha, op.beta if c else 1.0, a.dtype
    a = aten.transpose(a, 0, 1) if op.trans_a else a
    is_scaled = (alpha, beta) != (1, 1)
    if op.trans_b and dtype.is_float and not is_scaled and (not c or c.sizes == (b.size(0),)):
        return aten.linear(a, b, c)
    b = aten.transpose(b, 0, 1) if op.trans_b else b
    if dtype.is_float and is_scaled:  # The product may only fit a narrow type once it is scaled.
        a, b, c = precise(a), precise(b), c and precise(c)
    y = a @ b
    if dtype.is_integer and alpha.is_integer() and beta.is_integer():
        alpha, beta = int(alpha), int(beta)
    elif dtype.is_integer:
        dtype = result_dtype(op)
        y, c = y.to(dtype).to(F64), c and c.to(dtype).to(F64)
    if c is None:
        return (y * alpha).to(dtype)
    return aten.with_shape(y * alpha + c * beta, y.shape).to(dtype)


@lowers(ops.Det, compute=Compute.FLOAT32)
def det(aten: Aten, op: ops.Det, x: Tensor) -> Tensor:
    return aten.linalg_det(x)
