"""Activation functions, and Softmax with its kin."""

from __future__ import annotations

import math

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import F64, I64, U64
from ....dialects.onnx import OnnxOp, ops
from ...sizes import INT64_MAX, INT64_MIN, equal
from ..builder import Aten, Tensor
from .elements import precise
from .operand_sizes import require_broadcast_to
from .reductions import never_empty
from .registry import lower_as, lowers
from .widening import Compute, flip_sign_bit


@lowers(ops.Relu, ops.Sigmoid, ops.Mish, ops.HardSwish)
def same_name(aten: Aten, op: OnnxOp, x: Tensor) -> Tensor:
    return aten.call(op.op_type.lower(), x)


@lowers(ops.LeakyRelu)
def leaky_relu(aten: Aten, op: ops.LeakyRelu, x: Tensor) -> Tensor:
    return aten.leaky_relu(x, op.alpha)


@lowers(ops.PRelu, compute=Compute.STORED)
def prelu(aten: Aten, op: ops.PRelu, x: Tensor, slope: Tensor) -> Tensor:
    require_broadcast_to(x, slope, "slope")
    if x.dtype.kind == "uint":
        return x
    if x.dtype.is_float and x.sizes is not None and slope.sizes is not None:
        # torch-mlir lays prelu's slopes along the last axis, and PyTorch along the second.
        is_by_column = x.rank == 2 and slope.shape == x.shape[1:]
        if is_by_column or (x.rank > 1 and slope.numel == 1):
            return aten.prelu(x, slope.reshape([slope.numel]))
    return aten.where(x < 0, x * slope, x)


@lowers(ops.Elu)
def elu(aten: Aten, op: ops.Elu, x: Tensor) -> Tensor:
    return aten.elu(x, op.alpha)


@lowers(ops.Selu)
def selu(aten: Aten, op: ops.Selu, x: Tensor) -> Tensor:
    return aten.elu(x, op.alpha, op.gamma)


@lowers(ops.Celu)
def celu(aten: Aten, op: ops.Celu, x: Tensor) -> Tensor:
    if not op.alpha:
        raise Invalid("divides by its alpha, which is 0")
    return aten.elu(x, op.alpha, 1.0, 1 / op.alpha)


@lowers(ops.Gelu)
def gelu(aten: Aten, op: ops.Gelu, x: Tensor) -> Tensor:
    if op.approximate not in ("none", "tanh"):
        raise Invalid(f"has approximate {op.approximate!r}, which is neither none nor tanh")
    return aten.gelu(x, approximate=op.approximate)


@lowers(ops.Swish)
def swish(aten: Aten, op: ops.Swish, x: Tensor) -> Tensor:
    if op.alpha == 1:
        return aten.silu(x)
    return (precise(x) * aten.sigmoid(precise(x) * op.alpha)).to(x.dtype)


@lowers(ops.GeGLU, ops.SwiGLU, compute=Compute.FLOAT32)
def gated(aten: Aten, op: ops.GeGLU | ops.SwiGLU, gate: Tensor, value: Tensor) -> Tensor:
    if gate.sizes is not None and value.sizes is not None:
        for sizes in zip(gate.shape, aten.ranked(value, gate.rank).shape):
            aten.require(equal(*sizes), "the gate and the value must have one shape")
    if isinstance(op, ops.GeGLU):
        return lower_as(aten, ops.Gelu, gate, approximate=op.approximate) * value
    return lower_as(aten, ops.Swish, gate, alpha=op.alpha) * value


@lowers(ops.HardSigmoid)
def hard_sigmoid(aten: Aten, op: ops.HardSigmoid, x: Tensor) -> Tensor:
    if math.isclose(op.alpha, 1 / 6, rel_tol=2**-24) and op.beta == 0.5 and x.dtype is not F64:
        return aten.hardsigmoid(x)
    return aten.clamp(precise(x) * op.alpha + op.beta, 0.0, 1.0).to(x.dtype)


@lowers(ops.Softplus)
def softplus(aten: Aten, op: ops.Softplus, x: Tensor) -> Tensor:
    # Above the threshold PyTorch gives x, so exp(-threshold) must be lost in rounding.
    return aten.softplus(x, 1, 40 if x.dtype is F64 else 20)


@lowers(ops.Softsign, compute=Compute.FLOAT32)
def softsign(aten: Aten, op: ops.Softsign, x: Tensor) -> Tensor:
    return x / (aten.abs(x) + 1)


@lowers(ops.ThresholdedRelu)
def thresholded_relu(aten: Aten, op: ops.ThresholdedRelu, x: Tensor) -> Tensor:
    return aten.choose(precise(x) > op.alpha, x, 0)


@lowers(ops.Shrink, compute=Compute.STORED)
def shrink(aten: Aten, op: ops.Shrink, x: Tensor) -> Tensor:
    if x.dtype.is_integer:
        return _shrink_integers(aten, x, op.lambd, op.bias)
    real = precise(x)
    upper = aten.choose(real > op.lambd, real - op.bias, 0)
    return aten.where(real < -op.lambd, real + op.bias, upper).to(x.dtype)


def _shrink_integers(aten: Aten, x: Tensor, lambd: float, bias: float) -> Tensor:
    """Without floats, which hold only 53 bits."""
    if math.isnan(lambd) or not abs(bias) < 2**63:
        raise Invalid(f"cannot shrink integers with lambd {lambd} and bias {bias}")
    whole = x.to(I64)
    ordered, zero = (flip_sign_bit(whole), INT64_MIN) if x.dtype is U64 else (whole, 0)

    def is_below(number: int) -> Tensor:
        if number + zero > INT64_MAX:
            return ordered <= INT64_MAX
        return ordered < max(number + zero, INT64_MIN)

    def less_by(amount: float) -> Tensor:
        rounded_down = whole - math.ceil(amount)
        if amount.is_integer():
            return rounded_down
        return rounded_down + is_below(math.ceil(amount)).to(I64)  # Towards zero.

    edge = math.floor(min(max(lambd, -(2.0**65)), 2.0**65))
    upper = aten.choose(is_below(edge + 1), 0, less_by(bias))
    return aten.where(is_below(-edge), less_by(-bias), upper).to(x.dtype)


@lowers(ops.Softmax)
def softmax(aten: Aten, op: ops.Softmax, x: Tensor) -> Tensor:
    return aten.softmax(x, x.axis(op.axis))


@lowers(ops.LogSoftmax, compute=Compute.FLOAT32)
def log_softmax(aten: Aten, op: ops.LogSoftmax, x: Tensor) -> Tensor:
    """On halves PyTorch rounds the sum before its logarithm, which makes small results 0."""
    return aten.log_softmax(x, x.axis(op.axis))


@lowers(ops.Hardmax)
def hardmax(aten: Aten, op: ops.Hardmax, x: Tensor) -> Tensor:
    axis = x.axis(op.axis)
    first = aten.argmax(never_empty(x, [axis], -math.inf), axis, True)
    if x.sizes is None:
        positions = aten.cumsum(aten.full_like(x, 1, dtype=I64), axis) - 1
    else:
        positions = aten.along(aten.iota(x.size(axis)), axis, x.rank)
    return positions.eq(first).to(x.dtype)
