"""Operators that place elements by their position: diagonals, one-hot rows, blocks, reversals."""

from __future__ import annotations

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import I64
from ....dialects.onnx import ops
from ...sizes import MAX_SIZE, Size, equal, high, maximum, minimum
from ..builder import Aten, Tensor
from .checks import as_length, inside_axis, require_within
from .elements import from_front, result_dtype
from .registry import lowers
from .widening import WIDER, Compute


@lowers(ops.OneHot, compute=Compute.MODULAR)
def one_hot(aten: Aten, op: ops.OneHot, indices: Tensor, depth: Tensor, values: Tensor) -> Tensor:
    if high(count := depth.as_size()) < 0:
        raise Invalid(f"has a depth of {count}")
    places = aten.unsqueeze(from_front(indices, count), op.axis)
    rank = -op.axis if op.axis < 0 else places.rank
    is_hot = places.eq(aten.along(aten.iota(as_length(aten, count)), op.axis, rank))
    off, on = (aten.select(aten.with_shape(values, [2]), 0, i) for i in range(2))
    return aten.where(is_hot, on, off)


def _diagonal(k: Size) -> Size:
    """One far outside the matrix means the same as any other, and torch's indices overflow."""
    return k if not isinstance(k, int) else maximum(minimum(k, MAX_SIZE), -MAX_SIZE)


@lowers(ops.EyeLike, compute=Compute.STORED)
def eye_like(aten: Aten, op: ops.EyeLike, x: Tensor) -> Tensor:
    (rows, columns), dtype = aten.ranked(x, 2).shape, result_dtype(op)
    on_diagonal = aten.unsqueeze(aten.iota(rows) + _diagonal(op.k), 1).eq(aten.iota(columns))
    return on_diagonal.to(WIDER.get(dtype, dtype)).to(dtype)


@lowers(ops.Trilu, compute=Compute.MODULAR)
def trilu(aten: Aten, op: ops.Trilu, x: Tensor, k: Tensor | None) -> Tensor:
    if x.sizes is not None and x.rank < 2:
        raise Invalid(f"needs a matrix, not {x}")
    return (aten.triu if op.upper else aten.tril)(x, _diagonal(k.as_size() if k else 0))


@lowers(ops.ReverseSequence, compute=Compute.MODULAR)
def reverse_sequence(aten: Aten, op: ops.ReverseSequence, x: Tensor, lengths: Tensor) -> Tensor:
    if {op.time_axis, op.batch_axis} != {0, 1}:
        raise Invalid("needs one of axes 0 and 1 for time, and the other for the batch")
    time = aten.along(aten.iota(x.size(op.time_axis)), op.time_axis, x.rank)
    ends = aten.along(aten.with_shape(lengths, [x.size(op.batch_axis)]), op.batch_axis, x.rank)
    require_within(lengths, 0, x.size(op.time_axis) + 1, "a length must fit the time axis")
    sources = aten.where(time < ends, ends.to(I64) - 1 - time, time)
    sources = inside_axis(sources, x.size(op.time_axis))
    return aten.gather(x, op.time_axis, aten.broadcast_to(sources, x.shape))


def _block_size(op: ops.DepthToSpace | ops.SpaceToDepth) -> int:
    if op.mode not in ("DCR", "CRD"):
        raise Invalid(f"has an unknown mode, {op.mode!r}")
    if op.blocksize < 1:
        raise Invalid(f"has a blocksize of {op.blocksize}")
    return op.blocksize


@lowers(ops.DepthToSpace, compute=Compute.STORED)
def depth_to_space(aten: Aten, op: ops.DepthToSpace, x: Tensor) -> Tensor:
    x, side = aten.ranked(x, 4), _block_size(op)
    batch, depth, height, width = x.shape
    if equal(depth % side**2, 0) is False:
        raise Invalid(f"cannot make blocks of {side} by {side} from {depth} channels")
    channels = depth // side**2
    if op.mode == "DCR":
        blocks = x.reshape([batch, side, side, channels, height, width]).permute([0, 3, 4, 1, 5, 2])
    else:
        blocks = x.reshape([batch, channels, side, side, height, width]).permute([0, 1, 4, 2, 5, 3])
    return blocks.reshape([batch, channels, height * side, width * side])


@lowers(ops.SpaceToDepth, compute=Compute.STORED)
def space_to_depth(aten: Aten, op: ops.SpaceToDepth, x: Tensor) -> Tensor:
    x, side = aten.ranked(x, 4), _block_size(op)
    batch, channels, rows, columns = *x.shape[:2], x.size(2) // side, x.size(3) // side
    blocks = x.reshape([batch, channels, rows, side, columns, side])
    order = [0, 3, 5, 1, 2, 4] if op.mode == "DCR" else [0, 1, 3, 5, 2, 4]
    return blocks.permute(order).reshape([batch, channels * side**2, rows, columns])
