"""Linear quantization, and the products of quantized tensors."""

from __future__ import annotations

from ....dialects.diagnostics import Invalid, Unsupported
from ....dialects.dtypes import BF16, BY_ONNX_CODE, F16, F32, F64, U8, DType
from ....dialects.onnx import OnnxOp, ops
from ...sizes import ceil_div
from ..builder import Aten, Tensor, aten_of
from .casts import converted
from .elements import result_dtype
from .integer_products import conv_integer, integer_matmul, less_zero, per_slice, shifts
from .packing import fitted
from .reductions import reduces_as_it_is
from .registry import lowers
from .widening import WIDER, Compute


def spread(parameter: Tensor, x: Tensor, axis: int, block_size: int = 0) -> Tensor:
    """A scale or zero point for the tensor, each slice or each block, to broadcast against `x`."""
    aten = aten_of(x)
    if parameter.numel == 1 or x.sizes == ():
        return parameter.reshape([])
    if block_size < 0:
        raise Invalid(f"has a block_size of {block_size}")
    if block_size:
        return aten.index_select(parameter, x.axis(axis), aten.iota(x.size(axis)) // block_size)
    if x.rank == 1 and not isinstance(parameter.numel, int):
        return parameter  # It may hold one value, and then `axis` does not count.
    return aten.along(aten.ranked(parameter, 1), x.axis(axis), x.rank)


def saturated(scaled: Tensor, zero: Tensor | None, dtype: DType, saturate: bool = True) -> Tensor:
    """The codes of floats that are already divided by their scale."""
    aten = aten_of(scaled)
    if dtype.is_float:
        return converted(scaled + zero.to(F32) if zero else scaled, dtype, saturate=saturate)
    shifted = aten.round(scaled) + zero.to(F32) if zero and shifts(zero) else aten.round(scaled)
    inside = aten.plain("clamp", shifted, dtype.min, dtype.max)  # NaN has no code to keep.
    return inside.to(WIDER.get(dtype, dtype.storage)).to(dtype.storage)


def dequantized_blocks(
    codes: Tensor, scale: Tensor, zero: Tensor | int | None, axis: int, block_size: int
) -> Tensor:
    """In float32. Along `axis`, the parameters have one value for each block."""
    aten, axis = aten_of(codes), codes.axis(axis)
    before, length, after = codes.shape[:axis], codes.shape[axis], codes.shape[axis + 1 :]
    if isinstance(length, int):
        block_size = max(min(block_size, length), 1)
    blocks = ceil_div(length, block_size)

    def per_block(parameter: Tensor) -> Tensor:
        shape = [blocks if index == axis else None for index in range(codes.rank)]
        return aten.unsqueeze(aten.with_shape(parameter, shape), axis + 1)

    grouped = fitted(codes, blocks * block_size, axis).reshape(
        [*before, blocks, block_size, *after]
    )
    if isinstance(zero, int):
        centred = grouped.to(F32) - zero
    else:
        centred = less_zero(grouped, zero and per_block(zero), F32)
    return fitted(aten.flatten(centred * per_block(scale).to(F32), axis, axis + 1), length, axis)


def dequantized(
    x: Tensor, scale: Tensor, zero: Tensor | None, axis: int = 1, block_size: int = 0
) -> Tensor:
    """As DequantizeLinear, in float32."""
    if block_size > 0 and scale.numel != 1 and isinstance(x.numel, int):
        return dequantized_blocks(x, scale, zero, axis, block_size)
    centred = less_zero(x, zero and spread(zero, x, axis, block_size), F32)
    return centred * spread(scale, x, axis, block_size)


def dynamically_quantized(x: Tensor) -> list[Tensor]:
    """As DynamicQuantizeLinear: the codes, the scale and the zero point."""
    aten = aten_of(x)
    if reduces_as_it_is(flat := aten.flatten(x)):
        least, most = aten.clamp(aten.amin(flat, [0]), None, 0), aten.clamp(aten.amax(flat, [0]), 0)
    else:
        with_zero = aten.constant_pad_nd(flat, [0, 1])
        least, most = aten.amin(with_zero, [0]), aten.amax(with_zero, [0])
    scale = aten.choose(most.eq(least), 1, (most - least) / 255)
    zero = saturated(-least / scale, None, U8)
    return [saturated(x / scale, zero, U8), scale, zero]


@lowers(ops.QuantizeLinear, compute=Compute.STORED)
def quantize(
    aten: Aten, op: ops.QuantizeLinear, x: Tensor, scale: Tensor, zero: Tensor | None
) -> Tensor:
    precision = BY_ONNX_CODE.get(op.precision) or (scale.dtype if scale.dtype.is_float else F32)
    if precision not in (F16, BF16, F32, F64):
        raise Unsupported(f"divides in {precision}, which PyTorch cannot do")
    scaled = x.to(precision) / spread(scale.to(precision), x, op.axis, op.block_size)
    scaled = scaled.to(F32) if precision is not F64 else scaled
    zero = zero and spread(zero.to(F32), x, op.axis, op.block_size)
    return saturated(scaled, zero, result_dtype(op), bool(op.saturate))


@lowers(ops.DequantizeLinear, compute=Compute.FLOAT32)
def dequantize(
    aten: Aten, op: ops.DequantizeLinear, x: Tensor, scale: Tensor, zero: Tensor | None
) -> Tensor:
    return converted(dequantized(x, scale, zero, op.axis, op.block_size), result_dtype(op))


@lowers(ops.DynamicQuantizeLinear)
def dynamic_quantize(aten: Aten, op: ops.DynamicQuantizeLinear, x: Tensor) -> list[Tensor]:
    return dynamically_quantized(x)


def _requantized(total: Tensor, scales: list[Tensor], zero: Tensor, dtype: DType) -> Tensor:
    first, second, result = scales
    return saturated(total.to(F32) * (first * second / result), zero, dtype)


@lowers(ops.QLinearMatMul, compute=Compute.FLOAT32)
def qlinear_matmul(aten: Aten, op: ops.QLinearMatMul, *operands: Tensor) -> Tensor:
    a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero = operands
    total = integer_matmul(a, b, a_zero, b_zero)
    row = 0 if b.sizes is not None and b.rank == 1 else 1
    scales = [per_slice(a_scale, row, a), per_slice(b_scale, 0, b), per_slice(y_scale, row, a)]
    return _requantized(total, scales, per_slice(y_zero, row, a), result_dtype(op))


@lowers(ops.QLinearConv)
def qlinear_conv(aten: Aten, op: OnnxOp, *operands: Tensor) -> Tensor:
    x, x_scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, *bias = operands
    total = conv_integer(aten, op, x, w, x_zero, w_zero)
    if bias:
        total = total + aten.along(bias[0], 1, total.rank)
    scales = [x_scale.reshape([]), per_slice(w_scale, total.rank - 2, w), y_scale.reshape([])]
    return _requantized(total, scales, y_zero.reshape([]), y_zero.dtype)
