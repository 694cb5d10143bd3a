"""Pack and Unpack, as changes of base along one axis."""

from __future__ import annotations

import math

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import I64, U8
from ....dialects.onnx import ops
from ...sizes import INT64_MAX, Size, bounded, ceil_div, equal
from ..builder import Aten, Tensor, aten_of
from .elements import result_dtype
from .registry import lowers
from .storage import unfolded
from .widening import Compute


def quotient(x: Tensor, divisor: Tensor) -> Tensor:
    """Of numbers that are not negative. For those, truncating is flooring, and cheaper."""
    return aten_of(x).div_tensor_mode(x, divisor, rounding_mode="trunc")


def digits(x: Tensor, base: int, count: int) -> Tensor:
    """Each number on the last axis becomes its `count` lowest digits, the lowest first."""
    if count == 1:
        return x
    powers = aten_of(x).constant([base**i for i in range(count)], x.dtype)
    return aten_of(x).flatten(quotient(aten_of(x).unsqueeze(x, -1), powers) % base, -2)


def numbers(x: Tensor, base: int, count: int) -> Tensor:
    """Each `count` digits on the last axis become one int64. Missing digits are zeros."""
    if count == 1:
        return x.to(I64)
    groups = ceil_div(x.size(-1), count)
    grouped = fitted(x, groups * count).reshape([*x.shape[:-1], groups, count])
    return aten_of(x).sum(
        grouped.to(I64) * aten_of(x).constant([base**i for i in range(count)], I64), [-1]
    )


def fitted(x: Tensor, size: Size, axis: int = -1) -> Tensor:
    """`x` with one axis cut, or filled up with zeros, to the given size."""
    aten, axis = aten_of(x), x.axis(axis)
    if (missing := size - x.size(axis)) == 0:
        return x
    if isinstance(missing, int) and missing < 0:
        return aten.slice(x, axis, 0, size)
    kept = x if isinstance(missing, int) else aten.slice(x, axis, 0, size)
    pads = [0, 0] * (x.rank - 1 - axis) + [0, bounded(size - kept.size(axis), 0)]
    shape = [*x.shape[:axis], size, *x.shape[axis + 1 :]]
    return aten.with_shape(aten.constant_pad_nd(kept, pads), shape)


def _grouping(op: ops.Pack | ops.Unpack) -> tuple[int, int, int]:
    """The radix, the codes in a group, and the bits that a group takes."""
    match op.bits, op.radix, op.group_size:
        case int(bits), None, None if 1 <= bits <= 8:
            return 2**bits, 1, bits
        case None, int(radix), int(size) if 2 <= radix <= 256 and 0 < size < 64:
            if radix**size > INT64_MAX:
                raise Invalid(f"has groups of {radix}**{size} values, which do not fit in int64")
            return radix, size, (radix**size - 1).bit_length()
        case _:
            raise Invalid("needs bits from 1 to 8, or else a radix from 2 to 256 and a group_size")


def _regrouped(x: Tensor, old_bits: int, new_bits: int) -> Tensor:
    """The same stream of bits, cut into fields of another width."""
    common = math.gcd(old_bits, new_bits)
    return numbers(digits(x, 2**common, old_bits // common), 2**common, new_bits // common)


def _resized(x: Tensor, axis: int, size: Size) -> list[Size]:
    return [size if index == x.axis(axis) else old for index, old in enumerate(x.shape)]


@lowers(ops.Pack, compute=Compute.STORED)
def pack(aten: Aten, op: ops.Pack, x: Tensor) -> Tensor:
    (radix, size, bits), dtype = _grouping(op), result_dtype(op)
    axes = x.axis(op.axis), x.rank - 1
    if x.numel == 0:  # There is nothing to split into blocks.
        length = ceil_div(ceil_div(x.size(op.axis), size) * bits, dtype.bits)
        return aten.zeros(_resized(x, op.axis, length), I64).to(dtype)
    words = _regrouped(numbers(aten.transpose(x, *axes), radix, size), bits, dtype.bits)
    return aten.transpose(words, *axes).to(dtype)


@lowers(ops.Unpack, compute=Compute.STORED)
def unpack(aten: Aten, op: ops.Unpack, x: Tensor, count: Tensor) -> Tensor:
    (radix, size, bits), codes = _grouping(op), bounded(count.as_size(), 0)
    axes = x.axis(op.axis), x.rank - 1
    words = ceil_div(ceil_div(codes, size) * bits, x.dtype.bits)
    aten.require(equal(x.size(op.axis), words), "the packed size must be that of `count` codes")
    if x.numel == 0:  # There is nothing to split into blocks.
        return aten.zeros(_resized(x, op.axis, codes), U8)
    groups = _regrouped(aten.transpose(unfolded(x).to(I64), *axes), x.dtype.bits, bits)
    return aten.transpose(aten.slice(digits(groups, radix, size), -1, 0, codes), *axes).to(U8)
