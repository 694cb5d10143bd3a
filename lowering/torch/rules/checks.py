"""Assertions on run-time values that ONNX forbids, and that would otherwise give a result."""

from __future__ import annotations

from collections.abc import Sequence

from ....dialects.dtypes import I64
from ...sizes import Size, both, bounded, less
from ..builder import Aten, Tensor, aten_of
from .elements import from_front

OUTSIDE = "an index is outside its axis"


def require_none(faults: Tensor, message: str) -> None:
    """Of a tensor of booleans."""
    aten = aten_of(faults)
    count = aten.with_shape(aten.sum(faults.to(I64), None), []) if faults.sizes != () else faults
    aten.require(count.to(I64).eq(0).as_condition(), message)


def require_within(x: Tensor, start: Size, end: Size, message: str) -> None:
    """Each element of an integer tensor must be at least `start`, and less than `end`."""
    aten = aten_of(x)
    if x.literal is not None and x.literal.data is not None:
        known = x.literal.to_array()
        numbers: Sequence[Size] = [int(known.min()), int(known.max())] if known.size else []
    elif x.items is not None:
        numbers = x.ints()
    else:
        require_none((x.to(I64) < start) | (x.to(I64) >= end), message)
        return
    for number in numbers:
        aten.require(both(less(start - 1, number), less(number, end)), message)


def require_axes(aten: Aten, axes: Sequence[Size], rank: int) -> None:
    """A known one is checked where it is used."""
    for axis in axes:
        if not isinstance(axis, int):
            aten.require(both(less(-rank - 1, axis), less(axis, rank)), "an axis must be in range")


def as_length(aten: Aten, size: Size) -> Size:
    """A number that an operand gives as the size of an axis."""
    aten.require(less(-1, size), "a size must not be negative")
    return bounded(size, 0)


def inside_axis(indices: Tensor, size: Size) -> Tensor:
    """The model's own indices, for an op that checks them in PyTorch but may not on a target."""
    return aten_of(indices).decomposed("inside_axis", indices, size) or indices


def positions(indices: Tensor, size: Size) -> Tensor:
    """As `inside_axis`, for indices of which negative ones count from the end."""
    return inside_axis(from_front(indices, size), size)


def signed_indices(indices: Tensor, size: Size) -> Tensor:
    """As `inside_axis`, for an op that counts negative indices from the end by itself."""
    return positions(indices, size) if "inside_axis" in aten_of(indices).decompositions else indices


def checked_positions(indices: Tensor, size: Size) -> Tensor:
    """As `inside_axis`, for an op that would take a negative index, or one in the next row."""
    require_within(indices, 0, size, OUTSIDE)
    return inside_axis(indices, size)


def divisor(x: Tensor) -> Tensor:
    """PyTorch refuses to divide an integer by zero, but a target may not."""
    return (x.dtype.is_integer and aten_of(x).decomposed("divisor", x)) or x


def require_summable(aten: Aten, value: Size, message: str) -> None:
    """A few such run-time integers can be added up without wrapping round."""
    if not isinstance(value, int):
        aten.require(less(-(2**61), value), message)
        aten.require(less(value, 2**61), message)
