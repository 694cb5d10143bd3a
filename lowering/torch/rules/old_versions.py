"""What the superseded versions of operators mean, said with the newest. Rules see only that.

A version that only lacks later attributes, operands or element types needs no entry.
"""

from __future__ import annotations

import math
from typing import Any

from ....dialects.diagnostics import Unsupported
from ....dialects.dtypes import BOOL, F8E4M3FNUZ, F8E5M2FNUZ, F32, I64
from ....dialects.onnx import OPERATORS, OnnxOp, ops
from ....dialects.onnx.schema import NEWEST_OPSET, schema_of
from ...sizes import INT64_MAX, product
from ..builder import Aten, Tensor, Value
from .control_flow import batched_scan
from .elements import operand_dtype, precise, result_dtype
from .registry import lower_as, lower_several, upgrades, wants

_REDUCTIONS = [
    op for name, op in OPERATORS.items() if name.startswith("Reduce") and op is not ops.ReduceSum
]


def _newest(
    aten: Aten,
    op: OnnxOp,
    *operands: Value | None,
    operator: type[OnnxOp] | None = None,
    **changed: Any,
) -> list[Any]:
    """The same operator, with the attributes that it still has."""
    operator = operator or OPERATORS[op.op_type]
    still = schema_of(operator.op_type, NEWEST_OPSET).attributes
    kept = {name: op.attribute(name) for name in op.schema.attributes if name in still}
    count = max(index for index in range(len(op.results)) if index == 0 or wants(op, index)) + 1
    return lower_several(aten, operator, operands, count, **(kept | changed))


def _as_operand(aten: Aten, op: OnnxOp, name: str) -> Tensor | None:
    value = op.attribute(name)
    return None if value in (None, []) else aten.constant(value, I64)


@upgrades(*_REDUCTIONS, before=18)
@upgrades(ops.ReduceSum, ops.Squeeze, ops.Unsqueeze, before=13)
def axes_attribute(aten: Aten, op: OnnxOp, x: Tensor) -> list[Any]:
    return _newest(aten, op, x, _as_operand(aten, op, "axes"))


@upgrades(ops.Split, before=13)
def split_attribute(aten: Aten, op: ops.Split, x: Tensor, lengths: Tensor | None) -> list[Any]:
    operands = [x, lengths.to(I64) if lengths else _as_operand(aten, op, "split")]
    return lower_several(aten, ops.Split, operands, len(op.results), axis=op.axis)


@upgrades(ops.Slice, before=10)
def slice_attributes(aten: Aten, op: ops.Slice, x: Tensor) -> list[Any]:
    return _newest(aten, op, x, *(_as_operand(aten, op, n) for n in ("starts", "ends", "axes")))


@upgrades(ops.Reshape, before=5)
def shape_attribute(aten: Aten, op: ops.Reshape, x: Tensor) -> list[Any]:
    return _newest(aten, op, x, aten.constant(op.shape or [], I64))


@upgrades(ops.TopK, before=10)
def k_attribute(aten: Aten, op: ops.TopK, x: Tensor) -> list[Any]:
    return _newest(aten, op, x, aten.constant([op.k or 0], I64))


@upgrades(ops.DFT, before=20)
def dft_axis_attribute(aten: Aten, op: ops.DFT, x: Tensor, length: Tensor | None) -> list[Any]:
    return _newest(aten, op, x, length, _as_operand(aten, op, "axis"))


@upgrades(ops.Pad, before=11)
def pad_attributes(aten: Aten, op: ops.Pad, x: Tensor) -> list[Any]:
    if op.version == 1:
        raise Unsupported("is at opset 1, whose text and example disagree on the order of pads")
    return _newest(
        aten, op, x, _as_operand(aten, op, "pads"), aten.constant(op.value or 0.0, x.dtype)
    )


