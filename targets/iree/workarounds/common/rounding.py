"""Steps of rules at which IREE rounds the wrong way."""

from __future__ import annotations

from .....dialects import dtypes
from .....dialects.dtypes import I64, DType
from .....lowering.torch.builder import Aten, Tensor

_LEAST_NUMBERS = {
    dtypes.F8E4M3FN: (2.0**-9, 2.0**-6),
    dtypes.F8E4M3FNUZ: (2.0**-10, 2.0**-7),
    dtypes.F8E5M2: (2.0**-16, 2.0**-14),
    dtypes.F8E5M2FNUZ: (2.0**-17, 2.0**-15),
}
"""The least subnormal number, and the least normal one."""


def to_float8(aten: Aten, x: Tensor, target: DType) -> Tensor:
    """A subnormal that rounds up to the least normal number would give 0."""
    step, normal = _LEAST_NUMBERS[target]
    return aten.where(aten.abs(x) < normal, aten.round(x / step) * step, x).to(target)


def power_as_integer(aten: Aten, base: Tensor, exponent: Tensor, work: DType) -> Tensor:
    """A power of floats may fall just short of the whole number."""
    y = aten.pow(base.to(work), exponent.to(work)).to(base.dtype)
    is_count = aten.floor(exponent).eq(exponent) & (exponent >= 0) & (exponent < 64)
    count = aten.choose(is_count, exponent, 0).to(I64)
    return aten.where(is_count, aten.pow(base.to(I64), count).to(base.dtype), y)
