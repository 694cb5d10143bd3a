"""TopK and Unique, which both need equal elements to keep their order."""

from __future__ import annotations

from ....dialects.diagnostics import Invalid, Unsupported
from ....dialects.dtypes import BOOL, I64, U8
from ....dialects.onnx import ops
from ...sizes import Size, bounded, high, less, maximum, negation, product
from ..builder import Aten, Tensor, aten_of
from ..builder.control import repeat
from .checks import as_length
from .registry import lowers, wants
from .scatters import true_positions
from .widening import Compute


def _changes(x: Tensor) -> Tensor:
    """Where an element differs from the one before it on the last axis. All NaNs are equal."""
    aten = aten_of(x)
    before = aten.index_select(x, -1, aten.clamp(aten.iota(x.size(-1)) - 1, 0))
    return x.ne(before) & (x.eq(x) | before.eq(before)) if x.dtype.is_float else x.ne(before)


def _stable_order(x: Tensor, descending: bool = False) -> Tensor:
    """The indices that sort the last axis, with equal elements in their own order.

    `aten.sort` does not promise that, so a second sort orders each run of ties by index.
    """
    aten, size = aten_of(x), maximum(x.size(-1), 1)
    values, order = aten.sort(x, -1, descending)
    if aten.decomposed("sorts_are_stable"):
        return order
    return aten.sort(aten.cumsum(_changes(values).to(I64), -1) * size + order)[0] % size


@lowers(ops.TopK, compute=Compute.ORDERED)
def top_k(aten: Aten, op: ops.TopK, x: Tensor, k: Tensor) -> list[Tensor]:
    axis, last, count = x.axis(op.axis), x.axis(-1), k.as_size()
    if high(count) < 0:
        raise Invalid(f"cannot take {count} elements")
    as_length(aten, count)
    aten.require(negation(less(x.size(axis), count)), "k must not exceed the size of the axis")
    if count == 1 and op.largest:
        return list(aten.max(x, axis, True))
    if aten.decomposed("sorts_are_stable"):
        return list(aten.topk(x, count, axis, bool(op.largest)))
    order = _stable_order(aten.transpose(x, axis, last), bool(op.largest))
    indices = aten.transpose(aten.slice(order, -1, 0, bounded(count, 0)), axis, last)
    if x.sizes is not None and isinstance(count, int):
        indices = aten.with_shape(indices, [*x.shape[:axis], count, *x.shape[axis + 1 :]])
    return [aten.gather(x, axis, indices), indices]


def _lexicographic_order(keys: Tensor) -> Tensor:
    """The order of a matrix's columns. The least significant row is sorted by first."""
    aten, (rows, count) = aten_of(keys), keys.shape
    if rows == 1:
        return _stable_order(aten.select(keys, 0, 0))

    def refine(trip: Size, carried: list[Tensor]) -> list[Tensor]:
        row = aten.index_select(aten.select(keys, 0, rows - 1 - trip), 0, carried[0])
        return [aten.index_select(carried[0], 0, _stable_order(row))]

    return repeat(aten, rows, [aten.iota(count)], refine)[0]


@lowers(ops.Unique, compute=Compute.ORDERED)
def unique(aten: Aten, op: ops.Unique, x: Tensor) -> list[Tensor | None]:
    if x.dtype.kind == "complex":
        raise Unsupported("has complex elements, which PyTorch cannot sort")
    x, axis = (x.reshape([x.numel]), 0) if op.axis is None else (x, x.axis(op.axis))
    count, others = x.size(axis), [dim for dim in range(x.rank) if dim != axis]
    keys = x.to(U8) if x.dtype is BOOL else x
    keys = keys.permute([*others, axis]).reshape([product(x.size(dim) for dim in others), count])
    order = _lexicographic_order(keys)
    is_first = aten.any(_changes(aten.index_select(keys, 1, order)), 0) | aten.iota(count).eq(0)
    starts = true_positions(is_first)
    ends = aten.slice(aten.cat([starts, aten.from_sizes([count])]), 0, 1)
    firsts, counts = aten.index_select(order, 0, starts), ends - starts
    groups = aten.cumsum(is_first.to(I64), 0) - 1
    if not op.attribute("sorted"):
        firsts, by_appearance = aten.sort(firsts)
        counts = aten.index_select(counts, 0, by_appearance)
        groups = aten.index_select(aten.sort(by_appearance)[1], 0, groups)
    inverse = aten.scatter(order, 0, order, groups) if wants(op, 2) else None
    return [aten.index_select(x, axis, firsts), firsts, inverse, counts]
