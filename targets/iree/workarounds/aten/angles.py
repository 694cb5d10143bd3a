"""IREE's sine of 10,000 is off by 0.0003, and that of 1e10 is not even between -1 and 1."""

from __future__ import annotations

from .....dialects.dtypes import BF16, F16, F32
from .....lowering.torch.builder import Aten, Tensor
from ..angles import periodic, without_whole_turns
from .registry import decomposes_each


@decomposes_each("sin cos tan")
def of_any_angle(key: str, aten: Aten, x: Tensor) -> Tensor | None:
    if x.dtype not in (F32, F16, BF16) or x.sizes is None:
        return None
    if not x.rank:  # torch-mlir crashes on an embedding of a scalar.
        return aten.call(key, x.reshape([1])).reshape([])
    wide = x.to(F32)
    if (angle := aten.recall((wide, "angle"))) is None:
        angle = aten.remember((wide, "angle"), without_whole_turns(aten, wide))
    return periodic(aten, key, wide, angle).to(x.dtype)
