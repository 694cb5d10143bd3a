"""torch-mlir writes `logcumsumexp` as log(cumsum(exp(x))), which overflows."""

from __future__ import annotations

import math

from .....lowering.sizes import Size, high
from .....lowering.torch.builder import Aten, Tensor, aten_of
from .....lowering.torch.builder.control import repeat
from .registry import decomposes


def _log_add_exp(a: Tensor, b: Tensor) -> Tensor:
    aten = aten_of(a)
    gap = aten.choose(a.eq(b), 0, aten.abs(a - b))  # Two equal infinities have no difference.
    return aten.maximum(a, b) + aten.log1p(aten.exp(-gap))


@decomposes("logcumsumexp")
def log_cum_sum_exp(aten: Aten, x: Tensor, axis: Size) -> Tensor | None:
    """Each round doubles the number of terms that an element has taken in."""
    if x.sizes is None or not isinstance(axis, int):
        return None
    places = aten.iota(x.size(axis))

    def double(_: Size, carried: list[Tensor]) -> list[Tensor]:
        totals, reach = aten.with_shape(carried[0], x.shape), carried[1]
        earlier = aten.index_select(totals, axis, aten.clamp(places - reach, 0))
        earlier = aten.choose(aten.along(places < reach, axis, x.rank), -math.inf, earlier)
        return [_log_add_exp(totals, earlier), reach * 2]

    return repeat(aten, high(x.size(axis)).bit_length(), [x, aten.from_sizes(1)], double)[0]
