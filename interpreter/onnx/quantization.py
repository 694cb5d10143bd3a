"""Linear quantization, and the products of quantized tensors."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...dialects import dtypes
from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp, ops
from ..values import Array
from .casts import to_narrow_float
from .common import along, axis_in, dtype_for, is_float, positions, widened
from .convolutions import convolve
from .matrices import product
from .registry import kernel


def _spread(op: OnnxOp, parameter: Array, x: Array) -> Array:
    """A scale or zero point for the tensor, each slice or each block, to broadcast against `x`."""
    if parameter.size == 1:
        return parameter.reshape(())
    axis, block = axis_in(op.attribute("axis"), x.ndim), op.attribute("block_size")
    if block:
        return parameter.take(positions(x.shape[axis]) // block, axis)
    if parameter.shape != (x.shape[axis],):
        raise Invalid(f"has parameters {list(parameter.shape)} for an axis of {x.shape[axis]}")
    return along(parameter, axis, x.ndim)


def to_integers(scaled: Array, zero: Array | None, dtype: Any) -> Array:
    target = dtypes.from_numpy(np.dtype(dtype))
    y = np.rint(widened(scaled)) + (0 if zero is None else zero.astype(np.float32))
    return np.clip(y, target.min, target.max).astype(dtype)


@kernel(ops.QuantizeLinear)
def quantize(op: ops.QuantizeLinear, x: Array, scale: Array, zero: Array | None = None) -> Array:
    target = dtypes.from_numpy(dtype_for(op.output_dtype, np.uint8 if zero is None else zero.dtype))
    has_arithmetic = is_float(scale) and scale.itemsize > 1
    precision = dtype_for(op.precision, scale.dtype if has_arithmetic else np.float32)
    scaled = np.asarray(x.astype(precision) / _spread(op, scale, x).astype(precision))
    zero = None if zero is None else _spread(op, zero, x)
    if target.is_integer:
        return to_integers(scaled, zero, target.numpy)
    shifted = widened(scaled) if zero is None else widened(scaled) + widened(zero)
    return to_narrow_float(shifted, target, bool(op.saturate))


@kernel(ops.DequantizeLinear)
def dequantize(
    op: ops.DequantizeLinear, x: Array, scale: Array, zero: Array | None = None
) -> Array:
    y = x.astype(np.float32)
    if zero is not None:
        y = y - _spread(op, zero, x).astype(np.float32)
    return (y * widened(_spread(op, scale, x))).astype(dtype_for(op.output_dtype, scale.dtype))


@kernel(ops.DynamicQuantizeLinear)
def dynamic_quantize(op: OnnxOp, x: Array) -> tuple[Array, Array, Array]:
    low, high = x.min(initial=0), x.max(initial=0)
    scale = np.array(1 if high == low else (high - low) / np.float32(255), np.float32)
    zero = to_integers(-low / scale, None, np.uint8)
    return to_integers(x / scale, zero, np.uint8), scale, zero


def _exact(
    multiply: Callable[[Array, Array], Array], a: Array, a_zero: Any, b: Array, b_zero: Any
) -> Array:
    """The product without zero points, in float64: exact for integers, and fast unlike them."""
    y = multiply(_less(a, a_zero), _less(b, b_zero))
    return y if is_float(a) or is_float(b) else y.astype(np.int64).astype(np.int32)


def _less(x: Array, zero: Array | None) -> Array:
    wide = x.astype(np.float64)
    return wide if zero is None else np.subtract(wide, zero.astype(np.float64), out=wide)


def _leading(parameter: Array | None, trailing: int) -> Any:
    """A vector with one value per row or per filter, ahead of `trailing` other axes."""
    if parameter is None or (parameter.ndim > 1 and parameter.size > 1):
        return parameter
    return parameter.reshape(()) if parameter.size == 1 else along(parameter, 0, trailing + 1)


@kernel(ops.MatMulInteger)
def matmul_integer(
    op: OnnxOp, a: Array, b: Array, a_zero: Array | None = None, b_zero: Array | None = None
) -> Array:
    return _exact(product, a, _leading(a_zero, 1), b, _leading(b_zero, 0))


@kernel(ops.ConvInteger)
def conv_integer(
    op: OnnxOp, x: Array, w: Array, x_zero: Array | None = None, w_zero: Array | None = None
) -> Array:
    return _exact(partial(convolve, op), x, _leading(x_zero, 0), w, _leading(w_zero, w.ndim - 1))


def _requantize(total: Array, scales: tuple[Array, Array, Array], zero: Array) -> Array:
    a, b, y = (scale.astype(np.float32) for scale in scales)
    scaled = total.astype(np.float32) * (a * b / y)
    if is_float(zero):
        return to_narrow_float(scaled + widened(zero), dtypes.from_numpy(zero.dtype), True)
    return to_integers(scaled, zero, zero.dtype)


@kernel(ops.QLinearMatMul)
def qlinear_matmul(op: OnnxOp, *operands: Array) -> Array:
    a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero = operands
    scales = (_leading(a_scale, 1), _leading(b_scale, 0), _leading(y_scale, 1))
    return _requantize(matmul_integer(op, a, b, a_zero, b_zero), scales, _leading(y_zero, 1))


@kernel(ops.QLinearConv)
def qlinear_conv(op: OnnxOp, *operands: Any) -> Array:
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero = operands[:8]
    total = conv_integer(op, x, w, x_zero, w_zero)
    if len(operands) > 8 and operands[8] is not None:
        total = total + along(operands[8], 1, x.ndim)
    scales = (x_scale.reshape(()), _leading(w_scale, x.ndim - 2), y_scale.reshape(()))
    return _requantize(total, scales, y_zero.reshape(()))
