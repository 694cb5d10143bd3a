"""Running totals."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ....dialects.dtypes import DType
from ...sizes import high, less, maximum, product, select
from ..builder import Element, Linalg, Tensor, where
from ..builder.control import branch
from ..builder.loops import as_size, repeat
from ..builder.structured import COMBINERS
from ..builder.types import computed
from ..builder.values import replaced
from .registry import lowers, replaceable, result_dtype

Combiner = Callable[[Element, Element], Element]
_FEW_ROWS = 16
"""For fewer, an op on all of them costs more than their scalar steps."""


def _row_by_row(b: Linalg, x: Tensor, axis: int, combine: Combiner) -> Tensor:
    size, inner = x.shape[axis], product(x.shape[axis + 1 :])
    outer = product(x.shape[:axis])

    def scan_row(row: Element, totals: Tensor) -> list[Tensor]:
        first = row // maximum(inner, 1) * (size * inner) + row % maximum(inner, 1)

        def step(n: Element, totals: Tensor, total: Element) -> list[Tensor | Element]:
            here = first + (n + 1) * inner
            total = combine(total, totals[here])
            return [totals.with_element([here], total), total]

        return repeat(b, size - 1, [totals, totals[first]], step)[:1]

    rows = select(less(1, size), outer * inner, 0)
    return repeat(b, rows, [x.reshape([x.numel])], scan_row)[0].reshape(x.shape)


def _all_rows_at_once(b: Linalg, x: Tensor, axis: int, combine: Combiner) -> Tensor:
    def step(before: Element, totals: Tensor) -> list[Tensor]:
        here = before + 1

        def total(i: list[Element]) -> Element:
            return combine(totals[replaced(i, axis, before)], totals[replaced(i, axis, here)])

        part = b.generate(replaced(x.shape, axis, 1), total)
        return [totals.with_slice(axis, as_size(here), part)]

    return repeat(b, maximum(x.shape[axis] - 1, 0), [x], step)[0]


@replaceable
def scan(b: Linalg, x: Tensor, axis: int, combine: Combiner) -> Tensor:
    """One step for each position after the first."""
    if not x.rank or x.is_empty or high(x.shape[axis]) < 2:
        return x
    has_few_rows = less(product(replaced(x.shape, axis, 1)), _FEW_ROWS)
    ways = (partial(way, b, x, axis, combine) for way in (_row_by_row, _all_rows_at_once))
    return branch(b, has_few_rows, *ways)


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
