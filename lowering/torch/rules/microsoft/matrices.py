"""Matrix products with something fused into them, and distances."""

from __future__ import annotations

from itertools import takewhile

from .....dialects.diagnostics import Invalid, Unsupported
from .....dialects.onnx import OnnxOp
from .....dialects.onnx import ops as onnx
from .....dialects.onnx.microsoft import ops
from ...builder import Aten, Tensor
from ..registry import lower_as, lowers
from ..widening import Compute
from .activations import activated, biased


def _activated(op: OnnxOp, x: Tensor) -> Tensor:
    name = op.attribute("activation")
    second = "activation_gamma" if name == "Selu" else "activation_beta"
    given = takewhile(op.attributes.__contains__, ("activation_alpha", second))
    return activated(x, name, [op.attribute(parameter) for parameter in given])


def _transposed(op: OnnxOp, x: Tensor, side: str) -> Tensor:
    """With `transBatch`, the first axis holds the rows. A vector is never transposed."""
    axes = list(range(x.rank))
    if op.attribute(f"transBatch{side}"):
        axes = [*axes[1:-1], 0, axes[-1]]
    if op.attribute(f"trans{side}"):
        axes[-2:] = reversed(axes[-2:])
    return x.permute(axes)


@lowers(ops.FusedMatMul, ops.TransposeMatMul, ops.FusedMatMulActivation, compute=Compute.FLOAT32)
def fused_matmul(aten: Aten, op: OnnxOp, a: Tensor, b: Tensor) -> Tensor:
    moves_batch = op.attribute("transBatchA") or op.attribute("transBatchB")
    if moves_batch and (a.rank != b.rank or a.rank < 3):
        raise Invalid("transposes a batch, which needs two operands of one rank above 2")
    y = lower_as(aten, onnx.MatMul, _transposed(op, a, "A"), _transposed(op, b, "B"))
    return _activated(op, y * op.attribute("alpha"))


@lowers(ops.FusedGemm, compute=Compute.FLOAT32)
def fused_gemm(aten: Aten, op: ops.FusedGemm, a: Tensor, b: Tensor, c: Tensor | None) -> Tensor:
    if not a.dtype.is_float:
        raise Unsupported("is only handled for floats")
    options = {name: op.attribute(name) for name in ("alpha", "beta", "transA", "transB")}
    return _activated(op, lower_as(aten, onnx.Gemm, aten.ranked(a, 2), b, c, **options))


@lowers(ops.GemmFastGelu, compute=Compute.FLOAT32)
def gemm_fast_gelu(
    aten: Aten, op: ops.GemmFastGelu, x: Tensor, w: Tensor, bias: Tensor | None
) -> Tensor:
    y = biased(lower_as(aten, onnx.MatMul, x, w), bias)
    return lower_as(aten, onnx.Gelu, y, approximate="tanh")


@lowers(ops.CDist)
def distances(aten: Aten, op: ops.CDist, a: Tensor, b: Tensor) -> Tensor:
    """From the differences: with a matrix product, the terms of near points cancel."""
    if op.metric not in ("euclidean", "sqeuclidean"):
        raise Unsupported(f"has 'metric' {op.metric!r}, which is not handled")
    gaps = aten.unsqueeze(aten.ranked(a, 2), 1) - aten.with_shape(b, [None, a.size(1)])
    squares = aten.sum(gaps * gaps, [2])
    return aten.sqrt(squares) if op.metric == "euclidean" else squares
