"""Operators that read or write single elements, at indices held in a tensor."""

from __future__ import annotations

from collections.abc import Callable

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BOOL, I64, U64
from ....dialects.onnx import ops
from ...sizes import UnknownRank, product
from ..builder import Aten, Tensor, aten_of
from .checks import checked_positions, inside_axis, positions, signed_indices
from .elements import from_front
from .registry import lowers
from .widening import WIDER, Compute, flip_sign_bit

_REDUCTIONS = {"add": "sum", "mul": "prod", "max": "amax", "min": "amin", "mean": "mean"}
_HALF_WORD = 2**32


def true_positions(mask: Tensor) -> Tensor:
    """The indices at which a vector is not zero."""
    if (known := mask.constant) is not None:
        return aten_of(mask).constant(known.nonzero()[0], I64)
    return aten_of(mask).select(aten_of(mask).nonzero(mask), 1, 0)


def _same_rank(aten: Aten, *tensors: Tensor) -> list[Tensor]:
    rank = next((x.rank for x in tensors if x.sizes is not None), None)
    return [x if rank is None else aten.ranked(x, rank) for x in tensors]


@lowers(ops.GatherElements, compute=Compute.MODULAR)
def gather_elements(aten: Aten, op: ops.GatherElements, x: Tensor, indices: Tensor) -> Tensor:
    x, indices = _same_rank(aten, x, indices)
    return aten.gather(x, x.axis(op.axis), positions(indices, x.size(op.axis)))


def _coordinates(aten: Aten, indices: Tensor) -> list[Tensor]:
    """The last axis of `indices` holds one coordinate for each leading axis of the data."""
    if not isinstance(count := indices.size(-1), int):
        raise UnknownRank
    return [aten.select(indices.to(I64), -1, i) for i in range(count)]


@lowers(ops.GatherND, compute=Compute.MODULAR)
def gather_nd(aten: Aten, op: ops.GatherND, x: Tensor, indices: Tensor) -> Tensor:
    batches = op.batch_dims
    if batches and not 0 < batches < min(x.rank, indices.rank):
        raise Invalid(f"cannot have {batches} batch axes in {x} and {indices}")
    if not (coordinates := _coordinates(aten, indices)):
        x, coordinates = aten.unsqueeze(x, batches), [aten.zeros(indices.shape[:-1], I64)]
    coordinates = [signed_indices(at, x.size(i)) for i, at in enumerate(coordinates, batches)]
    rows = [aten.along(aten.iota(indices.size(i)), i, indices.rank - 1) for i in range(batches)]
    return aten.index(x, [*rows, *coordinates])


