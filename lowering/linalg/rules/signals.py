"""The Fourier transform. Complex numbers, which no tensor here holds, are two real tensors."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from ....dialects.dtypes import F64, I64
from ...sizes import Size, bounded, equal, less, minimum, product
from ..builder import Element, Linalg, Tensor, where
from ..builder.control import branch
from ..builder.loops import as_size, bit_length, doubling
from .registry import lowers, replaceable
from .shapes import flip, stack, transpose

E = Element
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


def _unit_circle(b: Linalg, count: Size, like: Tensor, turns: Callable[[E], E]) -> Tensor:
    """Points clockwise from 1, as a row of real and a row of imaginary parts."""

    def part(i: list[Element]) -> Element:
        angle = turns(i[1].to(I64)) * -math.tau
        return where(i[0].eq(0), angle.op("math.cos"), angle.op("math.sin")).to(like.dtype)

    return b.generate([2, count], part)


def _times(x: Callable[[E], E], factors: Tensor, at: Element, part: Element) -> Element:
    """One part of a complex product. `x` gives a part of the first factor."""
    crossed = x(1 - part) * factors[1, at]
    return x(part) * factors[0, at] + where(part.eq(0), -crossed, crossed)


def _radix_two(b: Linalg, x: Tensor) -> Tensor:
    """Stockham's transform of [batch, part, time], whose length is a power of two."""
    length = x.shape[2]
    roots = _unit_circle(b, length, x, lambda n: n.to(F64) / length)

    def stage(span: Size, x: Tensor) -> Tensor:
        def butterfly(i: list[Element]) -> Element:
            batch, part, at = i
            even = ((at >> 1) & -span) + (at & span - 1)
            root = (at & 2 * span - 1) * (length // (2 * span))
            odd = _times(lambda p: x[batch, p, even + length // 2], roots, root, part)
            return x[batch, part, even] + odd

        return b.generate(x.shape, butterfly)

    return doubling(b, length, x, stage)


def _by_chirps(b: Linalg, x: Tensor, longer: Size) -> Tensor:
    """Bluestein's transform of any length: a convolution, by transforms of a power of two."""
    batch, _, length = x.shape
    chirp = _unit_circle(b, length, x, lambda n: (n * n % (2 * length)).to(F64) / (2 * length))

    def product_of(x: Tensor, factors: Tensor, count: Size, swapped: bool = False) -> Tensor:
        def element(i: list[Element]) -> Element:
            return _times(lambda p: x[i[0], 1 - p if swapped else p, i[2]], factors, i[2], i[1])

        return b.generate([batch, 2, count], element)

    def kernel(i: list[Element]) -> Element:
        distance = i[2].min(longer - i[2])
        value = chirp[i[1], distance.min(length - 1)] / longer
        return where(distance < length, where(i[1].eq(0), value, -value), 0)

    response = _radix_two(b, b.generate([1, 2, longer], kernel)).reshape([2, longer])
    spectrum = _radix_two(b, _fitted(product_of(x, chirp, length), longer))
    # The inverse transform is the forward one, with the parts swapped before and after.
    convolved = _radix_two(b, flip(b, product_of(spectrum, response, longer), [1]))
    return product_of(convolved, chirp, length, swapped=True)


def _fitted(x: Tensor, length: Size) -> Tensor:
    """Cut, or padded with zeros, on the last axis."""
    kept = minimum(length, x.shape[-1])
    padded = x.slice(x.rank - 1, 0, kept).padded([(0, bounded(length - kept, 0))], 0)
    return padded.with_shape([*x.shape[:-1], length])


def _power_of_two(b: Linalg, least: Size) -> Size:
    if isinstance(least, int):
        return 1 << (least - 1).bit_length()
    return as_size(b.element(1, I64) << bit_length(b.element(least - 1)))


@replaceable
def spectrum(b: Linalg, x: Tensor) -> Tensor:
    """The transform of [batch, part, time]."""
    length = x.shape[2]
    is_power = equal(_power_of_two(b, length), length)
    longer = _power_of_two(b, 2 * length - 1)
    return branch(b, is_power, lambda: _radix_two(b, x), lambda: _by_chirps(b, x, longer))


@lowers("fft_fft")
def fft(b: Linalg, x: Complex | Tensor, given: Size | None, dim: int, norm: str | None) -> Complex:
    parts = x if isinstance(x, Complex) else Complex(x, b.full(x.shape, 0, x.dtype))
    signal = stack(b, [transpose(b, part, dim, -1) for part in parts], -2)
    *batch, _, size = signal.shape
    b.require(less(0, length := size if given is None else given), "a transform needs points")
    length = bounded(length, 1)
    result = _fitted(signal.reshape([product(batch), 2, size]), length)
    result = result if result.is_empty else spectrum(b, result)
    if norm in ("forward", "ortho"):
        scale = b.element(length, result.dtype)
        result = b.map(lambda v: v / (scale if norm == "forward" else scale.sqrt()), result)
    real, imaginary = (result.slice(1, part, 1).reshape([*batch, length]) for part in range(2))
    return Complex(transpose(b, real, dim, -1), transpose(b, imaginary, dim, -1))
