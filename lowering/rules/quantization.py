"""Linear quantization, and the products of quantized tensors.

Integer products are taken in a float type that holds every partial sum exactly: that is many
times faster than PyTorch's integer kernels, and a GPU has none of those.
"""

from __future__ import annotations

from ...dialects.diagnostics import Invalid, Unsupported
from ...dialects.dtypes import BF16, BY_ONNX_CODE, F16, F32, F64, I32, I64, U8, DType
from ...dialects.onnx import OnnxOp, ops
from ..builder import Aten, Tensor
from ..sizes import Size, high
from .casts import converted
from .elements import result_dtype
from .registry import lower_as, lowers
from .widening import WIDER, Compute

_LARGEST_TERM = 255 * 255
_CONV_ATTRIBUTES = ("auto_pad", "dilations", "group", "kernel_shape", "pads", "strides")


def _spread(op: ops.QuantizeLinear | ops.DequantizeLinear, parameter: Tensor, x: Tensor) -> Tensor:
    """A scale or zero point for the tensor, each slice or each block, to broadcast against `x`."""
    aten = x.aten
    if parameter.numel == 1 or x.sizes == ():
        return parameter.reshape([])
    if op.block_size < 0:
        raise Invalid(f"has a block_size of {op.block_size}")
    if op.block_size:
        blocks = aten.iota(x.size(op.axis)) // op.block_size
        return aten.index_select(parameter, x.axis(op.axis), blocks)
    if x.rank == 1 and not isinstance(parameter.numel, int):
        return parameter  # It may hold one value, and then `axis` does not count.
    return aten.along(aten.ranked(parameter, 1), x.axis(op.axis), x.rank)


def _shifts(zero: Tensor) -> bool:
    return zero.constant is None or bool(zero.constant.any())


def _saturated(scaled: Tensor, zero: Tensor | None, dtype: DType, saturate: bool = True) -> Tensor:
    """From float32."""
    aten = scaled.aten
    if dtype.is_float:
        return converted(scaled + zero.to(F32) if zero else scaled, dtype, saturate=saturate)
    shifted = aten.round(scaled) + zero.to(F32) if zero and _shifts(zero) else aten.round(scaled)
    return aten.clamp(shifted, dtype.min, dtype.max).to(WIDER.get(dtype, dtype)).to(dtype)


@lowers(ops.QuantizeLinear, compute=Compute.STORED)
def quantize(
    aten: Aten, op: ops.QuantizeLinear, x: Tensor, scale: Tensor, zero: Tensor | None
) -> Tensor:
    precision = BY_ONNX_CODE.get(op.precision) or (scale.dtype if scale.dtype.is_float else F32)
    if precision not in (F16, BF16, F32, F64):
        raise Unsupported(f"divides in {precision}, which PyTorch cannot do")
    scaled = x.to(precision) / _spread(op, scale.to(precision), x)
    scaled = scaled.to(F32) if precision is not F64 else scaled
    zero = zero and _spread(op, zero.to(F32), x)
    return _saturated(scaled, zero, result_dtype(op), bool(op.saturate))


@lowers(ops.DequantizeLinear, compute=Compute.FLOAT32)
def dequantize(
    aten: Aten, op: ops.DequantizeLinear, x: Tensor, scale: Tensor, zero: Tensor | None
) -> Tensor:
    centred = _less(x, zero and _spread(op, zero, x), F32)
    return (centred * _spread(op, scale, x)).to(result_dtype(op))


@lowers(ops.DynamicQuantizeLinear)
def dynamic_quantize(aten: Aten, op: ops.DynamicQuantizeLinear, x: Tensor) -> list[Tensor]:
    with_zero = aten.constant_pad_nd(aten.flatten(x), [0, 1])
    least, most = aten.amin(with_zero, [0]), aten.amax(with_zero, [0])
    scale = aten.choose(most.eq(least), 1, (most - least) / 255)
    zero = _saturated(-least / scale, None, U8)
    return [_saturated(x / scale, zero, U8), scale, zero]


def _less(x: Tensor, zero: Tensor | None, dtype: DType) -> Tensor:
    return x.to(dtype) - zero.to(dtype) if zero and _shifts(zero) else x.to(dtype)


def _per_slice(parameter: Tensor, trailing: int, operand: Tensor) -> Tensor:
    """A vector with one value for each row or filter, ahead of `trailing` other axes."""
    if parameter.numel == 1 or (operand.sizes is not None and operand.rank == 1):
        return parameter.reshape([])
    return parameter.aten.along(parameter, 0, trailing + 1) if parameter.rank == 1 else parameter


def _to_int32(total: Tensor, terms: Size) -> Tensor:
    """A sum that overflows wraps round, which a direct conversion would not."""
    return (total if high(terms) * _LARGEST_TERM <= I32.max else total.to(I64)).to(I32)


@lowers(ops.MatMulInteger)
def matmul_integer(
    aten: Aten, op: OnnxOp, a: Tensor, b: Tensor, a_zero: Tensor | None, b_zero: Tensor | None
) -> Tensor:
    terms = b.size(-2) if b.sizes is not None and b.rank > 1 else a.size(-1)
    is_float = a.dtype.is_float or b.dtype.is_float
    dtype = F32 if high(terms) * _LARGEST_TERM < 2**24 and not is_float else F64
    a_zero, b_zero = a_zero and _per_slice(a_zero, 1, a), b_zero and _per_slice(b_zero, 0, b)
    total = _less(a, a_zero, dtype) @ _less(b, b_zero, dtype)
    return total if is_float else _to_int32(total, terms)


@lowers(ops.ConvInteger)
def conv_integer(
    aten: Aten, op: OnnxOp, x: Tensor, w: Tensor, x_zero: Tensor | None, w_zero: Tensor | None
) -> Tensor:
    """The zero point is taken off first, so that the convolution's padding stands for it."""
    x = _less(x, x_zero and x_zero.reshape([]), F64)
    w = _less(w, w_zero and _per_slice(w_zero, w.rank - 1, w), F64)
    total = lower_as(aten, ops.Conv, x, w, **{key: op.attribute(key) for key in _CONV_ATTRIBUTES})
    return _to_int32(aten.round(total), w.numel)  # Some algorithms for convolutions are inexact.


def _requantized(total: Tensor, scales: list[Tensor], zero: Tensor, dtype: DType) -> Tensor:
    first, second, result = scales
    return _saturated(total.to(F32) * (first * second / result), zero, dtype)


@lowers(ops.QLinearMatMul, compute=Compute.FLOAT32)
def qlinear_matmul(aten: Aten, op: ops.QLinearMatMul, *operands: Tensor) -> Tensor:
    a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero = operands
    total = matmul_integer(aten, op, a, b, a_zero, b_zero)
    row = 0 if b.sizes is not None and b.rank == 1 else 1
    scales = [_per_slice(a_scale, row, a), _per_slice(b_scale, 0, b), _per_slice(y_scale, row, a)]
    return _requantized(total, scales, _per_slice(y_zero, row, a), result_dtype(op))


@lowers(ops.QLinearConv)
def qlinear_conv(aten: Aten, op: ops.QLinearConv, *operands: Tensor) -> Tensor:
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, *bias = operands
    total = conv_integer(aten, op, x, w, x_zero, w_zero)
    if bias:
        total = total + aten.along(bias[0], 1, total.rank)
    scales = [x_scale.reshape([]), _per_slice(w_scale, total.rank - 2, w), y_scale.reshape([])]
    return _requantized(total, scales, y_zero.reshape([]), y_zero.dtype)
