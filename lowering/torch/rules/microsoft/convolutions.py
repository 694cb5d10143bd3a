"""Convolutions with a fused activation, or with the channels last."""

from __future__ import annotations

from .....dialects.onnx import OnnxOp
from .....dialects.onnx import ops as onnx
from .....dialects.onnx.microsoft import ops
from ...builder import Aten, Tensor, aten_of
from ..registry import lower_as, lowers
from ..widening import Compute
from .activations import activated


def _convolved(op: OnnxOp, x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    window = {name: op.attribute(name) for name in onnx.Conv.newest_schema().attributes}
    return lower_as(aten_of(x), onnx.Conv, x, w, bias, **window)


@lowers(ops.FusedConv, compute=Compute.FLOAT32)
def fused_conv(
    aten: Aten, op: ops.FusedConv, x: Tensor, w: Tensor, bias: Tensor | None, z: Tensor | None
) -> Tensor:
    y = _convolved(op, x, w, bias)
    y = y + aten.with_shape(z, y.shape) if z else y
    return activated(y, op.activation, op.activation_params or [])


@lowers(ops.NhwcConv)
def nhwc_conv(aten: Aten, op: ops.NhwcConv, x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
    last = w.rank - 1
    x, w = (aten.ranked(given, w.rank).permute([0, last, *range(1, last)]) for given in (x, w))
    return _convolved(op, x, w, bias).permute([0, *range(2, w.rank), 1])
