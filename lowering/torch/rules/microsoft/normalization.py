"""Normalisations with the sum before them, or the activation after them, fused in."""

from __future__ import annotations

from collections.abc import Sequence

from .....dialects.diagnostics import Invalid, Unsupported
from .....dialects.dtypes import I32, I64
from .....dialects.onnx import ops as onnx
from .....dialects.onnx.microsoft import ops
from ....sizes import equal, less, negation
from ...builder import Aten, Tensor, aten_of
from ..checks import inside_axis
from ..elements import precise, result_dtype
from ..registry import lower_as, lower_several, lowers, wants
from ..widening import Compute
from .activations import biased

_Results = list[Tensor | None]


def _inverse_root_mean_square(x: Tensor, axes: Sequence[int], epsilon: float) -> Tensor:
    return aten_of(x).rsqrt(aten_of(x).mean(x * x, axes, True) + epsilon)


@lowers(ops.SimplifiedLayerNormalization)
def simplified(
    aten: Aten, op: ops.SimplifiedLayerNormalization, x: Tensor, scale: Tensor
) -> _Results:
    options = {"axis": op.axis, "epsilon": op.epsilon, "stash_type": op.stash_type}
    y = lower_as(aten, onnx.RMSNormalization, x, scale, **options)
    if not wants(op, 1):
        return [y]
    axes = list(range(x.axis(op.axis), x.rank))
    inverse = _inverse_root_mean_square(precise(x), axes, op.epsilon)
    return [y, inverse.to(result_dtype(op, 1))]


def _with_skip(x: Tensor, skip: Tensor, bias: Tensor | None) -> Tensor:
    """Only the batch of `skip` broadcasts."""
    shape = x.shape[-2:] if skip.rank < 3 else [None, *x.shape[1:]]
    return biased(aten_of(x).with_shape(x + aten_of(x).with_shape(skip, shape), x.shape), bias)


@lowers(ops.SkipLayerNormalization, compute=Compute.FLOAT32)
def skip_normalization(
    aten: Aten, op: ops.SkipLayerNormalization, x: Tensor, skip: Tensor, *vectors: Tensor | None
) -> _Results:
    gamma, beta, bias = (*vectors, None, None)[:3]
    total, count = _with_skip(x, skip, bias), 3 if wants(op, 1) or wants(op, 2) else 1
    operands = [total, gamma, beta]
    results = lower_several(aten, onnx.LayerNormalization, operands, count, epsilon=op.epsilon)
    return [*(*results, None, None)[:3], total]


@lowers(ops.SkipSimplifiedLayerNormalization, compute=Compute.FLOAT32)
def skip_simplified(
    aten: Aten,
    op: ops.SkipSimplifiedLayerNormalization,
    x: Tensor,
    skip: Tensor,
    gamma: Tensor,
    bias: Tensor | None,
) -> _Results:
    total = _with_skip(x, skip, bias)
    y = lower_as(aten, onnx.RMSNormalization, total, gamma, epsilon=op.epsilon)
    mean = aten.zeros([*x.shape[:-1], 1], x.dtype) if wants(op, 1) else None
    inverse = _inverse_root_mean_square(total, [-1], op.epsilon) if wants(op, 2) else None
    return [y, mean, inverse, total]


@lowers(ops.EmbedLayerNormalization)
def embed_normalization(
    aten: Aten, op: ops.EmbedLayerNormalization, ids: Tensor, *operands: Tensor | None
) -> _Results:
    segments, words, places, kinds, gamma, beta, mask, place_ids = (*operands, None, None)[:8]
    assert words and places and gamma and beta
    if (segments is None) != (kinds is None):
        raise Invalid("needs 'segment_ids' and 'segment_embedding' together")
    ids = aten.ranked(ids, 2)
    batch, time = ids.shape

    def rows(table: Tensor, index: Tensor) -> Tensor:
        index = inside_axis(index.to(I64), table.size(0))
        return precise(aten.embedding(aten.with_shape(table, [None, gamma.numel]), index))

    if place_ids is None:
        aten.require(negation(less(places.size(0), time)), "every position must have an embedding")
    place_ids = aten.with_shape(place_ids, [None, time]) if place_ids else aten.iota(time)
    total = aten.with_shape(rows(words, ids) + rows(places, place_ids), [batch, time, None])
    if segments and kinds:
        total += rows(kinds, aten.with_shape(segments, ids.shape))
    operands = total, precise(gamma), precise(beta)
    y = lower_as(aten, onnx.LayerNormalization, *operands, epsilon=op.epsilon)
    lengths = None
    if wants(op, 1) and mask:
        lengths = aten.sum(aten.with_shape(mask, ids.shape).eq(1).to(I64), [1]).to(I32)
    elif wants(op, 1):
        lengths = aten.zeros([batch], I32)
    return [y.to(words.dtype), lengths, total.to(words.dtype) if wants(op, 2) else None]


@lowers(ops.GroupNorm, ops.SkipGroupNorm, compute=Compute.FLOAT32)
def group_norm(
    aten: Aten, op: ops.GroupNorm | ops.SkipGroupNorm, x: Tensor, *operands: Tensor | None
) -> _Results:
    gamma, beta, skip, bias = (*operands, None, None)[:4]
    if op.activation not in (0, 1):
        raise Invalid(f"has activation {op.activation}, which is neither 0 nor 1")
    if skip and not op.channels_last:
        raise Unsupported("has 'channels_last' 0, for which the layout of 'skip' is not specified")
    total = aten.ranked(x, 4)
    if skip:
        skip = aten.unsqueeze(aten.unsqueeze(skip, 1), 1) if skip.rank == 2 else skip
        total = biased(aten.with_shape(total + skip, total.shape), bias)
    y = total.permute([0, 3, 1, 2]) if op.channels_last else total
    y = lower_as(
        aten, onnx.GroupNormalization, y, gamma, beta, num_groups=op.groups, epsilon=op.epsilon
    )
    y = aten.silu(y) if op.activation else y
    return [y.permute([0, 2, 3, 1]) if op.channels_last else y, total]


@lowers(ops.GatedRMSNorm, compute=Compute.FLOAT32)
def gated_rms_norm(
    aten: Aten, op: ops.GatedRMSNorm, x: Tensor, scale: Tensor, gate: Tensor
) -> Tensor:
    if op.activation not in ("silu", "swish", "sigmoid"):
        raise Unsupported(f"has 'activation' {op.activation!r}, which is not handled")
    width, gate = scale.numel, aten.with_shape(gate, x.shape)
    aten.require(equal(x.size(-1) % width, 0), "the scale's length must divide the last axis")
    groups = x.reshape([*x.shape[:-1], x.size(-1) // width, width])
    y = aten.rms_norm(groups, [width], scale, op.epsilon).reshape(x.shape)
    return y * (aten.sigmoid(gate) if op.activation == "sigmoid" else aten.silu(gate))
