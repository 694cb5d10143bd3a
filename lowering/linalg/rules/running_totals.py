"""Running totals."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from ....dialects.dtypes import DType
from ...sizes import high, maximum, product
from ..builder import Element, Linalg, Tensor, where
from ..builder.loops import as_size, repeat
from ..builder.structured import COMBINERS
from ..builder.types import computed
from ..builder.values import Position, replaced
from .registry import lowers, replaceable, result_dtype

Combiner = Callable[[Element, Element], Element]


@replaceable
def scan(b: Linalg, x: Tensor, axis: int, combine: Combiner) -> Tensor:
    """One step for each position after the first, on all other axes at once."""
    if not x.rank or x.is_empty or high(size := x.shape[axis]) < 2:
        return x
    across = replaced(x.shape, axis, 1)

    def step(before: Element, totals: Tensor) -> list[Tensor]:
        here = before + 1

        def total(i: Sequence[Position]) -> Element:
            return combine(totals[replaced(i, axis, before)], totals[replaced(i, axis, here)])

        if product(across) == 1:
            return [totals.with_element(replaced([0] * x.rank, axis, here), total([0] * x.rank))]
        return [totals.with_slice(axis, as_size(here), b.generate(across, total))]

    return repeat(b, maximum(size - 1, 0), [x], step)[0]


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
