"""Indices and divisors, which compiled code does not check.

Each is also made harmless, since IREE drops assertions from optimization level 2 on.
"""

from __future__ import annotations

from .....lowering.sizes import Size, equal, maximum, negation
from .....lowering.torch.builder import Aten, Tensor
from .....lowering.torch.rules.checks import OUTSIDE, require_none, require_within

_BY_ZERO = "an integer is divided by zero"


def inside_axis(aten: Aten, indices: Tensor, size: Size) -> Tensor | None:
    require_within(indices, 0, size, OUTSIDE)
    is_settled = indices.literal is not None and isinstance(size, int)
    return None if is_settled else aten.clamp(indices, 0, maximum(size - 1, 0))


def divisor(aten: Aten, x: Tensor) -> Tensor | None:
    if x.literal is not None and x.literal.data is not None and x.literal.to_array().all():
        return None
    if x.items is not None:
        for number in x.ints():
            aten.require(negation(equal(number, 0)), _BY_ZERO)
        return None
    require_none(x.eq(0), _BY_ZERO)
    return aten.choose(x.eq(0), 1, x)
