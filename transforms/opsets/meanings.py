"""Versions that changed what an operator computes. The old meaning takes a few ops."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from ...dialects.diagnostics import Unsupported
from ...dialects.dtypes import F8E4M3FNUZ, F8E5M2FNUZ
from ...dialects.onnx import OPERATORS, OnnxOp, ops
from ...lowering.sizes import INT64_MAX
from ..cleanup.operands import has_one_result, operand
from ..constructing import make_op
from ..values import array_of, constant, element_type
from .registry import Step, rank_of, shape_of, upgrade


@upgrade(ops.Softmax, ops.LogSoftmax, ops.Hardmax, to=13)
def over_flattened_axes(op: OnnxOp, step: Step) -> OnnxOp | SSAValue:
    """All axes from `axis` on were one."""
    x, axis = op.args[0], op.attribute("axis")
    if axis == -1 or ((shape := shape_of(x)) and all(size == 1 for size in shape[axis:][1:])):
        return step.remake(op, axis=axis)
    kind, sizes = OPERATORS[op.op_type], step.make(ops.Shape, x)
    if step.goal < 14:  # A size of 0 means the operand's own there, so the first axes must stay.
        rows = step.make(ops.Reshape, x, [0] * (axis if axis >= 0 else axis + rank_of(x)) + [-1])
        return step.make(ops.Reshape, step.make(kind, rows, axis=-1), sizes)
    rows = step.make(kind, step.make(ops.Flatten, x, axis=axis), axis=-1)
    return step._replace(opset=14).make(ops.Reshape, rows, sizes, allowzero=1)


@upgrade(ops.Dropout, ops.BatchNormalization, to=7)
def only_for_inference(op: OnnxOp, step: Step) -> OnnxOp:
    if not op.attribute("is_test"):
        raise Unsupported("is in training mode before opset 7, which no runtime implements")
    return step.remake(op)


@upgrade(ops.Dropout, to=10)
def boolean_mask(op: ops.Dropout, step: Step) -> list[SSAValue] | None:
    if has_one_result(op):
        return None
    dtype = element_type(x := op.args[0])
    one = np.ones(1, dtype and dtype.numpy)
    return [x, step.make(ops.ConstantOfShape, step.make(ops.Shape, x), value=one)]


@upgrade(ops.BatchNormalization, to=9)
def statistics_per_activation(op: ops.BatchNormalization, step: Step) -> OnnxOp | SSAValue:
    x, scale, bias, mean, variance = op.args
    if op.spatial != 0 or rank_of(scale) == 1:
        return step.remake(op)
    deviation = step.make(ops.Sqrt, step.make(ops.Add, variance, op.epsilon))
    normalized = step.make(ops.Div, step.make(ops.Sub, x, mean), deviation)
    return step.make(ops.Add, step.make(ops.Mul, normalized, scale), bias)


@upgrade(ops.BatchNormalization, to=14)
def no_training_outputs(op: ops.BatchNormalization, step: Step) -> OnnxOp:
    if not has_one_result(op):
        raise Unsupported("has training outputs before opset 14, whose meaning ONNX leaves open")
    new = step.remake(op)
    new.declare_results(op.result_types[:1])
    return new


@upgrade(ops.GroupNormalization, to=21)
def scale_per_channel(op: ops.GroupNormalization, step: Step) -> OnnxOp:
    x, *per_group = op.args
    channels = (shape_of(x) or (None, None))[1]

    def spread(values: SSAValue) -> SSAValue:
        if channels is not None and (known := array_of(values)) is not None:
            return constant(np.repeat(known, channels // op.num_groups))
        repeats = step.make(ops.Div, step.make(ops.Shape, x, start=1, end=2), op.num_groups)
        table = step.make(ops.Expand, step.make(ops.Reshape, values, [-1, 1]), repeats)
        return step.make(ops.Reshape, table, [-1])

    return step.remake(op, [x, *map(spread, per_group)])


@upgrade(ops.OneHot, to=11)
def no_negative_indices(op: ops.OneHot, step: Step) -> OnnxOp:
    indices = step.make(ops.Cast, op.args[0], to=np.int64)
    outside = step.make(ops.Where, step.make(ops.Less, indices, 0), INT64_MAX, indices)
    return step.remake(op, [outside, *op.args[1:]])


@upgrade(ops.Cast, ops.CastLike, to=24)
def infinity_does_not_saturate(op: ops.Cast | ops.CastLike, step: Step) -> OnnxOp | None:
    """It became NaN in the 8-bit types that have neither infinity nor a negative zero."""
    x, source = op.args[0], element_type(op.args[0])
    if element_type(op.result) not in (F8E4M3FNUZ, F8E5M2FNUZ) or (source and source.is_integer):
        return None
    if source is None or source.bits < 32 or not source.is_float:
        x = step.make(ops.Cast, x, to=np.float32)
    finite = step.make(ops.Where, step.make(ops.IsInf, x), math.nan, x)
    return step.remake(op, [finite, *op.args[1:]])


@upgrade(ops.Attention, to=24)
def mask_broadcasts(op: ops.Attention, step: Step) -> OnnxOp | None:
    """A mask that is one key long stood for all keys, where later versions pad it."""
    if (mask := operand(op, 3)) is None or (shape_of(mask) or [None])[-1] not in (None, 1):
        return None
    keys = step.make(ops.Shape, op.args[1], start=-2, end=-1)
    if past := operand(op, 4):
        keys = step.make(ops.Add, keys, step.make(ops.Shape, past, start=-2, end=-1))
    return step.remake(op, [*op.args[:3], step.make(ops.Expand, mask, keys), *op.args[4:]])


@upgrade(ops.Upsample, to=7)
def scales_for_all_axes(op: ops.Upsample, step: Step) -> OnnxOp:
    scales = [1.0, 1.0, op.attribute("height_scale"), op.attribute("width_scale")]
    return step.remake(op, scales=scales, mode=op.mode.removeprefix("bi"))


@upgrade(ops.Upsample, to=9)
def scales_operand(op: ops.Upsample, step: Step) -> OnnxOp:
    return step.remake(op, [op.args[0], constant(op.attribute("scales"), np.float32)])


@upgrade(ops.Upsample, to=10)
def resize(op: ops.Upsample, step: Step) -> OnnxOp:
    return step.remake(op, kind=ops.Resize)


@upgrade(ops.Resize, to=11)
def asymmetric_resize(op: ops.Resize, step: Step) -> OnnxOp:
    """The nearest element was the next one along an axis that shrinks, and else the last one."""
    x, scales = op.args

    def resized(x: SSAValue | OnnxOp, scales: SSAValue, rounding: str | None) -> OnnxOp:
        how: Any = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": rounding}
        no_region = np.zeros(0, np.float32)
        return make_op(ops.Resize, x, no_region, scales, opset=step.opset, mode=op.mode, **how)

    if op.mode != "nearest":
        return resized(x, scales, None)
    if (known := array_of(scales)) is not None and ((known >= 1).all() or (known <= 1).all()):
        return resized(x, scales, "floor" if (known >= 1).all() else "ceil")
    smaller = resized(x, step.make(ops.Min, scales, 1), "ceil")
    return resized(smaller, step.make(ops.Max, scales, 1), "floor")


@upgrade(ops.Resize, to=13)
def optional_operands(op: ops.Resize, step: Step) -> OnnxOp:
    """Empty tensors stood for them."""
    x, region, scales, sizes = (operand(op, index) for index in range(4))
    transformation = op.coordinate_transformation_mode
    region = region if transformation == "tf_crop_and_resize" else None
    operands = [x, region, None if sizes else scales, sizes]
    if transformation != "tf_half_pixel_for_nn":
        return step.remake(op, operands)
    if (op.mode, op.nearest_mode) != ("nearest", "floor"):
        raise Unsupported("has tf_half_pixel_for_nn, which opset 13 can say only of 'floor'")
    how = {"coordinate_transformation_mode": "half_pixel", "nearest_mode": "round_prefer_ceil"}
    return step.remake(op, operands, None, **how)
