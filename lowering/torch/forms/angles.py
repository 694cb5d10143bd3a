"""IREE's sine of 10,000 is off by 0.0003, and that of 1e10 is not even between -1 and 1."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ....dialects.dtypes import BF16, F16, F32, I64, DType
from ... import turns
from ..builder import Aten, Tensor
from .registry import shared_form


def _without_whole_turns(aten: Aten, x: Tensor) -> Tensor:
    """`pytorch/fx/fusion.py` knows these ops, and leaves them out."""
    size = aten.abs(x)
    is_large = (size >= turns.LARGE_ANGLE) & (size < math.inf)
    large = aten.where(is_large, x, aten.full_like(x, 1))
    band = (aten.log(aten.abs(large)) * turns.BANDS_PER_LOGARITHM).to(I64)

    def of_band(table: Sequence[float], dtype: DType) -> Tensor:
        return aten.squeeze(aten.embedding(aten.constant([[y] for y in table], dtype), band), -1)

    part = (large * of_band(turns.SCALES, F32)).to(I64) * of_band(turns.WORTHS, I64)
    return aten.where(is_large, part.to(F32) * turns.RADIANS, x)


@shared_form("sin cos tan")
def of_any_angle(key: str, aten: Aten, x: Tensor) -> Tensor | None:
    if x.dtype not in (F32, F16, BF16) or x.sizes is None:
        return None
    if not x.rank:  # torch-mlir crashes on an embedding of a scalar.
        return aten.call(key, x.reshape([1])).reshape([])
    wide = x.to(F32)
    if (angle := aten.recall((wide, "angle"))) is None:
        angle = aten.remember((wide, "angle"), _without_whole_turns(aten, wide))
    y = aten.plain(key, angle)
    if key != "cos":
        y = aten.where(wide * wide < turns.TINY_ANGLE**2, wide, y)
    return y.to(x.dtype)
