"""Ops that reduce axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from ....dialects.diagnostics import Invalid, Unsupported
from ....dialects.dtypes import BOOL, I64, U8, DType
from ...sizes import Size, product
from ..builder import Element, Linalg, Number, Tensor, where
from ..builder.structured import Reduction
from ..builder.types import computed
from .arithmetic import power_of_number
from .registry import lowers, result_dtype
from .shapes import without_axes

Dims = Sequence[int] | int | None


def axes_of(x: Tensor, dims: Dims) -> list[int]:
    """No axes stand for all."""
    listed = [dims] if isinstance(dims, int) else dims or range(x.rank)
    axes = sorted(x.axis(dim) for dim in listed)
    if len(set(axes)) < len(axes):
        raise Invalid(f"names an axis twice in {list(listed)}")
    return axes if x.rank else []


def count_along(x: Tensor, axes: Sequence[int]) -> Size:
    return product(x.shape[axis] for axis in axes)


def _kept(x: Tensor, axes: Sequence[int], keep: bool) -> Tensor:
    return x if keep else without_axes(x, axes)


def _total(
    key: str,
    how: Reduction,
    b: Linalg,
    x: Tensor,
    dims: Dims,
    keep: bool,
    given: DType | None = None,
) -> Tensor:
    axes, dtype = axes_of(x, dims), result_dtype(key, x, given)
    total = b.reduce(how, axes, computed(dtype), lambda v: v.to(dtype), x)
    return b.convert(_kept(total, axes, keep), dtype)


lowers("sum.dim_IntList")(partial(_total, "sum.dim_IntList", "sum"))
lowers("prod.dim_int")(partial(_total, "prod.dim_int", "prod"))
lowers("amax")(partial(_total, "amax", "max"))
lowers("amin")(partial(_total, "amin", "min"))


def _truth(how: Reduction, b: Linalg, x: Tensor, dim: int, keep: bool) -> Tensor:
    axes = axes_of(x, dim)
    result = _kept(b.reduce(how, axes, BOOL, lambda v: v, x), axes, keep)
    return b.convert(result, U8 if x.dtype is U8 else BOOL)


lowers("any.dim")(partial(_truth, "max"))
lowers("all.dim")(partial(_truth, "min"))


def average(b: Linalg, x: Tensor, axes: Sequence[int], dtype: DType) -> Tensor:
    return b.map(lambda v: v / count_along(x, axes), b.reduce("sum", axes, dtype, lambda v: v, x))


def squared_deviations(b: Linalg, x: Tensor, mean: Tensor, axes: Sequence[int]) -> Tensor:
    def square(v: Element, centre: Element) -> Element:
        deviation = v.to(mean.dtype) - centre
        return deviation * deviation

    return b.reduce("sum", axes, mean.dtype, square, x, mean)


@lowers("mean.dim")
def mean(b: Linalg, x: Tensor, dims: Dims, keep: bool, given: DType | None) -> Tensor:
    axes, dtype = axes_of(x, dims), given or x.dtype
    return b.convert(
        _kept(average(b, b.convert(x, dtype), axes, computed(dtype)), axes, keep), dtype
    )


@lowers("var.correction")
def variance(b: Linalg, x: Tensor, dims: Dims, correction: Number | None, keep: bool) -> Tensor:
    axes = axes_of(x, dims)
    squares = squared_deviations(b, x, average(b, x, axes, computed(x.dtype)), axes)

    def scaled(v: Element) -> Element:
        freedom = v.like(count_along(x, axes)) - (1 if correction is None else correction)
        return (v / freedom.max(0)).to(x.dtype)

    return b.map(scaled, _kept(squares, axes, keep))


@lowers("linalg_vector_norm")
def norm(
    b: Linalg, x: Tensor, order: Number, dims: Dims, keep: bool, given: DType | None
) -> Tensor:
    if not isinstance(order, int | float):
        raise Unsupported("needs an order that is known")
    axes, dtype = axes_of(x, dims), given or x.dtype
    how = "sum" if math.isfinite(order) else "max" if order > 0 else "min"
    is_plain = order in (0, math.inf, -math.inf)

    def raised(v: Element, exponent: float) -> Element:
        return v if is_plain else power_of_number(v, v.like(exponent))

    def term(v: Element) -> Element:
        return raised(abs(v.to(computed(dtype))), order) if order else v.to(BOOL)

    total = _kept(b.reduce(how, axes, computed(dtype), term, x), axes, keep)
    return b.map(lambda v: raised(v, 1 / (order or 1)).to(dtype), total)


@lowers("logsumexp")
def logsumexp(b: Linalg, x: Tensor, dims: Dims, keep: bool) -> Tensor:
    axes, dtype = axes_of(x, dims), result_dtype("exp", x)
    wide = computed(dtype)
    peak = b.map(
        lambda v: where(abs(v).eq(math.inf), 0, v), b.reduce("max", axes, wide, lambda v: v, x)
    )
    total = b.reduce("sum", axes, wide, lambda v, top: (v.to(wide) - top).exp(), x, peak)
    return _kept(b.map(lambda v, top: (v.log() + top).to(dtype), total, peak), axes, keep)


def extreme(how: Reduction, b: Linalg, x: Tensor, dim: int, keep: bool) -> tuple[Tensor, Tensor]:
    """The greatest or least element, and the first place where it is. NaN wins."""
    axes, wide = axes_of(x, dim), computed(x.dtype)
    best = b.reduce(how, axes, wide, lambda v: v, x)

    def place(v: Element, wanted: Element) -> Element:
        v = v.to(wide)
        is_it = v.eq(wanted) | v.is_nan() if wide.is_float else v.eq(wanted)
        return where(is_it, b.position(axes[0]).to(I64), I64.max) if axes else b.element(0)

    places = b.reduce("min", axes, I64, place, x, best)
    return b.convert(_kept(best, axes, keep), x.dtype), _kept(places, axes, keep)


def _place(how: Reduction, b: Linalg, x: Tensor, dim: int | None, keep: bool) -> Tensor:
    if dim is None:
        return extreme(how, b, x.reshape([x.numel]), 0, False)[1].reshape([1] * x.rank * keep)
    return extreme(how, b, x, dim, keep)[1]


for _how in ("max", "min"):
    lowers(f"{_how}.dim")(partial(extreme, _how))
    lowers(f"arg{_how}")(partial(_place, _how))
