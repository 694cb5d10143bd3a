"""The Gelu family, gated activations, and the activations that are fused into other operators."""

from __future__ import annotations

from collections.abc import Sequence

from .....dialects.diagnostics import Invalid, Unsupported
from .....dialects.onnx import OPERATORS, OnnxOp
from .....dialects.onnx import ops as onnx
from .....dialects.onnx.microsoft import ops
from ....sizes import equal
from ...builder import Aten, Tensor, aten_of
from ..elements import precise
from ..registry import lower_as, lowers
from ..widening import Compute
from .refusals import refuse_if_given

_PARAMETERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign", "HardSwish"), ()),
    **dict.fromkeys(("LeakyRelu", "Elu", "Celu", "ThresholdedRelu"), ("alpha",)),
    **dict.fromkeys(("HardSigmoid", "ScaledTanh", "ParametricSoftplus"), ("alpha", "beta")),
    "Selu": ("alpha", "gamma"),
    "Clip": ("min", "max"),
}


def activated(x: Tensor, name: str | None, values: Sequence[float]) -> Tensor:
    """`x` after the ONNX operator of that name, with `values` as its parameters in order."""
    aten = aten_of(x)
    if not name:
        return x
    if name not in _PARAMETERS:
        raise Unsupported(f"has 'activation' {name!r}, which is not handled")
    if len(values) < len(_PARAMETERS[name]):
        raise Invalid(f"needs {' and '.join(_PARAMETERS[name])} for its activation {name}")
    match name:
        case "Clip":
            return lower_as(aten, onnx.Clip, x, *(aten.scalar(n, x.dtype) for n in values[:2]))
        case "ScaledTanh":
            return lower_as(aten, onnx.Tanh, x * values[1]) * values[0]
        case "ParametricSoftplus":
            return lower_as(aten, onnx.Softplus, x * values[1]) * values[0]
        case _:
            return lower_as(aten, OPERATORS[name], x, **dict(zip(_PARAMETERS[name], values)))


def biased(x: Tensor, bias: Tensor | None) -> Tensor:
    """`x` plus a vector along its last axis."""
    return x + aten_of(x).with_shape(bias, [x.size(-1)]) if bias else x


def _halves(x: Tensor) -> tuple[Tensor, Tensor]:
    aten, half = aten_of(x), x.size(-1) // 2
    aten.require(equal(x.size(-1) % 2, 0), "the last axis must have two halves")
    first, second = aten.slice(x, -1, 0, half), aten.slice(x, -1, half)
    return first, aten.with_shape(second, first.shape)


@lowers(ops.Gelu, ops.BiasGelu, ops.FastGelu, compute=Compute.FLOAT32)
def gelu(aten: Aten, op: OnnxOp, x: Tensor, bias: Tensor | None) -> Tensor:
    approximate = "tanh" if isinstance(op, ops.FastGelu) else "none"
    return lower_as(aten, onnx.Gelu, biased(x, bias), approximate=approximate)


@lowers(ops.QuickGelu)
def quick_gelu(aten: Aten, op: ops.QuickGelu, x: Tensor) -> Tensor:
    return lower_as(aten, onnx.Swish, x, alpha=op.alpha)


@lowers(ops.BiasSplitGelu, compute=Compute.FLOAT32)
def bias_split_gelu(aten: Aten, op: ops.BiasSplitGelu, x: Tensor, bias: Tensor) -> Tensor:
    value, gate = _halves(biased(x, bias))
    return value * lower_as(aten, onnx.Gelu, gate)


@lowers(ops.BiasAdd, compute=Compute.FLOAT32)
def bias_add(aten: Aten, op: ops.BiasAdd, x: Tensor, bias: Tensor, skip: Tensor) -> Tensor:
    return biased(x, bias) + aten.with_shape(skip, x.shape)


@lowers(ops.GatedAdd)
def gated_add(
    aten: Aten, op: ops.GatedAdd, x: Tensor, y: Tensor, gate: Tensor, *_: object
) -> Tensor:
    refuse_if_given(op, "gate_weight")
    return x + aten.with_shape(y, x.shape) * aten.with_shape(gate, [*x.shape[:-1], 1])


@lowers(ops.ScaledSiLU)
def scaled_silu(aten: Aten, op: ops.ScaledSiLU, x: Tensor, scale: Tensor | None) -> Tensor:
    """Each step rounds to the element type."""
    z = (precise(x) * (precise(scale).reshape([]) if scale else op.alpha)).to(x.dtype)
    return z * aten.sigmoid(z)


@lowers(ops.SwiGLU)
def swiglu(aten: Aten, op: ops.SwiGLU, x: Tensor, given: Tensor | None) -> Tensor:
    gate, up = map(precise, (x, aten.with_shape(given, x.shape)) if given else _halves(x))
    if op.limit > 0:
        gate = aten.choose(gate > op.limit, op.limit, gate)
        up = activated(up, "Clip", [-op.limit, op.limit])
    active = lower_as(aten, onnx.Swish, gate, alpha=op.activation_alpha)
    if op.round_activation:
        active = precise(active.to(x.dtype))
    return (active * (up + op.activation_beta)).to(x.dtype)