@upgrades(ops.Clip, before=11)
def clip_attributes(aten: Aten, op: ops.Clip, x: Tensor) -> list[Any]:
    bounds = [
        None if bound is None else aten.constant(bound, x.dtype) for bound in (op.min, op.max)
    ]
    return _newest(aten, op, x, *bounds)


@upgrades(ops.Softmax, ops.LogSoftmax, ops.Hardmax, before=13)
def over_flattened_axes(aten: Aten, op: OnnxOp, x: Tensor) -> Tensor:
    """All axes from `axis` on were one."""
    axis = op.attribute("axis")
    if axis == -1 or all(size == 1 for size in x.shape[x.axis(axis) + 1 :]):
        return _newest(aten, op, x)[0]
    flat = x.reshape([*x.shape[:axis], product(x.shape[axis:])])
    return _newest(aten, op, flat, axis=-1)[0].reshape(x.shape)


def _check_inference(op: OnnxOp) -> None:
    if op.version < 7 and not op.attribute("is_test"):
        raise Unsupported("is in training mode before opset 7, which no runtime implements")


@upgrades(ops.Dropout, before=12)
def dropout_for_inference(aten: Aten, op: ops.Dropout, x: Tensor) -> list[Tensor]:
    _check_inference(op)
    if not wants(op, 1):
        return [x]
    return [x, aten.full(x.shape_operand, 1, dtype=BOOL if op.version >= 10 else x.dtype)]


@upgrades(ops.BatchNormalization, before=14)
def batch_norm_for_inference(
    aten: Aten, op: ops.BatchNormalization, x: Tensor, *statistics: Tensor
) -> Tensor:
    _check_inference(op)
    if any(wants(op, index) for index in range(1, 5)):
        raise Unsupported("has training outputs before opset 14, whose meaning ONNX leaves open")
    if op.spatial != 0 or statistics[0].rank == 1:
        return _newest(aten, op, x, *statistics)[0]
    # Each activation has its own statistics, so each counts as a channel.
    flat = x.reshape([x.size(0), product(x.shape[1:])])
    return _newest(aten, op, flat, *(s.reshape([s.numel]) for s in statistics))[0].reshape(x.shape)


