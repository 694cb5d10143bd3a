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

_FUSED: dict[str, Callable[[Array, Sequence[float]], Array]] = {
    "Relu": lambda x, p: np.maximum(x, 0),
    "Tanh": lambda x, p: np.tanh(x),
    "Sigmoid": lambda x, p: sigmoid(x),
    "Softplus": lambda x, p: softplus(x),
    "Softsign": lambda x, p: x / (1 + abs(x)),
    "HardSwish": lambda x, p: x * hard_sigmoid(x, 1 / 6, 0.5),
    "LeakyRelu": lambda x, p: leaky_relu(x, p[0]),
    "Elu": lambda x, p: elu(x, p[0]),
    "Celu": lambda x, p: np.where(x < 0, p[0] * np.expm1(x / p[0]), x),
    "ThresholdedRelu": lambda x, p: np.where(x > p[0], x, 0),
    "Clip": lambda x, p: np.clip(x, p[0], p[1]),
    "HardSigmoid": lambda x, p: hard_sigmoid(x, p[0], p[1]),
    "Selu": lambda x, p: p[1] * elu(x, p[0]),
    "ScaledTanh": lambda x, p: p[0] * np.tanh(p[1] * x),
    "ParametricSoftplus": lambda x, p: p[0] * softplus(p[1] * x),
}


def activated(x: Array, name: str | None, parameters: Sequence[float]) -> Array:
    if not name:
        return x
    if name not in _FUSED:
        raise Unsupported(f"has 'activation' {name!r}, which is not handled")
    try:
        return _FUSED[name](x, parameters)
    except IndexError:
        raise Invalid(f"has too few parameters for its activation {name}") from None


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
