"""The Gelu family, gated activations, and the activations that are fused into other operators."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ....dialects.diagnostics import Invalid, Unsupported
from ....dialects.onnx.microsoft import ops
from ...values import Array
from ..activations import elu, gelu, hard_sigmoid, leaky_relu, sigmoid, softplus
from ..common import rounds_once, widened
from ..registry import kernel

_FUSED: dict[str, tuple[int, Callable[..., Array]]] = {
    "Relu": (0, lambda x: np.maximum(x, 0)),
    "Tanh": (0, np.tanh),
    "Sigmoid": (0, sigmoid),
    "Softplus": (0, softplus),
    "Softsign": (0, lambda x: x / (1 + abs(x))),
    "HardSwish": (0, lambda x: x * hard_sigmoid(x, 1 / 6, 0.5)),
    "LeakyRelu": (1, leaky_relu),
    "Elu": (1, elu),
    "Celu": (1, lambda x, alpha: np.where(x < 0, alpha * np.expm1(x / alpha), x)),
    "ThresholdedRelu": (1, lambda x, alpha: np.where(x > alpha, x, 0)),
    "Clip": (2, np.clip),
    "HardSigmoid": (2, hard_sigmoid),
    "Selu": (2, lambda x, alpha, gamma: gamma * elu(x, alpha)),
    "ScaledTanh": (2, lambda x, alpha, beta: alpha * np.tanh(beta * x)),
    "ParametricSoftplus": (2, lambda x, alpha, beta: alpha * softplus(beta * x)),
}  # pyright: ignore[reportUnknownLambdaType]


def activated(x: Array, name: str | None, parameters: Sequence[float]) -> Array:
    if not name:
        return x
    if name not in _FUSED:
        raise Unsupported(f"has 'activation' {name!r}, which is not handled")
    count, function = _FUSED[name]
    if len(parameters) < count:
        raise Invalid(f"needs {count} parameters for its activation {name}")
    return function(x, *parameters[:count])


@kernel(ops.Gelu, ops.BiasGelu, ops.FastGelu)
@rounds_once
def biased_gelu(op: object, x: Array, bias: Array | None = None) -> Array:
    return gelu(x if bias is None else x + bias, "tanh" if isinstance(op, ops.FastGelu) else "none")


@kernel(ops.QuickGelu)
@rounds_once
def quick_gelu(op: ops.QuickGelu, x: Array) -> Array:
    return x * sigmoid(op.alpha * x)


@kernel(ops.BiasSplitGelu)
@rounds_once
def bias_split_gelu(op: ops.BiasSplitGelu, x: Array, bias: Array) -> Array:
    left, right = np.split(x + bias, 2, -1)
    return left * gelu(right, "none")


@kernel(ops.BiasAdd)
@rounds_once
def bias_add(op: ops.BiasAdd, x: Array, bias: Array, skip: Array) -> Array:
    return x + bias + skip


@kernel(ops.GatedAdd)
def gated_add(op: ops.GatedAdd, x: Array, y: Array, gate: Array, weight: object = None) -> Array:
    if weight is not None:
        raise Unsupported("has 'gate_weight', which is not handled")
    return x + y * gate


@kernel(ops.ScaledSiLU)
def scaled_silu(op: ops.ScaledSiLU, x: Array, scale: Array | None = None) -> Array:
    factor = op.alpha if scale is None else widened(scale).reshape(())
    z = (widened(x) * factor).astype(x.dtype)
    return z * sigmoid(widened(z)).astype(x.dtype)


@kernel(ops.SwiGLU)
def swiglu(op: ops.SwiGLU, x: Array, given: Array | None = None) -> Array:
    gate, up = map(widened, np.split(x, 2, -1) if given is None else (x, given))
    if op.limit > 0:
        gate, up = np.minimum(gate, op.limit), np.clip(up, -op.limit, op.limit)
    active = gate * sigmoid(op.activation_alpha * gate)
    if op.round_activation:
        active = widened(active.astype(x.dtype))
    return (active * (up + op.activation_beta)).astype(x.dtype)
