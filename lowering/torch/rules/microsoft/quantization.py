"""The QLinear family: operators from 8-bit codes to 8-bit codes."""

from __future__ import annotations

from .....dialects.diagnostics import Invalid
from .....dialects.dtypes import F32, I32, I64
from .....dialects.onnx import OnnxOp
from .....dialects.onnx import ops as standard
from .....dialects.onnx.microsoft import ops
from ....sizes import product
from ...builder import Aten, Tensor
from ...windows import forward_axes, uses_ceil_mode
from .. import quantization
from ..checks import inside_axis
from ..elements import result_dtype
from ..integer_products import less_zero
from ..pads import pad_with
from ..quantization import dequantized, saturated, spread
from ..registry import lower_as, lower_several, lowers
from ..widening import Compute

_POOL_ATTRIBUTES = ("auto_pad", "ceil_mode", "kernel_shape", "pads", "strides")


def _single(parameter: Tensor | None) -> Tensor | None:
    return parameter and parameter.reshape([])


def _real(x: Tensor, scale: Tensor, zero: Tensor | None) -> Tensor:
    return dequantized(x, scale.reshape([]), _single(zero))


def _codes(op: OnnxOp, y: Tensor, scale: Tensor, zero: Tensor | None) -> Tensor:
    return saturated(y / scale.reshape([]), _single(zero), result_dtype(op))


def _rounded_last(op: OnnxOp, scaled: Tensor, zero: Tensor | None) -> Tensor:
    """Some kernels add the zero point before they round, which moves a tie if it is odd."""
    return saturated(scaled + zero.reshape([]).to(F32) if zero else scaled, None, result_dtype(op))


def _channels_first(x: Tensor, is_last: int) -> Tensor:
    return x.permute([0, x.rank - 1, *range(1, x.rank - 1)]) if is_last else x


def _channels_back(y: Tensor, is_last: int) -> Tensor:
    return y.permute([0, *range(2, y.rank), 1]) if is_last else y


@lowers(ops.QuantizeLinear, compute=Compute.FLOAT32)
def quantize(
    aten: Aten, op: ops.QuantizeLinear, x: Tensor, scale: Tensor, zero: Tensor | None
) -> Tensor:
    axis = 1 if op.axis is None else op.axis
    return saturated(x / spread(scale, x, axis), zero and spread(zero, x, axis), result_dtype(op))


@lowers(ops.DequantizeLinear, compute=Compute.FLOAT32)
def dequantize(
    aten: Aten, op: ops.DequantizeLinear, x: Tensor, scale: Tensor, zero: Tensor | None
) -> Tensor:
    return dequantized(x, scale, zero, 1 if op.axis is None else op.axis)


@lowers(ops.QLinearAdd, ops.QLinearMul)
def arithmetic(
    aten: Aten,
    op: OnnxOp,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor | None,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor | None,
    y_scale: Tensor,
    y_zero: Tensor | None,
) -> Tensor:
    a, b = less_zero(a, _single(a_zero), F32), less_zero(b, _single(b_zero), F32)
    a_scale, b_scale, y_scale = (scale.reshape([]) for scale in (a_scale, b_scale, y_scale))
    if isinstance(op, ops.QLinearMul):
        return _rounded_last(op, a * b * (a_scale * b_scale / y_scale), y_zero)
    return _rounded_last(op, a * (a_scale / y_scale) + b * (b_scale / y_scale), y_zero)


@lowers(ops.QLinearSigmoid, ops.QLinearLeakyRelu)
def activation(
    aten: Aten,
    op: OnnxOp,
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor | None,
    y_scale: Tensor,
    y_zero: Tensor | None,
) -> Tensor:
    x = _real(x, x_scale, x_zero)
    y = aten.leaky_relu(x, op.alpha) if isinstance(op, ops.QLinearLeakyRelu) else aten.sigmoid(x)
    return _codes(op, y, y_scale, y_zero)


@lowers(ops.QLinearSoftmax)
def softmax(
    aten: Aten,
    op: ops.QLinearSoftmax,
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor | None,
    y_scale: Tensor,
    y_zero: Tensor | None,
) -> Tensor:
    real, axis = _real(x, x_scale, None), x.axis(op.axis)
    if op.onnx_opset < 13:
        y = aten.softmax(aten.flatten(real, axis), axis).reshape(x.shape)
    else:
        y = aten.softmax(real, axis)
    steps = aten.floor(aten.reciprocal(y_scale.reshape([])))  # Whole, as in onnxruntime.
    return saturated(y * steps, _single(y_zero), x.dtype)


