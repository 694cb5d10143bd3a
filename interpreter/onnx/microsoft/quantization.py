"""The QLinear family: operators from 8-bit codes to 8-bit codes."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any

import numpy as np

from ....dialects.onnx import OnnxOp
from ....dialects.onnx.microsoft import ops
from ...values import Array
from .. import pools
from ..activations import leaky_relu, sigmoid
from ..common import along, axis_in, filled, widened
from ..quantization import qlinear_conv, to_integers
from ..registry import kernel
from ..windows import covered, sliding_axes, taps
from . import normalization


def _one(parameter: Array | None) -> np.float32:
    return np.float32(0 if parameter is None else parameter.reshape(()))


def _real(x: Array, scale: Array, zero: Array | None) -> Array:
    return (x.astype(np.float32) - _one(zero)) * _one(scale)


def _codes(y: Array, dtype: Any, scale: Array, zero: Array | None = None) -> Array:
    return to_integers(np.asarray(y / _one(scale)), np.asarray(_one(zero)), dtype)


def _on_axis(op: OnnxOp, parameter: Array, x: Array) -> Array:
    if parameter.size == 1:
        return parameter.reshape(()).astype(np.float32)
    axis = op.attribute("axis")
    return along(parameter.astype(np.float32), axis_in(1 if axis is None else axis, x.ndim), x.ndim)


@kernel(ops.QuantizeLinear)
def quantize(op: OnnxOp, x: Array, scale: Array, zero: Array | None = None) -> Array:
    zero = np.zeros((), np.uint8) if zero is None else zero
    scaled = np.asarray(widened(x) / _on_axis(op, scale, x))
    return to_integers(scaled, _on_axis(op, zero, x), zero.dtype)


@kernel(ops.DequantizeLinear)
def dequantize(op: OnnxOp, x: Array, scale: Array, zero: Array | None = None) -> Array:
    centred = x.astype(np.float32) - (0 if zero is None else _on_axis(op, zero, x))
    return (centred * _on_axis(op, scale, x)).astype(scale.dtype)


@kernel(ops.QLinearAdd, ops.QLinearMul)
def arithmetic(op: OnnxOp, *operands: Any) -> Array:
    """The zero point is added before rounding, as in onnxruntime."""
    a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero = filled(operands, 8)
    first, second = a.astype(np.float32) - _one(a_zero), b.astype(np.float32) - _one(b_zero)
    a_scale, b_scale, y_scale = _one(a_scale), _one(b_scale), _one(y_scale)
    if isinstance(op, ops.QLinearAdd):
        y = a_scale / y_scale * first + b_scale / y_scale * second
    else:
        y = a_scale * b_scale / y_scale * (first * second)
    return to_integers(np.asarray(y + _one(y_zero)), None, a.dtype)


@kernel(ops.QLinearSigmoid)
def logistic(op: OnnxOp, x: Array, scale: Array, zero: Array | None, *result: Any) -> Array:
    return _codes(sigmoid(np.asarray(_real(x, scale, zero))), x.dtype, *result)


@kernel(ops.QLinearLeakyRelu)
def leaky(
    op: ops.QLinearLeakyRelu, x: Array, scale: Array, zero: Array | None, *result: Any
) -> Array:
    return _codes(leaky_relu(_real(x, scale, zero), op.alpha), x.dtype, *result)


@kernel(ops.QLinearSoftmax)
def softmax(op: ops.QLinearSoftmax, x: Array, scale: Array, *rest: Any) -> Array:
    _, y_scale, y_zero = filled(rest, 3)
    axis = axis_in(op.axis, x.ndim)
    axes = (axis,) if op.onnx_opset >= 13 else tuple(range(axis, x.ndim))
    below_top = x.astype(np.float64) - x.max(axes, keepdims=True, initial=np.iinfo(x.dtype).min)
    powers = np.exp(below_top * _one(scale))
    steps = np.floor(1 / _one(y_scale))  # Whole, as in onnxruntime.
    shares = powers / powers.sum(axes, keepdims=True)
    return to_integers(shares * steps, np.asarray(_one(y_zero)), x.dtype)


@kernel(ops.QLinearWhere)
def where(op: OnnxOp, condition: Array, *operands: Array) -> Array:
    y = np.where(condition, _real(*operands[:3]), _real(*operands[3:6]))
    return _codes(y, operands[0].dtype, *operands[6:])


@kernel(ops.QLinearConcat)
def concat(op: ops.QLinearConcat, scale: Array, zero: Array, *triples: Array) -> Array:
    parts = map(_real, triples[::3], triples[1::3], triples[2::3])
    return _codes(np.concatenate(list(parts), op.axis), zero.dtype, scale, zero)


@kernel(ops.QLinearGlobalAveragePool)
def global_average_pool(op: ops.QLinearGlobalAveragePool, *operands: Array) -> Array:
    x, x_scale, x_zero, y_scale, y_zero = operands
    axes = tuple(axis - bool(op.channels_last) for axis in range(2, x.ndim))
    total = (x.astype(np.int64) - x_zero.item()).sum(axes, keepdims=True).astype(np.float32)
    area = np.float32(math.prod(x.shape[axis] for axis in axes))
    factor = _one(x_scale) / (_one(y_scale) * area)
    return to_integers(total * factor, y_zero.reshape(()), x.dtype)


@kernel(ops.QLinearAveragePool)
def average_pool(op: ops.QLinearAveragePool, x: Array, *parameters: Any) -> Array:
    x_scale, x_zero, y_scale, y_zero = filled(parameters, 4)
    channels = -1 if op.channels_last else 1
    real = np.moveaxis(_real(x, x_scale, x_zero), channels, 1)
    if op.count_include_pad:  # Unlike in AveragePool, the overhang of `ceil_mode` counts too.
        axes = sliding_axes(op, real.shape[2:], op.kernel_shape)
        y = reduce(np.add, taps(covered(real, axes, 0), axes)) / math.prod(op.kernel_shape)
    else:
        y = pools.average_pool(op, real)
    return to_integers(np.moveaxis(y, 1, channels) / _one(y_scale) + _one(y_zero), None, x.dtype)


@kernel(ops.NhwcMaxPool)
def max_pool(op: OnnxOp, x: Array) -> Array:
    return np.moveaxis(pools.max_pool(op, np.moveaxis(x, -1, 1))[0], 1, -1)


@kernel(ops.QEmbedLayerNormalization)
def embed_normalization(op: Any, ids: Array, segments: Array | None, *rest: Any) -> Any:
    quantized = zip(rest[:5], rest[6:11], rest[11:])
    reals = [None if x is None else _real(x, scale, zero) for x, scale, zero in quantized]
    return normalization.embed_normalization(op, ids, segments, *reals, rest[5])


@kernel(ops.QLinearConv)
def conv(op: ops.QLinearConv, x: Array, *rest: Any) -> Array:
    channels = -1 if op.channels_last else 1
    return np.moveaxis(qlinear_conv(op, np.moveaxis(x, channels, 1), *rest), 1, channels)
