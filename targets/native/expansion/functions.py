"""Elementary functions of float32, as arithmetic that is the same for scalars and for vectors.

Each is within a few units in the last place, saturates, and keeps a NaN. The coefficients are
least-squares fits at Chebyshev nodes, reweighted to even out the relative error.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from ....dialects.dtypes import F32, F64, I32, I64
from ....lowering.loops.program.expressions import Expr, make
from ..schedules.vectors import across_lanes

_EXP = (1.0, 0.500000001, 0.166665769, 0.0416664647, 0.00836319738, 0.00139336762)
_SINE = (1.0, -0.166666667, 0.00833333277, -0.000198410866, 2.75364663e-06, -2.40802162e-08)
_TANH = (
    (1.0, 0.133839807, 0.00349899656, 2.06612707e-05, 1.34198334e-08),
    (1.0, 0.467173022, 0.0258902082, 0.000329103917, 7.80473403e-07),
)
_ERF = (
    (1.12837917, 0.18987969, 0.0526793328, 0.00374284618, 0.00028433938, 2.05388408e-06),
    (1.0, 0.501609436, 0.113891452, 0.0149240207, 0.00115693349, 3.81022884e-05),
)
_LN2_HEAD, _PI_HEAD = 0.693359375, 3.1415926814079285
"""With so few bits that their products with whole numbers are exact."""
_PI_TAIL = -2.7818135228334233e-08
_ROUNDER = 1.5 * 2**23
"""Adding it rounds to a whole number, which is then in the lowest bits."""
_PEAK = math.pi / 2 - 2.0**-12
"""From here a sine rounds to 1."""
_LARGEST_ANGLE = 2.0**22


def at_least(x: Expr, bound: Expr | float) -> Expr:
    """One instruction, where `bound` is no NaN."""
    return x.compare("olt", bound).select(bound, x)


def at_most(x: Expr, bound: Expr | float) -> Expr:
    return x.compare("ogt", bound).select(bound, x)


def _bits(x: Expr) -> Expr:
    return x.cast("bitcast", I32)


class Functions:
    def __init__(self, has_fma: bool) -> None:
        self._has_fma = has_fma

    def by_name(self) -> dict[str, Callable[[Expr], Expr]]:
        names = ("exp", "expm1", "log", "log1p", "tanh", "erf", "sin", "cos")
        return {f"math.{name}": getattr(self, name) for name in names}

    def _fma(self, x: Expr, y: Expr | float, z: Expr | float) -> Expr:
        return x.apply("math.fma", y, z) if self._has_fma else x * y + z

    def _polynomial(self, x: Expr, coefficients: Sequence[float]) -> Expr:
        total = x.like(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            total = self._fma(total, x, coefficient)
        return total

    def exp(self, x: Expr) -> Expr:
        """2**n * e**r. The power is applied in halves, to reach subnormals and infinity."""
        x = at_most(at_least(x, -176.0), 89.0)
        shifted = self._fma(x, 1 / math.log(2), _ROUNDER)
        n = shifted - _ROUNDER
        r = self._fma(n, _LN2_HEAD - math.log(2), self._fma(n, -_LN2_HEAD, x))
        biased = _bits(shifted) - (0x4B400000 - 254)
        half = biased >> 1
        first, second = ((each << 23).cast("bitcast", F32) for each in (half, biased - half))
        return self._fma(self._polynomial(r, _EXP), r, 1.0) * first * second

    def expm1(self, x: Expr) -> Expr:
        is_small = x.apply("math.absf").compare("olt", math.log(2) / 2)
        return is_small.select(x * self._polynomial(x, _EXP), self.exp(x) - 1.0)

    def log(self, x: Expr) -> Expr:
        """e * ln 2 + 2 atanh((m - 1) / (m + 1)), for x = m * 2**e and m near 1."""
        is_tiny = x.compare("olt", 2.0**-126)
        bits = _bits(is_tiny.select(x * 2.0**23, x))
        power = (bits - 0x3F3504F3).apply("arith.shrsi", 23)
        f = (bits - (power << 23)).cast("bitcast", F32) - 1.0
        e = power.cast("sitofp", F32) - is_tiny.select(x.like(23.0), 0.0)
        s = f / (f + 2.0)
        rest = s * s * self._polynomial(s * s, (2 / 3, 2 / 5, 2 / 7, 2 / 9))
        near_one = self._fma(s, rest - f, f)
        result = self._fma(e, _LN2_HEAD, self._fma(e, math.log(2) - _LN2_HEAD, near_one))
        result = x.compare("oeq", 0.0).select(-math.inf, result)
        result = x.compare("olt", 0.0).select(math.nan, result)
        return x.compare("olt", math.inf).select(result, x)

    def log1p(self, x: Expr) -> Expr:
        """The quotient undoes the rounding of 1 + x."""
        u = x + 1.0
        is_itself = u.compare("oeq", 1.0) | u.compare("oeq", math.inf)
        return is_itself.select(x, self.log(u) * (x / (u - 1.0)))

    def _saturating(self, x: Expr, limit: float, fraction: Sequence[Sequence[float]]) -> Expr:
        """At the limit the fraction is safely beyond 1."""
        x = at_most(at_least(x, -limit), limit)
        above, below = (self._polynomial(x * x, each) for each in fraction)
        return at_most(at_least(x * above / below, -1.0), 1.0)

    def tanh(self, x: Expr) -> Expr:
        return self._saturating(x, 10.6, _TANH)

    def erf(self, x: Expr) -> Expr:
        return self._saturating(x, 4.4, _ERF)

    def sin(self, x: Expr) -> Expr:
        return self._wave(x, "math.sin", 0.0)

    def cos(self, x: Expr) -> Expr:
        return self._wave(x, "math.cos", 0.5)

    def _wave(self, x: Expr, name: str, half_turns: float) -> Expr:
        """The angle is reduced in float64. A huge one is left to the C library."""
        wide = x.cast("extf", F64)
        shifted = self._fma(wide, 1 / math.pi, half_turns) + 1.5 * 2**52
        k = 1.5 * 2**52 - shifted + half_turns
        r = self._fma(k, _PI_TAIL, self._fma(k, _PI_HEAD, wide)).cast("truncf", F32)
        sign = shifted.cast("bitcast", I64).cast("trunci", I32) << 31
        size = r.apply("math.absf")
        height = at_most(size * self._polynomial(r * r, _SINE), 1.0)
        height = size.compare("ogt", _PEAK).select(1.0, height).apply("math.copysign", r)
        near = (_bits(height) ^ sign).cast("bitcast", F32)
        near = near if half_turns else x.compare("oeq", 0.0).select(x, near)
        is_huge = x.apply("math.absf").compare("ogt", _LARGEST_ANGLE)
        either = is_huge.select(x.apply(name), near)
        if x.lanes & x.lanes - 1:
            return either
        any_huge = across_lanes("arith.ori", is_huge) if x.lanes else is_huge
        return make("if", F32, any_huge, either, near)
