"""The former experimental operators, in terms of ONNX's own. onnxruntime is their specification."""

from __future__ import annotations

import numpy as np
from xdsl.ir import SSAValue

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import ops
from ...dialects.onnx.microsoft import ops as former
from ...exporter.versions import EXPERIMENTAL_REMOVED_IN
from ...lowering.sizes import INT64_MAX
from .registry import Step, rank_of, upgrade


@upgrade(former.Affine, to=EXPERIMENTAL_REMOVED_IN)
def affine(op: former.Affine, step: Step) -> SSAValue:
    return step.make(ops.Add, step.make(ops.Mul, op.x, op.alpha), op.beta)


@upgrade(former.Scale, to=EXPERIMENTAL_REMOVED_IN)
def scale(op: former.Scale, step: Step) -> SSAValue:
    return step.make(ops.Mul, op.input, op.scale)


@upgrade(former.ScaledTanh, former.ParametricSoftplus, to=EXPERIMENTAL_REMOVED_IN)
def scaled_activation(op: former.ScaledTanh | former.ParametricSoftplus, step: Step) -> SSAValue:
    if op.alpha is None or op.beta is None:
        raise Invalid("needs 'alpha' and 'beta'")
    kind = ops.Tanh if isinstance(op, former.ScaledTanh) else ops.Softplus
    return step.make(ops.Mul, step.make(kind, step.make(ops.Mul, op.args[0], op.beta)), op.alpha)


@upgrade(former.ImageScaler, to=EXPERIMENTAL_REMOVED_IN)
def image_scaler(op: former.ImageScaler, step: Step) -> SSAValue:
    scaled = step.make(ops.Mul, op.input, op.scale)
    return step.make(ops.Add, scaled, [[[bias]] for bias in op.bias]) if op.bias else scaled


@upgrade(former.Crop, to=EXPERIMENTAL_REMOVED_IN)
def crop(op: former.Crop, step: Step) -> SSAValue:
    if len(border := op.border or []) != 4 or len(op.scale or ()) not in (0, 2):
        raise Invalid("needs four widths as its border, and two as its scale if it has one")
    left, top, right, bottom = border
    starts, ends = np.array([top, left]), np.array([-bottom or INT64_MAX, -right or INT64_MAX])
    return step.make(ops.Slice, op.input, starts, starts + op.scale if op.scale else ends, [2, 3])


@upgrade(former.DynamicSlice, to=EXPERIMENTAL_REMOVED_IN)
def dynamic_slice(op: former.DynamicSlice, step: Step) -> SSAValue:
    return step.make(ops.Slice, op.data, op.starts, op.ends, op.axes)


@upgrade(ops.MeanVarianceNormalization, to=9)
def normalization(op: ops.MeanVarianceNormalization, step: Step) -> SSAValue:
    """It adds no epsilon."""
    axes = [axis for axis in range(min(rank_of(op.x), 4)) if axis != 1 or op.across_channels]
    centred = step.make(ops.Sub, op.x, step.make(ops.ReduceMean, op.x, axes=axes))
    if not op.normalize_variance:
        return centred
    variance = step.make(ops.ReduceMean, step.make(ops.Mul, centred, centred), axes=axes)
    return step.make(ops.Div, centred, step.make(ops.Sqrt, variance))
