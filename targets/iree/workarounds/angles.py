"""Take the whole turns off a float32 angle, in integers: IREE's sine of 1e10 is not even below 1.

A power of two scales the angle to an integer. With a turn counted as 2**64, its product with what
one step is worth wraps round by whole turns, and what is left is right to 30 bits.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from ....dialects.dtypes import F32, I64, DType
from ....lowering.torch.builder import Aten, Tensor

_LARGE_ANGLE = 32
"""Below this, IREE's own sine and cosine are right to 1e-6."""
_TINY_ANGLE = 2**-12
"""Below this, an angle is its own sine and tangent. IREE's are 1e-7 off, however small it is."""
_RADIANS = math.tau / 2**64

_BAND_BITS = 8
_TURNS_PER_RADIAN = 0x28BE60DB9391054A7F09D5F47D4D377036D8A5664F10E410
"""2**192 / tau."""
_STEPS = [bits - 24 for bits in range(0, 129, _BAND_BITS)]
"""Each is half its band's last bit, since the logarithm may put an angle in the band above."""

_BANDS_PER_LOGARITHM = 1 / math.log(2**_BAND_BITS)
_SCALES = [2.0**-step for step in _STEPS]
_WORTHS = [((_TURNS_PER_RADIAN >> (128 - step)) + 2**63) % 2**64 - 2**63 for step in _STEPS]


def without_whole_turns(aten: Aten, x: Tensor) -> Tensor:
    size = aten.abs(x)
    is_large = (size >= _LARGE_ANGLE) & (size < math.inf)
    large = aten.where(is_large, x, aten.full_like(x, 1))
    band = (aten.log(aten.abs(large)) * _BANDS_PER_LOGARITHM).to(I64)

    def of_band(table: Sequence[float], dtype: DType) -> Tensor:
        return aten.squeeze(aten.embedding(aten.constant([[y] for y in table], dtype), band), -1)

    part = (large * of_band(_SCALES, F32)).to(I64) * of_band(_WORTHS, I64)
    return aten.where(is_large, part.to(F32) * _RADIANS, x)


def periodic(aten: Aten, name: str, x: Tensor, reduced: Tensor) -> Tensor:
    """The sine, cosine or tangent of `x`, which is `reduced` without its whole turns."""
    y = aten.plain(name, reduced)
    return y if name == "cos" else aten.where(x * x < _TINY_ANGLE**2, x, y)
