"""Weights of a few bits each, in blocks that share a scale."""

from __future__ import annotations

import numpy as np

from ....dialects.diagnostics import Invalid, Unsupported
from ....dialects.onnx.microsoft import ops
from ...values import Array
from ..common import along, axis_in, positions, widened
from ..registry import kernel

_HALF_OF_FLOAT4 = np.array([0, 0.0625, 8, 12, 4, 6, 2, 3]) / 12
_BNB4_TABLES = {
    0: np.concatenate([_HALF_OF_FLOAT4, -_HALF_OF_FLOAT4]),
    1: np.concatenate(
        [
            [-1, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0],
            [0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1],
        ]
    ),
}


def _unpacked(rows: Array, bits: int) -> Array:
    if bits not in (2, 4, 8):
        raise Unsupported(f"has bits = {bits}, but only 2, 4 and 8 are handled")
    fields = np.stack([(rows >> shift) & (2**bits - 1) for shift in range(0, 8, bits)], -1)
    return fields.reshape(*rows.shape[:-1], rows.shape[-1] * 8 // bits)


@kernel(ops.MatMulNBits)
def matmul_n_bits(
    op: ops.MatMulNBits,
    x: Array,
    packed: Array,
    scales: Array,
    zeros: Array | None = None,
    groups: Array | None = None,
    bias: Array | None = None,
) -> Array:
    if op.weight_prepacked:
        raise Unsupported("has weight_prepacked, a layout for one kind of GPU")
    y = np.zeros((*x.shape[:-1], op.n), np.float32)
    if packed.size:
        weight = _unpacked(packed.reshape(op.n, -1), op.bits)[:, : op.k].astype(np.float32)
        block_of = positions(op.k) // op.block_size if groups is None else groups[: op.k]
        if zeros is None:
            weight -= 2 ** (op.bits - 1)
        elif zeros.dtype == np.uint8:
            weight -= _unpacked(zeros.reshape(op.n, -1), op.bits).take(block_of, 1)
        else:
            weight -= widened(zeros).reshape(op.n, -1).take(block_of, 1)
        weight *= widened(scales).reshape(op.n, -1).take(block_of, 1)
        y = widened(x) @ weight.T
    return (y if bias is None else y + widened(bias)).astype(x.dtype)


@kernel(ops.MatMulBnb4)
def matmul_bnb4(op: ops.MatMulBnb4, x: Array, packed: Array, scales: Array) -> Array:
    if op.quant_type not in _BNB4_TABLES:
        raise Invalid(f"has an unknown quant_type, {op.quant_type}")
    codes = np.stack([packed // 16, packed % 16], -1).reshape(-1)[: op.n * op.k]
    flat = _BNB4_TABLES[op.quant_type].astype(np.float32)[codes]
    flat *= widened(scales).reshape(-1)[positions(len(codes)) // op.block_size]
    weight = flat.reshape(op.n, op.k)
    return (widened(x) @ (weight.T if op.trans_b else weight)).astype(x.dtype)


@kernel(ops.GatherBlockQuantized)
def gather_block_quantized(
    op: ops.GatherBlockQuantized,
    table: Array,
    indices: Array,
    scales: Array,
    zeros: Array | None = None,
) -> Array:
    axis, block_axis = axis_in(op.gather_axis, table.ndim), axis_in(op.quantize_axis, table.ndim)
    size, is_bytes = table.shape[axis], table.dtype == np.uint8
    is_inside = (indices >= -size) & (indices < size)
    rows = np.where(is_inside, indices, 0).reshape(-1) % max(size, 1)
    codes = _unpacked(table.take(rows, axis), op.bits) if is_bytes else table.take(rows, axis)

    def for_each_code(parameter: Array) -> Array:
        places = rows if axis == block_axis else positions(codes.shape[block_axis])
        if axis != block_axis and parameter.shape[axis] != 1:
            parameter = parameter.take(rows, axis)
        blocks = places // op.block_size if op.block_size else np.zeros_like(places)
        return parameter.take(blocks, block_axis).astype(np.float32)

    if zeros is not None:
        zero = for_each_code(_unpacked(zeros, op.bits) if is_bytes else zeros)
    else:
        zero = 2 ** (op.bits - 1) if is_bytes else 0
    y = (codes.astype(np.float32) - zero) * for_each_code(scales)
    y = np.where(along(is_inside.reshape(-1), axis, y.ndim), y, 0).astype(scales.dtype)
    return y.reshape(y.shape[:axis] + indices.shape + y.shape[axis + 1 :])
