"""Determinants, and products of nothing."""

from __future__ import annotations

from .....lowering.sizes import Size, equal, is_static
from .....lowering.torch.builder import Aten, Tensor
from .....lowering.torch.builder.control import repeat
from .....lowering.type_rules import reductions
from .registry import decomposes


@decomposes("linalg_det")
def determinant(aten: Aten, x: Tensor) -> Tensor | None:
    """torch-mlir eliminates without choosing pivots, and so divides by zero."""
    if x.sizes is None:
        return None
    batch, side = x.shape[:-2], x.size(-1)
    shape, places = [*batch, side, side], aten.iota(side)

    def eliminate(step: Size, carried: list[Tensor]) -> list[Tensor]:
        rows, product = aten.with_shape(carried[0], shape), aten.with_shape(carried[1], batch)
        # IREE leaves a result unwritten if its kernel reads two `select`s at the same place.
        at = aten.from_sizes([step])
        column = aten.squeeze(aten.index_select(rows, -1, at), -1)
        heights = aten.choose(places < step, -1, aten.abs(column))
        best = aten.argmax(heights, -1, True)
        top = aten.gather(rows, -2, aten.broadcast_to(aten.unsqueeze(best, -1), [*batch, 1, side]))
        displaced = aten.index_select(rows, -2, at)
        rows = aten.where(aten.unsqueeze(places.eq(best), -1), displaced, rows)
        pivot = aten.index_select(top, -1, at)
        factors = aten.index_select(rows, -1, at) / aten.choose(pivot.eq(0), 1, pivot)
        pivot = aten.squeeze(pivot, -1)
        signed = aten.squeeze(aten.where(best.eq(step), pivot, -pivot), -1)
        return [rows - factors * top, product * signed]

    return repeat(aten, side, [x, aten.full(batch, 1, dtype=x.dtype)], eliminate)[1]


@decomposes("matmul")
def matmul(aten: Aten, a: Tensor, b: Tensor) -> Tensor | None:
    is_empty = None not in (a.sizes, b.sizes) and 0 in (a.size(-1), b.size(-min(b.rank, 2)))
    return aten.zeros(reductions.matmul(a, b), a.dtype) if is_empty else None


@decomposes("matmul")
def one_term(aten: Aten, a: Tensor, b: Tensor) -> Tensor | None:
    """Once IREE has learnt that a run-time size is 1, it may give 0 for it elsewhere."""
    if None in (a.sizes, b.sizes):
        return None
    sides = (a, a.rank - 1), (b, max(b.rank - 2, 0))
    inner = [x.size(axis) for x, axis in sides]
    if 1 not in inner or is_static(inner):
        return None
    aten.require(equal(*inner), "the inner sizes of a matrix product must agree")
    left, right = (
        x if x.size(axis) == 1 else aten.index_select(x, axis, aten.iota(1)) for x, axis in sides
    )
    return left @ right


@decomposes("matmul")
def integer_batches(aten: Aten, a: Tensor, b: Tensor) -> Tensor | None:
    """With several batch axes of run-time size, torch-mlir takes the elements for floats."""
    if not a.dtype.is_integer or None in (a.sizes, b.sizes) or min(a.rank, b.rank) < 2:
        return None
    *batch, rows, columns = reductions.matmul(a, b)
    if len(batch) < 2 or is_static(batch):
        return None
    left, right = (aten.broadcast_to(x, [*batch, *x.shape[-2:]]) for x in (a, b))
    y = aten.flatten(left, 0, -3) @ aten.flatten(right, 0, -3)
    return y.reshape([*batch, rows, columns])


@decomposes("linear")
def linear(aten: Aten, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor | None:
    if x.sizes is None or weight.size(-1) != 0:
        return None
    y = x @ aten.transpose(weight, 0, -1)
    return y if bias is None else y + bias
