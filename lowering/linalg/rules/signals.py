"""The Fourier transform. Complex numbers, which no tensor here holds, are two real tensors."""

from __future__ import annotations

import math
from typing import NamedTuple

from ...sizes import Size, minimum
from ..builder import Element, Linalg, Tensor
from ..builder.maps import Axes
from ..builder.values import replaced
from .registry import lowers
from .shapes import stack

TAKE_COMPLEX = ("fft_fft", "view_as_real")


class Complex(NamedTuple):
    real: Tensor
    imaginary: Tensor


@lowers("complex")
def from_parts(b: Linalg, real: Tensor, imaginary: Tensor) -> Complex:
    shape = b.joint_shape(real.shape, imaginary.shape)
    return Complex(b.broadcast(real, shape), b.broadcast(imaginary, shape))


@lowers("view_as_real")
def to_parts(b: Linalg, x: Complex) -> Tensor:
    return stack(b, x, -1)


@lowers("fft_fft")
def fft(b: Linalg, x: Complex | Tensor, given: Size | None, dim: int, norm: str | None) -> Complex:
    """By its definition, with each factor looked up in a table of one turn."""
    parts = x if isinstance(x, Complex) else Complex(x, b.full(x.shape, 0, x.dtype))
    shape, dtype, axis = parts.real.shape, parts.real.dtype, parts.real.axis(dim)
    length, rank = shape[axis] if given is None else given, len(shape)
    read: Axes = tuple(replaced(range(rank), axis, rank))
    inputs = [(part.slice(axis, 0, minimum(length, shape[axis])), read) for part in parts]

    def factor(function: str, at: Element) -> Element:
        value = (at.to(dtype) / length * -math.tau).op(function)
        if norm in ("forward", "ortho"):
            return value / (value.like(length) if norm == "forward" else value.like(length).sqrt())
        return value

    cosines = b.generate([length], lambda i: factor("math.cos", i[0]))
    sines = b.generate([length], lambda i: factor("math.sin", i[0]))

    def transformed(is_real: bool) -> Tensor:
        def add(values: list[Element]) -> Element:
            real, imaginary, total = values
            turn = b.position(axis) * b.position(rank) % length
            cos, sin = cosines[turn], sines[turn]
            return total + (
                real * cos - imaginary * sin if is_real else real * sin + imaginary * cos
            )

        zeros = b.full(replaced(shape, axis, length), 0, dtype)
        return b.accumulate(inputs, zeros, tuple(range(rank)), add)

    return Complex(transformed(True), transformed(False))
