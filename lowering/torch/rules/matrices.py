"""Matrix products and determinants."""

from __future__ import annotations

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import F64, I64
from ....dialects.onnx import ops
from ...sizes import Symbol, maximum
from ..builder import Aten, Tensor
from .checks import inside_axis
from .elements import precise, result_dtype
from .registry import lowers
from .widening import Compute


@lowers(ops.MatMul, compute=Compute.MODULAR)
def matmul(aten: Aten, op: ops.MatMul, a: Tensor, b: Tensor) -> Tensor:
    # torch-mlir cannot multiply a batch of matrices by a vector, but can by a row or column.
    if a.sizes and b.sizes and min(a.rank, b.rank) == 1 and (rank := max(a.rank, b.rank)) > 2:
        if b.rank == 1:
            return aten.squeeze(a @ aten.unsqueeze(b, 1), rank - 1)
        return aten.squeeze(aten.unsqueeze(a, 0) @ b, rank - 2)
    return a @ b


@lowers(ops.Gemm, compute=Compute.MODULAR)
def gemm(aten: Aten, op: ops.Gemm, a: Tensor, b: Tensor, c: Tensor | None) -> Tensor:
    b, c = aten.ranked(b, 2), c if op.beta else None
    if a.sizes == ():
        raise Invalid("cannot take the matrix product of a scalar")
    alpha, beta, dtype = op.alpha, op.beta if c else 1.0, a.dtype
    if op.trans_a and a.sizes is None:  # A vector has one axis to swap with itself.
        a = aten.transpose(a, maximum(Symbol("dim", a, low=1, high=64) - 2, 0), -1)
    elif op.trans_a and a.rank > 1:
        a = aten.transpose(a, a.rank - 2, a.rank - 1)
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
    total = y * alpha + c * beta
    return (total if y.sizes is None else aten.with_shape(total, y.shape)).to(dtype)


@lowers(ops.GroupedMatMul)
def grouped_matmul(
    aten: Aten, op: ops.GroupedMatMul, x: Tensor, w: Tensor, groups: Tensor, bias: Tensor | None
) -> Tensor:
    """Multiplies by every group and picks results: picking weights would copy them per token."""
    x, w = aten.ranked(x, 2), aten.ranked(w, 3)
    groups = inside_axis(aten.with_shape(groups, [x.size(0), None]).to(I64), w.size(0))
    every = aten.transpose(x @ (aten.transpose(w, 1, 2) if op.trans_b else w), 0, 1)
    every = every + aten.with_shape(bias, every.shape[1:]) if bias else every
    picks = aten.broadcast_to(aten.unsqueeze(groups, 2), [*groups.shape, every.size(2)])
    return aten.gather(every, 1, picks)


@lowers(ops.Det, compute=Compute.FLOAT32)
def det(aten: Aten, op: ops.Det, x: Tensor) -> Tensor:
    return aten.linalg_det(x)
