"""Conversions between element types."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...dialects import dtypes
from ...dialects.diagnostics import Invalid
from ...dialects.dtypes import DType
from ...dialects.onnx import OnnxOp, ops
from ..resources import reserve
from ..values import Array
from .common import widened
from .registry import kernel


def to_narrow_float(x: Array, target: DType, saturate: bool) -> Array:
    """`x` in a float type of 8 bits or fewer. Those of fewer have nothing but saturation."""
    if saturate or target.bits < 8:
        codes = np.arange(1 << target.bits, dtype=np.uint8).view(target.numpy).astype(np.float32)
        largest = float(codes[np.isfinite(codes)].max())
        x = np.clip(x, -largest, largest)
    return x.astype(target.numpy)


def _to_power_of_two(x: Array, saturate: bool, round_mode: str) -> Array:
    size = np.abs(x.astype(np.float64))
    fraction, exponent = np.frexp(np.clip(size, 2.0**-127, 2.0**127))
    goes_up = {"up": fraction > 0.5, "nearest": fraction >= 0.75, "down": False}
    if round_mode not in goes_up:
        raise Invalid(f"has an unknown round_mode, {round_mode!r}")
    is_kept = ~np.isnan(size) if saturate else (size >= 2.0**-127) & (size <= 2.0**127)
    codes = np.where(is_kept, exponent + 126 + goes_up[round_mode], 255)
    return codes.astype(np.uint8).view(dtypes.F8E8M0.numpy)


def _parse(text: str, target: DType) -> Any:
    try:
        return int(text) if target.is_integer else float(text)
    except ValueError:
        return int(float(text))


def _spell(number: Any) -> str:
    text = str(number)
    return {"nan": "NaN", "inf": "INF", "-inf": "-INF", "True": "1", "False": "0"}.get(text, text)


def _cast(op: OnnxOp, x: Array, target: DType) -> Array:
    source = dtypes.from_numpy(x.dtype)
    if source is target:
        return x
    reserve(x.shape, target.itemsize)
    if source is dtypes.STRING:
        x = np.array([_parse(text, target) for text in x.flat]).reshape(x.shape)
    x = x.astype(np.int8) if source.is_integer and source.bits < 8 else widened(x)
    if target is dtypes.STRING:
        return np.array([_spell(number) for number in x.flat], object).reshape(x.shape)
    if target is dtypes.F8E8M0:
        return _to_power_of_two(x, bool(op.attribute("saturate")), op.attribute("round_mode"))
    if not target.is_float or target.bits > 8:
        return x.astype(target.numpy)
    if op.version < 24 and target.name.endswith("fnuz"):  # Infinity did not saturate to these.
        x = np.where(np.isinf(x), np.nan, x)
    return to_narrow_float(x, target, bool(op.attribute("saturate")))


@kernel(ops.Cast)
def cast(op: ops.Cast, x: Array) -> Array:
    to = op.attribute("to")
    if isinstance(to, str):  # Before opset 6.
        to = {dtype.onnx_name: dtype.onnx_code for dtype in dtypes.ALL}[to.lower()]
    return _cast(op, x, dtypes.BY_ONNX_CODE[to])


@kernel(ops.CastLike)
def cast_like(op: ops.CastLike, x: Array, like: Array) -> Array:
    return _cast(op, x, dtypes.from_numpy(like.dtype))


@kernel(ops.BitCast)
def bit_cast(op: ops.BitCast, x: Array) -> Array:
    source, target = dtypes.from_numpy(x.dtype), dtypes.BY_ONNX_CODE[op.attribute("to")]
    if source.stored_bits != target.stored_bits:
        raise Invalid(f"cannot take the bits of {source} for {target}")
    return x.view(target.numpy)
