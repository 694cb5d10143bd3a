"""Which operands of an op are broadcast, where a size that is only known at run time may be 1."""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.diagnostics import Invalid
from ...sizes import Size, broadcast_size, may_broadcast, same


def can_broadcast(size: Size, wanted: Size, strict: bool) -> bool:
    """With `strict`, only a size that is known to be 1 does."""
    if same(size, wanted):
        return False
    return size == 1 or (not strict and not isinstance(size, int) and may_broadcast(size, wanted))


def _joint_size(first: Size, second: Size, strict: bool) -> Size:
    if first == 1 or second == 1:
        return second if first == 1 else first
    if isinstance(first, int) and isinstance(second, int) and first != second:
        raise Invalid(f"cannot broadcast sizes {first} and {second}")
    if isinstance(second, int):
        return second
    if not can_broadcast(first, second, strict):
        return first
    return broadcast_size(first, second) if can_broadcast(second, first, strict) else second


def joint_shape(shapes: Sequence[Sequence[Size]], strict: bool) -> list[Size]:
    result: list[Size] = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis in range(-len(shape), 0):
            result[axis] = _joint_size(result[axis], shape[axis], strict)
    return result
