"""The operators that ONNX dropped in opset 10, and that onnxruntime still runs before it."""

from __future__ import annotations

from .....dialects.diagnostics import Invalid
from .....dialects.onnx import ops as onnx
from .....dialects.onnx.microsoft import ops
from ....sizes import less, negation
from ...builder import Aten, Tensor
from ..registry import lower_as, lowers
from ..widening import Compute
from .activations import activated


@lowers(ops.Affine, compute=Compute.FLOAT32)
def affine(aten: Aten, op: ops.Affine, x: Tensor) -> Tensor:
    return x * op.alpha + op.beta


@lowers(ops.Scale, compute=Compute.FLOAT32)
def scale(aten: Aten, op: ops.Scale, x: Tensor) -> Tensor:
    return x * op.scale


@lowers(ops.ScaledTanh, ops.ParametricSoftplus, compute=Compute.FLOAT32)
def scaled_activation(aten: Aten, op: ops.ScaledTanh | ops.ParametricSoftplus, x: Tensor) -> Tensor:
    return activated(x, op.op_type, [n for n in (op.alpha, op.beta) if n is not None])


@lowers(ops.ImageScaler, compute=Compute.FLOAT32)
def image_scaler(aten: Aten, op: ops.ImageScaler, x: Tensor) -> Tensor:
    y = aten.with_shape(x, [None, len(op.bias) if op.bias else None, None, None]) * op.scale
    return y + aten.along(aten.constant(op.bias, x.dtype), 1, 4) if op.bias else y


@lowers(ops.Crop, compute=Compute.STORED)
def crop(aten: Aten, op: ops.Crop, x: Tensor) -> Tensor:
    border, lengths = op.border or [], op.scale or []
    if len(border) != 4 or len(lengths) not in (0, 2) or min(border + lengths) < 0:
        raise Invalid("needs four widths as its border, and two as its scale if it has one")
    x, (left, top, right, bottom) = aten.ranked(x, 4), border
    for axis, before, after in ((2, top, bottom), (3, left, right)):
        needed = before + (lengths[axis - 2] if lengths else after)
        aten.require(negation(less(x.size(axis), needed)), "a crop must lie inside its image")
        x = aten.slice(x, axis, before, needed if lengths else x.size(axis) - after)
    return x


@lowers(ops.DynamicSlice, compute=Compute.STORED)
def dynamic_slice(aten: Aten, op: ops.DynamicSlice, *operands: Tensor) -> Tensor:
    return lower_as(aten, onnx.Slice, *operands)