@lowers(ops.QLinearWhere)
def where(aten: Aten, op: ops.QLinearWhere, condition: Tensor, *operands: Tensor) -> Tensor:
    chosen = aten.where(condition, _real(*operands[:3]), _real(*operands[3:6]))
    return _codes(op, chosen, *operands[6:])


@lowers(ops.QLinearConcat)
def concat(
    aten: Aten, op: ops.QLinearConcat, y_scale: Tensor, y_zero: Tensor, *triples: Tensor
) -> Tensor:
    if not triples or len(triples) % 3:
        raise Invalid("needs a scale and a zero point after each tensor")
    parts = [_real(*triples[start : start + 3]) for start in range(0, len(triples), 3)]
    return _codes(op, lower_as(aten, standard.Concat, *parts, axis=op.axis), y_scale, y_zero)


@lowers(ops.QLinearGlobalAveragePool)
def global_average_pool(aten: Aten, op: ops.QLinearGlobalAveragePool, *operands: Tensor) -> Tensor:
    x, x_scale, x_zero, y_scale, y_zero = operands
    axes = list(range(1, x.rank - 1) if op.channels_last else range(2, x.rank))
    total = aten.sum(less_zero(x, _single(x_zero), I32), axes, True).to(F32)
    area = aten.scalar(product([x.size(axis) for axis in axes]), F32)
    factor = x_scale.reshape([]) / (y_scale.reshape([]) * area)
    return saturated(total * factor, _single(y_zero), x.dtype)


@lowers(ops.QLinearAveragePool)
def average_pool(
    aten: Aten,
    op: ops.QLinearAveragePool,
    x: Tensor,
    x_scale: Tensor,
    x_zero: Tensor | None,
    y_scale: Tensor,
    y_zero: Tensor | None,
) -> Tensor:
    real = _channels_first(_real(x, x_scale, x_zero), op.channels_last)
    attributes = {name: op.attribute(name) for name in _POOL_ATTRIBUTES}
    if op.count_include_pad:  # Unlike in AveragePool, the overhang of `ceil_mode` counts too.
        axes = forward_axes(op, real.shape[2:], op.kernel_shape)
        axes = [axis.with_overhang() for axis in axes] if uses_ceil_mode(op) else axes
        real = pad_with(aten, real, [(axis.before, axis.after) for axis in axes])
        attributes = {"kernel_shape": op.kernel_shape, "strides": op.strides}
    y = _channels_back(lower_as(aten, standard.AveragePool, real, **attributes), op.channels_last)
    return _rounded_last(op, y / y_scale.reshape([]), y_zero)


@lowers(ops.NhwcMaxPool)
def max_pool(aten: Aten, op: ops.NhwcMaxPool, x: Tensor) -> Tensor:
    attributes = {name: op.attribute(name) for name in (*_POOL_ATTRIBUTES, "dilations")}
    y = lower_as(aten, standard.MaxPool, _channels_first(x, True), **attributes)
    return _channels_back(y, True)


@lowers(ops.QEmbedLayerNormalization)
def embed_normalization(
    aten: Aten, op: OnnxOp, ids: Tensor, segments: Tensor | None, *rest: Tensor | None
) -> list[Tensor]:
    tables, mask, scales, zeros = list(rest[:5]), rest[5], rest[6:11], rest[11:]
    # The vocabulary is large, so only the rows in use are dequantized.
    if words := tables[0]:
        rows = inside_axis(ids.to(I64).reshape([ids.numel]), words.size(0))
        tables[0] = aten.index_select(words, 0, rows)
    ids = aten.iota(ids.numel, I32).reshape(ids.shape)
    reals = [x and scale and _real(x, scale, zero) for x, scale, zero in zip(tables, scales, zeros)]
    operands, epsilon = [ids, segments, *reals, mask], op.attribute("epsilon")
    return lower_several(aten, ops.EmbedLayerNormalization, operands, 2, epsilon=epsilon)


@lowers(ops.QLinearConv)
def conv(aten: Aten, op: ops.QLinearConv, x: Tensor, *rest: Tensor) -> Tensor:
    y = quantization.qlinear_conv(aten, op, _channels_first(x, op.channels_last), *rest)
    return _channels_back(y, op.channels_last)
