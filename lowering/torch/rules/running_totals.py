"""Cumulative sums and products."""

from __future__ import annotations

from ....dialects.onnx import ops
from ...sizes import Size, as_int, both, equal, less, product, select
from ..builder import Aten, Tensor, aten_of
from .elements import precise
from .registry import lowers
from .widening import Compute


def _accumulate(op: ops.CumSum | ops.CumProd, x: Tensor, axis: Size) -> Tensor:
    aten, is_sum = aten_of(x), isinstance(op, ops.CumSum)
    terms = aten.flip(x, [axis]) if op.reverse else x
    if op.exclusive:  # Shifted, as taking each term out again would round, and fail on inf or 0.
        first = aten.full_like(aten.slice(terms, axis, 0, 1), int(not is_sum))
        terms = aten.cat([first, aten.slice(terms, axis, 0, -1)], axis)
        terms = terms if x.sizes is None else aten.with_shape(terms, x.shape)
    totals = (aten.cumsum if is_sum else aten.cumprod)(terms, axis).to(x.dtype)
    return aten.flip(totals, [axis]) if op.reverse else totals


@lowers(ops.CumSum, ops.CumProd, compute=Compute.MODULAR)
def cumulate(aten: Aten, op: ops.CumSum | ops.CumProd, x: Tensor, axis: Tensor) -> Tensor:
    named = axis.as_size()
    if isinstance(named, int) or x.sizes is None:
        return _accumulate(op, x, x.axis(named) if isinstance(named, int) else named)
    aten.require(both(less(-x.rank - 1, named), less(named, x.rank)), "the axis must be in range")
    if x.rank == 1:
        return _accumulate(op, x, 0)
    # Compilers need a constant axis, so the chosen one becomes the middle one of three.
    position = named + as_int(less(named, 0)) * x.rank
    before = product(select(less(i, position), n, 1) for i, n in enumerate(x.shape))
    length = product(select(equal(i, position), n, 1) for i, n in enumerate(x.shape))
    after = product(select(less(position, i), n, 1) for i, n in enumerate(x.shape))
    return _accumulate(op, x.reshape([before, length, after]), 1).reshape(x.shape)


@lowers(ops.LogCumSumExp)
def log_cum_sum_exp(aten: Aten, op: ops.LogCumSumExp, x: Tensor) -> Tensor:
    return aten.logcumsumexp(precise(x), x.axis(op.axis)).to(x.dtype)
