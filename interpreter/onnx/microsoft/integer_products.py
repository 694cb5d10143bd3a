"""Layers whose matrix products are taken on 8-bit codes, and then scaled."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....dialects.onnx import OnnxOp
from ....dialects.onnx.microsoft import ops
from ...values import Array
from ..common import along, filled, positions, widened
from ..quantization import dynamic_quantize, matmul_integer, to_integers
from ..recurrent import Product, run_layer
from ..registry import kernel
from .attention import attend_packed


def _plain(scale: Array) -> Array:
    return widened(scale.reshape(()) if scale.size == 1 else scale)


@kernel(ops.MatMulIntegerToFloat)
def scaled_product(
    op: OnnxOp, a: Array, b: Array, a_scale: Array, b_scale: Array, *optional: Array | None
) -> Array:
    a_zero, b_zero, bias = filled(optional, 3)
    total = matmul_integer(op, a, b, a_zero, b_zero).astype(np.float32)
    y = total * (_plain(a_scale) * _plain(b_scale))
    return (y if bias is None else y + widened(bias)).astype(a_scale.dtype)


@kernel(ops.DynamicQuantizeMatMul)
def dynamic_product(
    op: OnnxOp, x: Array, b: Array, b_scale: Array, *optional: Array | None
) -> Array:
    a, a_scale, a_zero = dynamic_quantize(op, x)
    return scaled_product(op, a, b, a_scale, b_scale, a_zero, *optional)


@kernel(ops.QGemm)
def gemm(op: ops.QGemm, *operands: Any) -> Array:
    a, a_scale, a_zero, b, b_scale, b_zero, c, y_scale, y_zero = filled(operands, 9)
    total = matmul_integer(op, a.T if op.trans_a else a, b.T if op.trans_b else b, a_zero, b_zero)
    if c is not None:
        total += c
    scale = np.float32(op.alpha) * _plain(a_scale) * _plain(b_scale)
    if y_zero is None:
        return total.astype(np.float32) * scale
    scaled = total.astype(np.float32) * (scale / _plain(y_scale))
    return to_integers(scaled, y_zero.reshape(()), y_zero.dtype)


@kernel(ops.QAttention)
def attention(op: OnnxOp, x: Array, w: Array, bias: Array, *rest: Any) -> tuple[Array, ...]:
    x_scale, w_scale, mask, x_zero, w_zero, past = filled(rest, 6)
    qkv = scaled_product(op, x, w, widened(x_scale), w_scale, x_zero, w_zero, bias)
    results = attend_packed(op, qkv, mask, past if past is None else widened(past))
    return tuple(y.astype(bias.dtype) for y in results)


@kernel(ops.DynamicQuantizeLSTM)
def lstm(op: OnnxOp, x: Array, w: Array, r: Array, *rest: Any) -> tuple[Array, ...]:
    optional, (w_scale, w_zero, r_scale, r_zero) = rest[:5], rest[5:]

    def product(scale: Array, zero: Array) -> Product:
        return lambda x, weight: dynamic_product(op, x, weight, scale, zero)

    def products(d: int) -> tuple[Product, Product]:
        return product(w_scale[d, ...], w_zero[d, ...]), product(r_scale[d, ...], r_zero[d, ...])

    if (lengths := optional[1]) is not None:  # The range is that of the steps that are reached.
        x = np.where(along(positions(len(x)) < lengths.max(initial=0), 0, 3), x, 0)
    return run_layer(op, "LSTM", (x, w.swapaxes(1, 2), r.swapaxes(1, 2)), optional, products)
