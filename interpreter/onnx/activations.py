"""Activation functions, Softmax and its kin."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp, ops
from ..special import erf
from ..values import Array
from .common import along, axis_in, broadcast_to_input, ints, positions, rounds_once
from .registry import kernel


def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def softplus(x: Array) -> Array:
    return np.logaddexp(x, 0)


def hard_sigmoid(x: Array, alpha: float, beta: float) -> Array:
    return np.clip(alpha * x + beta, 0, 1)


def elu(x: Array, alpha: float) -> Array:
    return np.where(x < 0, alpha * np.expm1(x), x)


def leaky_relu(x: Array, alpha: float | Array) -> Array:
    return np.where(x < 0, alpha * x, x)


def gelu(x: Array, approximate: str) -> Array:
    if approximate == "tanh":
        return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + erf(np.asarray(x / math.sqrt(2))))


def _shrink(op: ops.Shrink, x: Array) -> Array:
    if x.dtype.kind in "iu":  # In Python's numbers, since a float holds only 53 bits.
        bias, numbers = Fraction(op.bias), ints(x)
        exact = [n + bias if n < -op.lambd else n - bias if n > op.lambd else 0 for n in numbers]
        return np.array([int(n) % 2**64 for n in exact], np.uint64).reshape(x.shape)
    return np.where(x < -op.lambd, x + op.bias, np.where(x > op.lambd, x - op.bias, 0))


_ACTIVATIONS: dict[type[OnnxOp], Callable[[Any, Array], Array]] = {
    ops.Celu: lambda op, x: np.maximum(0, x) + np.minimum(0, op.alpha * np.expm1(x / op.alpha)),
    ops.Elu: lambda op, x: elu(x, op.alpha),
    ops.Gelu: lambda op, x: gelu(x, op.approximate),
    ops.HardSigmoid: lambda op, x: hard_sigmoid(x, op.alpha, op.beta),
    ops.HardSwish: lambda op, x: x * hard_sigmoid(x, 1 / 6, 0.5),
    ops.LeakyRelu: lambda op, x: leaky_relu(x, op.alpha),
    ops.Mish: lambda op, x: x * np.tanh(softplus(x)),
    ops.Relu: lambda op, x: np.maximum(x, 0),
    ops.Selu: lambda op, x: op.gamma * elu(x, op.alpha),
    ops.Shrink: _shrink,
    ops.Sigmoid: lambda op, x: sigmoid(x),
    ops.Softplus: lambda op, x: softplus(x),
    ops.Softsign: lambda op, x: x / (1 + np.abs(x)),
    ops.Swish: lambda op, x: x * sigmoid(op.alpha * x),
    ops.ThresholdedRelu: lambda op, x: np.where(x > op.alpha, x, 0),
}


@kernel(*_ACTIVATIONS)
@rounds_once
def activation(op: OnnxOp, x: Array) -> Array:
    return _ACTIVATIONS[type(op)](op, x)


@kernel(ops.GeGLU, ops.SwiGLU)
@rounds_once
def gated(op: OnnxOp, gate: Array, value: Array) -> Array:
    if gate.shape != value.shape:
        raise Invalid(f"needs equal shapes, not {list(gate.shape)} and {list(value.shape)}")
    return _ACTIVATIONS[ops.Gelu if isinstance(op, ops.GeGLU) else ops.Swish](op, gate) * value


@kernel(ops.PRelu)
@rounds_once
def prelu(op: ops.PRelu, x: Array, slope: Array) -> Array:
    if op.version < 7 and slope.ndim == 1 and slope.shape == x.shape[1:2]:  # One per channel.
        slope = along(slope, 1, x.ndim)
    return leaky_relu(x, broadcast_to_input(slope, x, "slope"))


def log_softmax(x: Array, axis: int) -> Array:
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


@kernel(ops.Softmax, ops.LogSoftmax, ops.Hardmax)
@rounds_once
def softmax(op: OnnxOp, x: Array) -> Array:
    if not x.size:
        return x
    shape, axis = x.shape, axis_in(op.attribute("axis"), x.ndim)
    if op.version < 13:  # All the axes from `axis` on count as one.
        x = x.reshape(*shape[:axis], -1)
    if isinstance(op, ops.Hardmax):
        y = along(positions(x.shape[axis]), axis, x.ndim) == x.argmax(axis, keepdims=True)
    elif isinstance(op, ops.LogSoftmax):
        y = log_softmax(x, axis)
    else:
        y = np.exp(x - x.max(axis, keepdims=True))
        y /= y.sum(axis, keepdims=True)
    return y.reshape(shape)
