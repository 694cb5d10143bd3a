"""Ops that reduce axes, and matrix products."""

from __future__ import annotations

from collections.abc import Sequence

from ...dialects.diagnostics import Invalid
from ...dialects.dtypes import BOOL, I64, U8, DType
from ..sizes import IntList, Size, Symbol, normalized_axis
from .elementwise import accumulated
from .registry import Shape, Typed, agreed, broadcast, given_or, same, type_rule


def _truth(x: Typed, *_: object) -> DType:
    return U8 if x.dtype is U8 else BOOL


@type_rule("sum.dim_IntList prod.dim_int", given_or(accumulated))
@type_rule("mean.dim amax amin logsumexp", given_or(same))
@type_rule("argmax argmin", I64)
@type_rule("any.dim all.dim", _truth)
@type_rule("max.dim min.dim", same, I64)
def reduced(
    x: Typed, dims: Size | Sequence[Size] | IntList | None, keep: bool, *_: object
) -> Shape:
    unknown = [1 if size == 1 else None for size in x.shape]
    if isinstance(dims, IntList) and keep:
        return unknown
    listed = [dims] if isinstance(dims, int | Symbol) else [] if dims is None else list(dims)
    axes = [normalized_axis(dim, x.rank or 1) for dim in listed if isinstance(dim, int)]
    if len(set(axes)) < len(axes):
        raise Invalid(f"names an axis twice in {listed}")
    if len(axes) < len(listed):
        return unknown if keep else [None] * (x.rank - len(listed))
    gone = set(axes or range(x.rank))
    return [1 if a in gone else size for a, size in enumerate(x.shape) if keep or a not in gone]


@type_rule("linalg_vector_norm", given_or(same))
def norm(x: Typed, order: object, dims: Sequence[Size] | None, keep: bool, dtype: object) -> Shape:
    return reduced(x, dims, keep)


@type_rule("var.correction", same)
def variance(x: Typed, dims: Sequence[Size] | None, correction: object, keep: bool) -> Shape:
    return reduced(x, dims, keep)


@type_rule("matmul", same)
def matmul(a: Typed, b: Typed) -> list[Size]:
    if not a.rank or not b.rank:
        raise Invalid("cannot take the matrix product of a scalar")
    agreed(a.shape[-1], b.shape[-min(b.rank, 2)], "the inner sizes of a matrix product")
    columns = b.shape[-1:] if b.rank > 1 else ()
    return [*broadcast(a.shape[:-2], b.shape[:-2]), *a.shape[-2:-1], *columns]


@type_rule("linear", same)
def linear(x: Typed, weight: Typed, bias: Typed | None) -> Shape:
    agreed(x.shape[-1], weight.shape[-1], "the inner sizes of a matrix product")
    return [*x.shape[:-1], *weight.shape[:-1]]


@type_rule("linalg_det", same)
def determinant(x: Typed) -> Shape:
    if x.rank < 2:
        raise Invalid("needs a matrix")
    agreed(x.shape[-1], x.shape[-2], "the sides of a square matrix")
    return x.shape[:-2]
