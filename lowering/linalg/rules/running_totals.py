"""Running totals, in a number of whole-tensor steps that grows with the logarithm of the length."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ....dialects.dtypes import DType
from ...sizes import Size
from ..builder import Element, Linalg, Tensor, where
from ..builder.loops import doubling
from ..builder.structured import COMBINERS
from ..builder.types import computed
from ..builder.values import replaced
from .registry import lowers, result_dtype

Combiner = Callable[[Element, Element], Element]


def scan(b: Linalg, x: Tensor, axis: int, combine: Combiner) -> Tensor:
    """Each step adds to an element the total that ends `width` places before it."""

    def step(width: Size, totals: Tensor) -> Tensor:
        def extended(own: Element) -> Element:
            i = b.positions(x.rank)
            earlier = totals[replaced(i, axis, (i[axis] - width).max(0))]
            return where(i[axis] >= width, combine(earlier, own), own)

        return b.map(extended, totals)

    return doubling(b, x.shape[axis], x, step) if x.rank else x


def _log_add_exp(x: Element, y: Element) -> Element:
    """Equal infinities have no difference."""
    return x.max(y) + (-abs(where(x.eq(y), 0, x - y))).exp().log1p()


def _running(
    key: str, combine: Combiner, b: Linalg, x: Tensor, dim: int, given: DType | None = None
) -> Tensor:
    dtype = result_dtype(key, x, dim, given)
    wide = b.convert(b.convert(x, dtype), computed(dtype))
    return b.convert(scan(b, wide, x.axis(dim), combine), dtype)


lowers("cumsum")(partial(_running, "cumsum", COMBINERS["sum"]))
lowers("cumprod")(partial(_running, "cumprod", COMBINERS["prod"]))
lowers("logcumsumexp")(partial(_running, "logcumsumexp", _log_add_exp))
