"""Take the whole turns off a float32 angle of any size, in integers.

A power of two scales the angle to an integer. With a turn counted as 2**64, its product with what
one step is worth wraps round by whole turns, and what is left is right to 30 bits.
"""

import math

LARGE_ANGLE = 32
"""Below this, IREE's own sine and cosine are right to 1e-6."""
TINY_ANGLE = 2**-12
"""Below this, an angle is its own sine and tangent. IREE's are 1e-7 off, however small it is."""
RADIANS = math.tau / 2**64

_BAND_BITS = 8
_TURNS_PER_RADIAN = 0x28BE60DB9391054A7F09D5F47D4D377036D8A5664F10E410
"""2**192 / tau."""
_STEPS = [bits - 24 for bits in range(0, 129, _BAND_BITS)]
"""Each is half its band's last bit, since the logarithm may put an angle in the band above."""

BANDS_PER_LOGARITHM = 1 / math.log(2**_BAND_BITS)
SCALES = [2.0**-step for step in _STEPS]
WORTHS = [((_TURNS_PER_RADIAN >> (128 - step)) + 2**63) % 2**64 - 2**63 for step in _STEPS]
