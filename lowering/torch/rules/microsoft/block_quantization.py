"""Weights of a few bits each, in blocks that share a scale. They are unpacked at run time."""

from __future__ import annotations

from .....dialects.diagnostics import Invalid, Unsupported
from .....dialects.dtypes import F32, I64, U8
from .....dialects.onnx import ops as standard
from .....dialects.onnx.microsoft import ops
from ....sizes import ceil_div
from ...builder import Aten, Tensor, aten_of
from ..checks import inside_axis
from ..elements import operand_dtype, result_dtype
from ..packing import fitted
from ..quantization import dequantized_blocks
from ..registry import lowers
from ..storage import bit_fields, decoded, looked_up, packed_rows, unfolded
from ..widening import Compute

_FLOAT4 = [sign * size / 192 for sign in (1, -1) for size in (0, 1, 128, 192, 64, 96, 32, 48)]
_NORMAL_FLOAT4 = [
    *(-1, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0),
    *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1),
]


def _check_layout(bits: int, block_size: int) -> None:
    if bits not in (2, 4, 8):
        raise Unsupported(f"has bits = {bits}, but only 2, 4 and 8 are handled")
    if block_size <= 0 or block_size * bits % 8:
        raise Invalid(f"has a block_size of {block_size}, which is not a whole number of bytes")


@lowers(ops.MatMulNBits, compute=Compute.FLOAT32)
def matmul_n_bits(
    aten: Aten,
    op: ops.MatMulNBits,
    x: Tensor,
    packed: Tensor,
    scales: Tensor,
    zeros: Tensor | None,
    groups: Tensor | None,
    bias: Tensor | None,
) -> Tensor:
    """Exact at every `accuracy_level`, which only allows `x` to be rounded."""
    _check_layout(op.bits, op.block_size)
    if op.weight_prepacked:
        raise Unsupported("has weight_prepacked, a layout for one kind of GPU")
    if packed.numel == 0:  # This stands for a projection that is left out.
        shape = [*x.shape[:-1], op.n]
        return aten.broadcast_to(bias, shape) if bias else aten.zeros(shape, F32)
    blocks = ceil_div(op.k, op.block_size)

    def per_code(parameter: Tensor) -> Tensor:
        if groups is None:
            return parameter.reshape([op.n, blocks, 1])
        picks = inside_axis(fitted(unfolded(groups).to(I64), blocks * op.block_size), blocks)
        return aten.index_select(parameter.reshape([op.n, blocks]), 1, picks).reshape(codes.shape)

    stored = packed.reshape([op.n, blocks, op.block_size * op.bits // 8])
    codes = bit_fields(stored, op.bits).to(F32)
    if zeros and zeros.dtype is U8:
        rows = zeros.reshape([op.n, ceil_div(blocks * op.bits, 8)])
        zeros = fitted(bit_fields(rows, op.bits), blocks).to(F32)
    centred = codes - (per_code(zeros) if zeros else 2 ** (op.bits - 1))
    weight = fitted(aten.flatten(centred * per_code(scales), 1), op.k)
    return aten.linear(x, weight, bias)


@lowers(ops.MatMulBnb4, compute=Compute.FLOAT32)
def matmul_bnb4(
    aten: Aten, op: ops.MatMulBnb4, x: Tensor, packed: Tensor, scales: Tensor
) -> Tensor:
    """Blocks run on from row to row, and a byte's high half comes first."""
    _check_layout(4, op.block_size)
    if op.quant_type not in (0, 1):
        raise Invalid(f"has an unknown quant_type, {op.quant_type}")
    halves = bit_fields(packed.reshape([ceil_div(op.n * op.k, 2), 1]), 4)
    codes = fitted(aten.flatten(aten.flip(halves, [1])), op.n * op.k)
    values = looked_up(aten.constant(_NORMAL_FLOAT4 if op.quant_type else _FLOAT4, F32), codes)
    weight = dequantized_blocks(values, aten.flatten(scales), None, 0, op.block_size)
    weight = weight.reshape([op.n, op.k])
    return aten.linear(x, weight) if op.trans_b else x @ weight


def _gathered(op: ops.GatherBlockQuantized, index: int, x: Tensor, picks: Tensor) -> Tensor:
    """Slices of an operand. Of a 4-bit constant, only those slices are unpacked."""
    aten, axis, dtype = aten_of(x), x.axis(op.gather_axis), operand_dtype(op, index, x)
    owner = op.args[index].owner if op.args else None
    keeps_rows = dtype.bits < 8 and axis < x.rank - 1
    if (
        keeps_rows
        and isinstance(owner, standard.Constant)
        and (rows := packed_rows(aten, owner.elements))
    ):
        rows.location = owner.location
        return decoded(bit_fields(aten.index_select(rows, axis, picks), dtype.bits), dtype)
    if x.dtype.is_float and x.dtype.bits == 8:
        x = unfolded(x).to(F32)
    return aten.index_select(x, axis, picks)


@lowers(ops.GatherBlockQuantized, compute=Compute.STORED)
def gather_block_quantized(
    aten: Aten,
    op: ops.GatherBlockQuantized,
    table: Tensor,
    indices: Tensor,
    scales: Tensor,
    zeros: Tensor | None,
) -> Tensor:
    """An index that is out of range gives zeros."""
    axis, block_axis, last = (
        table.axis(op.gather_axis),
        table.axis(op.quantize_axis),
        table.rank - 1,
    )
    is_bytes = operand_dtype(op, 0, table) is U8
    block_size, size = op.block_size, table.size(axis)
    if block_size == 0 and table.dtype.is_float:
        block_size = 2**62  # One block for the whole axis.
    _check_layout(op.bits if is_bytes else 8, block_size)
    if is_bytes and (axis == last or block_axis != last):
        raise Invalid("needs uint8 data quantized along its last axis, and gathered by another")
    flat = indices.to(I64).reshape([indices.numel])
    from_front = aten.where(flat < 0, flat + size, flat)
    is_inside = (from_front >= 0) & (from_front < size)
    picks = aten.choose(is_inside, from_front, 0)
    codes = _gathered(op, 0, table, picks)
    if axis == block_axis:
        picks = picks // block_size
    if scales.size(axis) != 1:
        scales = _gathered(op, 2, scales, picks)
    zeros = zeros and _gathered(op, 3, zeros, picks)
    if axis == block_axis:
        y = (codes.to(F32) - zeros.to(F32) if zeros else codes.to(F32)) * scales.to(F32)
    elif is_bytes:
        zeros = zeros and fitted(bit_fields(zeros, op.bits), scales.size(last))
        zero = zeros or 2 ** (op.bits - 1)
        y = dequantized_blocks(bit_fields(codes, op.bits), scales, zero, last, block_size)
    else:
        y = dequantized_blocks(codes, scales, zeros, block_axis, block_size)
    y = aten.choose(aten.along(is_inside, axis, y.rank), y, 0).to(result_dtype(op))
    return y.reshape([*y.shape[:axis], *indices.shape, *y.shape[axis + 1 :]])
