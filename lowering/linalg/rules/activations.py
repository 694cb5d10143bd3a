"""Activation functions."""

from __future__ import annotations

import math

from ....dialects.diagnostics import Invalid
from ..builder import Element, Linalg, Tensor, where
from ..builder.types import computed
from .registry import elementwise, lowers


@elementwise("relu")
def relu(x: Element) -> Element:
    return x.max(0)


@elementwise("hardtanh")
def hardtanh(x: Element, least: Element, most: Element) -> Element:
    return x.max(least).min(most)


@elementwise("relu6")
def relu6(x: Element) -> Element:
    return x.max(0).min(6)


@elementwise("leaky_relu")
def leaky_relu(x: Element, slope: Element) -> Element:
    return where(x > 0, x, x * slope)


@lowers("prelu")
def prelu(b: Linalg, x: Tensor, weight: Tensor) -> Tensor:
    slopes = weight.reshape([weight.numel, *[1] * (x.rank - 2)] if x.rank else [])
    return b.map(lambda v, slope: leaky_relu(v.to(computed(x.dtype)), slope).to(x.dtype), x, slopes)


@elementwise("elu")
def elu(x: Element, alpha: Element, scale: Element, input_scale: Element) -> Element:
    return where(x > 0, x, (x * input_scale).expm1() * alpha) * scale


@elementwise("sigmoid")
def sigmoid(x: Element) -> Element:
    return 1 / (1 + (-x).exp())


@elementwise("silu")
def silu(x: Element) -> Element:
    return x / (1 + (-x).exp())


@elementwise("gelu")
def gelu(x: Element, approximate: str) -> Element:
    if approximate == "tanh":
        gate = (math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)).tanh()
    elif approximate == "none":
        gate = (x * math.sqrt(0.5)).op("math.erf")
    else:
        raise Invalid(f"has the unknown approximation {approximate!r}")
    return (gate + 1) * 0.5 * x


@elementwise("softplus")
def softplus(x: Element, beta: Element, threshold: Element) -> Element:
    scaled = x * beta
    return where(scaled > threshold, x, scaled.exp().log1p() / beta)


@elementwise("mish")
def mish(x: Element) -> Element:
    return x * x.exp().log1p().tanh()


@elementwise("hardsigmoid")
def hardsigmoid(x: Element) -> Element:
    return (x + 3).clamp(0, 6) / 6


@elementwise("hardswish")
def hardswish(x: Element) -> Element:
    return x * hardsigmoid(x)
