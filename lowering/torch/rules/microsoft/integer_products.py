"""Layers whose matrix products are taken on 8-bit codes, and then scaled."""

from __future__ import annotations

from .....dialects.diagnostics import Invalid
from .....dialects.dtypes import F32, I64
from .....dialects.onnx.microsoft import ops
from ...builder import Aten, Tensor
from ..elements import result_dtype
from ..integer_products import integer_matmul
from ..quantization import dynamically_quantized, saturated
from ..recurrent import Linear, run_layer
from ..registry import lowers
from ..widening import Compute
from .attention import attend_packed


def _plain(scale: Tensor) -> Tensor:
    return scale.reshape([]) if scale.numel == 1 else scale


@lowers(ops.MatMulIntegerToFloat, compute=Compute.FLOAT32)
def scaled_product(
    aten: Aten,
    op: object,
    a: Tensor,
    b: Tensor,
    a_scale: Tensor,
    b_scale: Tensor,
    a_zero: Tensor | None,
    b_zero: Tensor | None,
    bias: Tensor | None,
) -> Tensor:
    y = integer_matmul(a, b, a_zero, b_zero).to(F32) * (_plain(a_scale) * _plain(b_scale))
    return y + bias if bias else y


@lowers(ops.DynamicQuantizeMatMul)
def dynamic_product(
    aten: Aten,
    op: object,
    x: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor | None,
    bias: Tensor | None,
) -> Tensor:
    a, a_scale, a_zero = dynamically_quantized(x)
    return scaled_product(aten, op, a, b, a_scale, b_scale, a_zero, b_zero, bias)


@lowers(ops.QGemm)
def gemm(
    aten: Aten,
    op: ops.QGemm,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    c: Tensor | None,
    y_scale: Tensor | None,
    y_zero: Tensor | None,
) -> Tensor:
    if (y_scale is None) != (y_zero is None):
        raise Invalid("needs both of y_scale and y_zero_point, or neither")
    a, b = aten.ranked(a, 2), aten.ranked(b, 2)
    a = aten.transpose(a, 0, 1) if op.trans_a else a
    b = aten.transpose(b, 0, 1) if op.trans_b else b
    total = integer_matmul(a, b, a_zero.reshape([]), b_zero)
    total = (aten.with_shape(total + c, total.shape) if c else total).to(F32)
    scale = a_scale.reshape([]) * op.alpha * _plain(b_scale)
    if y_scale is None or y_zero is None:
        return total * scale
    return saturated(total * (scale / y_scale.reshape([])), y_zero.reshape([]), result_dtype(op))


@lowers(ops.QAttention, compute=Compute.FLOAT32)
def attention(
    aten: Aten,
    op: ops.QAttention,
    x: Tensor,
    w: Tensor,
    bias: Tensor,
    x_scale: Tensor,
    w_scale: Tensor,
    mask: Tensor | None,
    x_zero: Tensor | None,
    w_zero: Tensor | None,
    past: Tensor | None,
) -> list[Tensor | None]:
    qkv = scaled_product(aten, op, aten.ranked(x, 3), w, x_scale, w_scale, x_zero, w_zero, bias)
    return attend_packed(op, qkv, mask, past)


@lowers(ops.DynamicQuantizeLSTM)
def lstm(
    aten: Aten, op: ops.DynamicQuantizeLSTM, x: Tensor, w: Tensor, r: Tensor, *rest: Tensor | None
) -> list[Tensor | None]:
    """The whole input is quantized at once, and the hidden state at each step."""
    optional, (w_scale, w_zero, r_scale, r_zero) = rest[:5], rest[5:]

    def quantized(direction: int, scales: Tensor | None, zeros: Tensor | None) -> Linear:
        assert scales is not None and zeros is not None
        scale, zero = aten.select(scales, 0, direction), aten.select(zeros, 0, direction)
        return lambda x, weight, bias: dynamic_product(
            aten, op, x, aten.transpose(weight, 0, 1), scale, zero, bias
        )

    if lengths := optional[1]:  # Steps that no sequence reaches do not count for the range.
        is_reached = aten.iota(x.size(0)) < aten.amax(lengths.to(I64), [0])
        x = aten.choose(aten.along(is_reached, 0, 3), x, 0)
    w, r = (aten.transpose(aten.ranked(weights, 3), 1, 2) for weights in (w, r))
    return run_layer(
        op,
        "LSTM",
        (x, w, r),
        optional,
        lambda d: (quantized(d, w_scale, w_zero), quantized(d, r_scale, r_zero)),
    )
