"""Elementwise functions of one tensor, activations among them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...dialects import dtypes
from ..special import erf
from ..values import Array
from .operands import Scalar, cast, fitted, floating, promoted, same_type
from .registry import (
    BOOL,
    COMMON,
    COMPLEX,
    FLOAT,
    FLOAT8,
    INEXACT,
    INTEGER,
    NOT_FLOAT8,
    NUMBER,
    ORDERED,
    REAL,
    WIDE_UNSIGNED,
    kernel,
)


def _on_floats(function: Callable[[Array], Any], x: Array) -> Array:
    return function(cast(x, floating(promoted(x))))


def _rounded(function: Callable[[Array], Any], x: Array) -> Array:
    return function(x) if x.dtype.kind == "f" else x


def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def rsqrt(x: Array) -> Array:
    return 1 / np.sqrt(x)


for _name in "exp expm1 log log2 log10 log1p sqrt reciprocal".split():  # noqa: SIM905
    kernel(_name, NOT_FLOAT8, widen=True)(partial(_on_floats, getattr(np, _name)))
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    kernel(_name, NOT_FLOAT8, widen=True)(partial(_on_floats, getattr(np, _name)))
    kernel("a" + _name, NOT_FLOAT8, widen=True)(partial(_on_floats, getattr(np, "arc" + _name)))
for _name in ("ceil", "floor", "round", "trunc"):
    kernel(_name, REAL | WIDE_UNSIGNED, widen=True)(partial(_rounded, getattr(np, _name)))
kernel("sigmoid", NOT_FLOAT8, widen=True)(partial(_on_floats, sigmoid))
kernel("rsqrt", NOT_FLOAT8, widen=True)(partial(_on_floats, rsqrt))
kernel("erf", NOT_FLOAT8 - COMPLEX)(partial(_on_floats, erf))
kernel("abs", NUMBER | FLOAT8)(np.abs)
kernel("neg", NUMBER)(np.negative)
kernel("bitwise_not", BOOL | INTEGER)(np.invert)
kernel("logical_not", COMMON)(np.logical_not)
kernel("isnan", NOT_FLOAT8 | FLOAT8)(np.isnan)
kernel("isinf", NOT_FLOAT8)(np.isinf)


@kernel("sign", ORDERED)
def sign(x: Array) -> Array:
    """Unlike NumPy's, it is zero for NaN."""
    return np.subtract(x > 0, x < 0, dtype=np.int8).astype(x.dtype)


@kernel("relu", REAL, widen=True)
def relu(x: Array) -> Array:
    return np.maximum(x, 0)


@kernel("hardtanh relu6", REAL, widen=True)
def hardtanh(x: Array, low: Scalar = 0, high: Scalar = 6) -> Array:
    if x.dtype.kind == "u" and min(int(low), int(high)) < 0:
        raise ValueError("cannot have a negative bound for an unsigned tensor")
    dtype = dtypes.from_numpy(x.dtype)
    return np.clip(x, fitted(low, dtype), fitted(high, dtype))


@kernel("leaky_relu", FLOAT, widen=True)
def leaky_relu(x: Array, slope: Scalar | Array) -> Array:
    return np.where(x > 0, x, x * slope)


@kernel("prelu", FLOAT, widen=True)
def prelu(x: Array, weight: Array) -> Array:
    same_type(x, weight)
    if weight.ndim > 1 or weight.size not in (1, x.shape[1] if x.ndim > 1 else 1):
        raise ValueError("needs one slope, or one for each channel")
    return leaky_relu(x, weight.reshape([-1, *[1] * (x.ndim - 2)] if x.ndim else []))


@kernel("elu", FLOAT, widen=True)
def elu(x: Array, alpha: Scalar, scale: Scalar, input_scale: Scalar) -> Array:
    return np.where(x > 0, x * scale, np.expm1(x * input_scale) * (alpha * scale))


@kernel("gelu", FLOAT, widen=True)
def gelu(x: Array, approximate: str) -> Array:
    if approximate == "tanh":
        gate = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))
    elif approximate == "none":
        gate = erf(np.asarray(x * math.sqrt(0.5)))
    else:
        raise ValueError(f"has the unknown approximation {approximate!r}")
    gate += 1
    gate *= 0.5
    gate *= x
    return gate


@kernel("silu", INEXACT, widen=True)
def silu(x: Array) -> Array:
    return x / (1 + np.exp(-x))


@kernel("softplus", FLOAT, widen=True)
def softplus(x: Array, beta: Scalar, threshold: Scalar) -> Array:
    return np.where(x * beta > threshold, x, np.log1p(np.exp(x * beta)) / beta)


@kernel("mish", FLOAT, widen=True)
def mish(x: Array) -> Array:
    return x * np.tanh(np.log1p(np.exp(x)))


@kernel("hardsigmoid", FLOAT, widen=True)
def hardsigmoid(x: Array) -> Array:
    gate = np.asarray(x + 3)
    gate *= 1 / 6
    return gate.clip(0, 1, out=gate)


@kernel("hardswish", FLOAT, widen=True)
def hardswish(x: Array) -> Array:
    gate = hardsigmoid(x)
    gate *= x
    return gate