def _scatter(aten: Aten, x: Tensor, axis: int, at: Tensor, updates: Tensor, how: str) -> Tensor:
    if how == "none":
        return aten.scatter(x, axis, at, updates)
    if how not in _REDUCTIONS:
        raise Invalid(f"has an unknown reduction, {how!r}")
    if x.dtype.kind == "complex" and how in ("max", "min"):
        raise Invalid(f"cannot take the {how} of complex numbers")
    if x.dtype is BOOL:
        return _scatter(aten, x.to(I64), axis, at, updates.to(I64), _on_truths(how)).to(BOOL)
    if how != "mean" or not x.dtype.is_integer:
        return aten.scatter_reduce(x, axis, at, updates, _REDUCTIONS[how])

    def total(part: Callable[[Tensor], Tensor]) -> Tensor:
        return aten.scatter_reduce(part(x.to(I64)), axis, at, part(updates.to(I64)), "sum")

    counts = total(lambda values: aten.full_like(values, 1))
    if x.dtype.bits < 64:
        return (total(lambda values: values) // counts).to(x.dtype)
    # The sum may not fit where the mean does, so this is long division of two-digit numbers.
    high, low = total(lambda values: values // _HALF_WORD), total(lambda v: v % _HALF_WORD)
    return high // counts * _HALF_WORD + (high % counts * _HALF_WORD + low) // counts


def _on_truths(reduction: str) -> str:
    return {"add": "max", "mul": "min"}.get(reduction, reduction)


def _widely(
    reduction: str, x: Tensor, updates: Tensor, scatter: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    """Only the reduction says whether uint64 may keep its bits or must keep its order."""
    wide = [values.to(WIDER.get(x.dtype, x.dtype)) for values in (x, updates)]
    if x.dtype is U64 and reduction in ("max", "min", "mean"):
        return flip_sign_bit(scatter(*map(flip_sign_bit, wide))).to(U64)
    return scatter(*wide).to(x.dtype)


@lowers(ops.ScatterElements, compute=Compute.STORED)
def scatter_elements(
    aten: Aten, op: ops.ScatterElements, x: Tensor, indices: Tensor, updates: Tensor
) -> Tensor:
    x, indices, updates = _same_rank(aten, x, indices, updates)
    axis, at = x.axis(op.axis), positions(indices, x.size(op.axis))
    return _widely(
        op.reduction, x, updates, lambda x, u: _scatter(aten, x, axis, at, u, op.reduction)
    )


@lowers(ops.ScatterND, compute=Compute.STORED)
def scatter_nd(
    aten: Aten, op: ops.ScatterND, x: Tensor, indices: Tensor, updates: Tensor
) -> Tensor:
    if None not in (x.sizes, indices.sizes, updates.sizes):
        depth = x.rank + indices.rank - 1 - updates.rank
        indices = aten.with_shape(indices, [*[None] * (indices.rank - 1), depth])
    coordinates = [
        checked_positions(from_front(at, x.size(i)), x.size(i))
        for i, at in enumerate(_coordinates(aten, indices))
    ]

    def scatter(x: Tensor, updates: Tensor) -> Tensor:
        if coordinates and op.reduction == "none":
            return aten.index_put(x, coordinates, updates)
        depth, count = len(coordinates), product(indices.shape[:-1])
        rows = aten.zeros([count, 1], I64) if not depth else None
        for coordinate, size in zip(coordinates, x.shape):
            last = coordinate.reshape([count, 1])
            rows = last if rows is None else rows * size + last
        assert rows is not None
        width = product(x.shape[depth:])
        table, at = (
            x.reshape([product(x.shape[:depth]), width]),
            aten.broadcast_to(rows, [count, width]),
        )
        return _scatter(aten, table, 0, at, updates.reshape([count, width]), op.reduction).reshape(
            x.shape
        )

    return _widely(op.reduction, x, updates, scatter)


@lowers(ops.TensorScatter, compute=Compute.MODULAR)
def tensor_scatter(
    aten: Aten, op: ops.TensorScatter, cache: Tensor, update: Tensor, starts: Tensor | None
) -> Tensor:
    cache, update = _same_rank(aten, cache, update)
    if (axis := cache.axis(op.axis)) == 0:
        raise Invalid("cannot write along the batch axis")
    if op.mode not in ("linear", "circular"):
        raise Invalid(f"has an unknown mode, {op.mode!r}")
    if starts is None:
        return aten.slice_scatter(cache, update, axis, 0, update.size(axis))
    steps = aten.along(aten.iota(update.size(axis)), axis, cache.rank)
    at = aten.along(starts, 0, cache.rank) + steps
    at = at % cache.size(axis) if op.mode == "circular" else inside_axis(at, cache.size(axis))
    return aten.scatter(cache, axis, aten.broadcast_to(at, update.shape), update)


@lowers(ops.NonZero, compute=Compute.MODULAR)
def non_zero(aten: Aten, op: ops.NonZero, x: Tensor) -> Tensor:
    if (known := x.constant) is not None and x.rank:
        return aten.constant((known != 0).nonzero(), I64)
    return aten.transpose(aten.nonzero(x), 0, 1)


@lowers(ops.Compress, compute=Compute.MODULAR)
def compress(aten: Aten, op: ops.Compress, x: Tensor, condition: Tensor) -> Tensor:
    x, axis = (x.reshape([x.numel]), 0) if op.axis is None else (x, x.axis(op.axis))
    kept = aten.slice(aten.ranked(condition, 1), 0, 0, x.size(axis))
    return aten.index_select(x, axis, true_positions(kept))