@upgrades(ops.GroupNormalization, before=21)
def scale_per_group(
    aten: Aten, op: ops.GroupNormalization, x: Tensor, *per_group: Tensor
) -> list[Any]:
    groups, channels = op.num_groups, x.size(1)
    spread = [
        aten.broadcast_to(v.reshape([groups, 1]), [groups, channels // groups]) for v in per_group
    ]
    return _newest(aten, op, x, *(values.reshape([channels]) for values in spread))


@upgrades(ops.MeanVarianceNormalization, before=9)
def experimental_normalization(aten: Aten, op: ops.MeanVarianceNormalization, x: Tensor) -> Tensor:
    """As onnxruntime runs it."""
    axes = [axis for axis in range(min(x.rank, 4)) if axis != 1 or op.across_channels]
    if op.normalize_variance:
        return lower_as(aten, ops.MeanVarianceNormalization, x, axes=axes, epsilon=0.0)
    return x - lower_as(aten, ops.ReduceMean, x, aten.constant(axes, I64))


@upgrades(ops.Upsample, before=NEWEST_OPSET + 1)
@upgrades(ops.Resize, before=11)
def asymmetric_resize(aten: Aten, op: OnnxOp, x: Tensor, scales: Tensor | None) -> Tensor:
    if scales is None:
        listed = op.attribute("scales") or [
            1,
            1,
            op.attribute("height_scale"),
            op.attribute("width_scale"),
        ]
        scales = aten.constant(listed, F32)
    mode = op.attribute("mode").removeprefix("bi")
    coordinates = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "simple"}
    return lower_as(aten, ops.Resize, x, None, scales, mode=mode, **coordinates)


@upgrades(ops.GridSample, before=20)
def two_dimensional_modes(aten: Aten, op: ops.GridSample, x: Tensor, grid: Tensor) -> list[Any]:
    return _newest(aten, op, x, grid, mode=op.mode.removeprefix("bi"))


@upgrades(ops.RoiAlign, before=16)
def unshifted_rois(aten: Aten, op: ops.RoiAlign, *operands: Tensor) -> list[Any]:
    return _newest(aten, op, *operands, coordinate_transformation_mode="output_half_pixel")


@upgrades(ops.HammingWindow, before=29)
def exact_hamming(aten: Aten, op: ops.HammingWindow, size: Tensor) -> list[Any]:
    return _newest(aten, op, size, alpha=25 / 46, beta=21 / 46)


@upgrades(ops.OneHot, before=11)
def no_negative_indices(aten: Aten, op: ops.OneHot, indices: Tensor, *rest: Tensor) -> list[Any]:
    whole = indices.to(I64)
    return _newest(aten, op, aten.choose(whole < 0, INT64_MAX, whole), *rest)


@upgrades(ops.Cast, ops.CastLike, before=24)
def infinity_does_not_saturate(aten: Aten, op: OnnxOp, x: Tensor, *like: Tensor) -> list[Any]:
    """It became NaN in the 8-bit types that have neither infinity nor a negative zero."""
    if (target := result_dtype(op)) is operand_dtype(op, 0, x):
        return [x]
    if target in (F8E4M3FNUZ, F8E5M2FNUZ) and x.dtype.is_float:
        x = precise(x)
        x = aten.choose(aten.isinf(x), math.nan, x)
    return _newest(aten, op, x, operator=ops.Cast, to=target.onnx_code)


@upgrades(ops.Attention, before=24)
def mask_broadcasts(
    aten: Aten,
    op: ops.Attention,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    *past: Tensor,
) -> list[Any]:
    """A mask that is one key long stood for all keys, where later versions pad it."""
    if mask is not None and mask.rank:
        keys = k.size(-2) + (past[0].size(-2) if past else 0)
        mask = aten.broadcast_to(mask, [*mask.shape[:-1], keys])
    return _newest(aten, op, q, k, v, mask, *past)


@upgrades(ops.Scatter, before=NEWEST_OPSET + 1)
def scatter(aten: Aten, op: ops.Scatter, *operands: Tensor) -> list[Any]:
    return _newest(aten, op, *operands, operator=ops.ScatterElements)


upgrades(ops.Scan, before=9)(batched_scan)


@upgrades(ops.Add, ops.Sub, ops.Mul, ops.Div, ops.Pow, before=7)
@upgrades(ops.And, ops.Or, ops.Xor, ops.Equal, ops.Less, ops.Greater, before=7)
def broadcast_from_axis(aten: Aten, op: OnnxOp, a: Tensor, b: Tensor) -> list[Any]:
    if op.attribute("broadcast") and op.attribute("axis") is not None:
        b = b.reshape([*b.shape, *[1] * (a.rank - a.axis(op.attribute("axis")) - b.rank)])
    return _newest(aten, op, a, b)


@upgrades(ops.PRelu, before=7)
def slope_per_channel(aten: Aten, op: ops.PRelu, x: Tensor, slope: Tensor) -> list[Any]:
    return _newest(aten, op, x, aten.along(slope, 1, x.rank) if slope.rank == 1 < x.rank else slope)


@upgrades(ops.Concat, before=4)
def default_axis(aten: Aten, op: ops.Concat, *parts: Tensor) -> list[Any]:
    return _newest(aten, op, *parts, axis=op.axis if "axis" in op.attributes else 1)


@upgrades(ops.Tile, before=6)
@upgrades(ops.LpPool, ops.GlobalLpPool, before=2)
@upgrades(ops.GRU, before=3)
def first_drafts(aten: Aten, op: OnnxOp, *operands: Tensor) -> Tensor:
    raise Unsupported(f"is at opset {op.opset}; this operator is lowered from its next version on")
