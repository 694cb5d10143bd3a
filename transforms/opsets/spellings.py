"""Versions that only spell an operator otherwise: mostly, an attribute became an operand."""

from __future__ import annotations

import numpy as np
from xdsl.ir import SSAValue

from ...dialects.diagnostics import Unsupported
from ...dialects.onnx import OPERATORS, OnnxOp, ops
from ..cleanup.operands import operand
from ..values import constant, element_type
from .registry import Step, listed, rank_of, upgrade

_REDUCTIONS = [
    op for name, op in OPERATORS.items() if name.startswith("Reduce") and op is not ops.ReduceSum
]


@upgrade(*_REDUCTIONS, to=18)
@upgrade(ops.ReduceSum, ops.Squeeze, ops.Unsqueeze, to=13)
def axes_operand(op: OnnxOp, step: Step) -> OnnxOp:
    return step.remake(op, [op.args[0], listed(op, "axes")])


@upgrade(ops.Split, to=13)
def lengths_operand(op: ops.Split, step: Step) -> OnnxOp:
    given = operand(op, 1)
    lengths = step.make(ops.Cast, given, to=np.int64) if given else listed(op, "split")
    return step.remake(op, [op.args[0], lengths])


@upgrade(ops.Split, to=18)
def number_of_parts(op: ops.Split, step: Step) -> OnnxOp | None:
    return None if operand(op, 1) else step.remake(op, num_outputs=len(op.results))


@upgrade(ops.Slice, to=10)
def bounds_operands(op: ops.Slice, step: Step) -> OnnxOp:
    bounds = [constant(op.attribute(name), np.int64) for name in ("starts", "ends")]
    return step.remake(op, [op.args[0], *bounds, listed(op, "axes")])


@upgrade(ops.Reshape, to=5)
def shape_operand(op: ops.Reshape, step: Step) -> OnnxOp:
    return step.remake(op, [op.args[0], constant(op.attribute("shape") or [], np.int64)])


@upgrade(ops.TopK, to=10)
def k_operand(op: ops.TopK, step: Step) -> OnnxOp:
    return step.remake(op, [op.args[0], constant([op.attribute("k")], np.int64)])


@upgrade(ops.DFT, to=20)
def axis_operand(op: ops.DFT, step: Step) -> OnnxOp:
    return step.remake(op, [op.args[0], operand(op, 1), listed(op, "axis")])


def _like_input(op: OnnxOp, name: str) -> SSAValue | None:
    if (dtype := element_type(op.args[0])) is None:
        raise Unsupported("needs the element type of its operand")
    number = op.attribute(name)
    with np.errstate(over="ignore"):
        return None if number is None else constant(np.array(number).astype(dtype.numpy))


@upgrade(ops.Pad, to=11)
def pads_operand(op: ops.Pad, step: Step) -> OnnxOp:
    fill = _like_input(op, "value") if "value" in op.attributes else None
    return step.remake(op, [op.args[0], constant(op.attribute("pads"), np.int64), fill])


@upgrade(ops.Clip, to=11)
def limits_operands(op: ops.Clip, step: Step) -> OnnxOp:
    return step.remake(op, [op.args[0], _like_input(op, "min"), _like_input(op, "max")])


@upgrade(ops.Cast, to=6)
def type_code(op: ops.Cast, step: Step) -> OnnxOp:
    return step.remake(op, to=(dtype := element_type(op.result)) and dtype.onnx_code)


@upgrade(ops.Concat, to=4)
def required_axis(op: ops.Concat, step: Step) -> OnnxOp:
    return step.remake(op, axis=op.axis if "axis" in op.attributes else 1)


@upgrade(ops.Gemm, to=7)
@upgrade(ops.Dropout, to=12)
def needless_attribute(op: OnnxOp, step: Step) -> OnnxOp:
    """Gemm always broadcasts, and an old Dropout drops nothing, whatever its ratio."""
    return step.remake(op)


@upgrade(ops.Add, ops.Sub, ops.Mul, ops.Div, ops.Pow, to=7)
@upgrade(ops.And, ops.Or, ops.Xor, ops.Equal, ops.Less, ops.Greater, to=7)
def broadcast_from_axis(op: OnnxOp, step: Step) -> OnnxOp:
    a, b = op.args
    if op.attribute("broadcast") and (axis := op.attribute("axis")) is not None:
        b = _with_rank(b, rank_of(a) - axis % rank_of(a), step)
    return step.remake(op, [a, b])


@upgrade(ops.PRelu, to=7)
def slope_per_channel(op: ops.PRelu, step: Step) -> OnnxOp:
    x, slope = op.args
    is_per_channel = rank_of(slope) == 1
    return step.remake(
        op, [x, _with_rank(slope, rank_of(x) - 1, step) if is_per_channel else slope]
    )


def _with_rank(x: SSAValue, rank: int, step: Step) -> SSAValue:
    axes = list(range(rank_of(x), rank))
    return step.make(ops.Unsqueeze, x, axes=axes) if axes else x


@upgrade(ops.Scatter, to=11)
def scatter_elements(op: ops.Scatter, step: Step) -> OnnxOp:
    return step.remake(op, kind=ops.ScatterElements)


@upgrade(ops.GridSample, to=20)
def modes_of_any_rank(op: ops.GridSample, step: Step) -> OnnxOp:
    return step.remake(op, mode=op.mode.removeprefix("bi"))


@upgrade(ops.RoiAlign, to=16)
def unshifted_rois(op: ops.RoiAlign, step: Step) -> OnnxOp:
    return step.remake(op, coordinate_transformation_mode="output_half_pixel")


@upgrade(ops.MeanVarianceNormalization, to=13)
def stated_axes(op: ops.MeanVarianceNormalization, step: Step) -> OnnxOp:
    """onnx's own checker fails on the default."""
    return step.remake(op, axes=op.axes)


@upgrade(ops.HammingWindow, to=29)
def exact_hamming(op: ops.HammingWindow, step: Step) -> OnnxOp:
    return step.remake(op, alpha=25 / 46, beta=21 / 46)


@upgrade(ops.Pad, ops.LpPool, ops.GlobalLpPool, to=2)
@upgrade(ops.GRU, to=3)
@upgrade(ops.Tile, to=6)
@upgrade(ops.Scan, to=9)
def first_drafts(op: OnnxOp, step: Step) -> None:
    raise Unsupported(f"is a first draft, which has no counterpart from opset {step.opset} on")
