"""Lists and optional values. None is left in the IR, so a list's length must be known."""

from __future__ import annotations

from typing import Any

from ....dialects.diagnostics import Invalid
from ...sizes import Size, Symbol
from ..builder import Linalg, Tensor
from ..builder.control import UnknownLength, in_cases
from .registry import lowers
from .slices import from_front, select_


@lowers("len.t")
def length(b: Linalg, items: list[Any]) -> int:
    return len(items)


@lowers("add.t")
def chained(b: Linalg, first: list[Any], second: list[Any]) -> list[Any]:
    return first + second


@lowers("__getitem__.t")
def item_at(b: Linalg, items: list[Any], index: Size) -> Any:
    if not items:
        raise Invalid("takes an item of an empty list")
    return in_cases(b, from_front(index, len(items)), 0, len(items) - 1, items.__getitem__)


@lowers("slice.t")
def sliced(b: Linalg, items: list[Any], start: Size | None, end: Size | None, step: int) -> Any:
    if isinstance(start, Symbol) or isinstance(end, Symbol):
        raise UnknownLength
    return items[start:end:step]


@lowers("unbind.int")
def unbind(b: Linalg, x: Tensor, dim: int) -> list[Tensor]:
    if not isinstance(count := x.shape[x.axis(dim)], int):
        raise UnknownLength
    return [select_(b, x, dim, index) for index in range(count)]


@lowers("__is__")
def is_same(b: Linalg, first: object, second: object) -> bool:
    return first is second


@lowers("__isnot__")
def is_other(b: Linalg, first: object, second: object) -> bool:
    return first is not second
