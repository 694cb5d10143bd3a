"""Conversions of values, and of bits."""

from __future__ import annotations

from functools import reduce

from ....dialects import dtypes
from ....dialects.dtypes import BOOL, DType
from ..builder import Element, Linalg, Tensor
from .registry import lowers


@lowers("to.dtype")
def convert(b: Linalg, x: Tensor, dtype: DType, *_: object) -> Tensor:
    return b.convert(x, dtype)


def _unsigned(dtype: DType) -> DType:
    return dtypes.BY_NAME[f"uint{8 * dtype.itemsize}"]


def _bits(x: Element) -> Element:
    return x.to(dtypes.U8) if x.dtype is BOOL else x.with_bits_as(_unsigned(x.dtype))


def _from_bits(bits: Element, dtype: DType) -> Element:
    return bits.to(BOOL) if dtype is BOOL else bits.with_bits_as(dtype)


@lowers("view.dtype")
def view_as(b: Linalg, x: Tensor, dtype: DType) -> Tensor:
    """Elements are little-endian."""
    old, new = x.dtype.itemsize, dtype.itemsize
    if old == new:
        return b.map(lambda v: _from_bits(_bits(v), dtype), x)

    def part(i: list[Element]) -> Element:
        whole = _bits(x[*i[:-1], i[-1] // (old // new)])
        return (whole >> i[-1] % (old // new) * (8 * new)).to(_unsigned(dtype))

    def joined(i: list[Element]) -> Element:
        parts = [_bits(x[*i[:-1], i[-1] * (new // old) + n]) for n in range(new // old)]
        shifted = [p.to(_unsigned(dtype)) << 8 * old * n for n, p in enumerate(parts)]
        return reduce(Element.__or__, shifted)

    bits = part if old > new else joined
    return b.generate(
        [*x.shape[:-1], x.shape[-1] * old // new], lambda i: _from_bits(bits(i), dtype)
    )
