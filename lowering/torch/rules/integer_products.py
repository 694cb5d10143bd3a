"""Exact matrix products and convolutions of 8-bit integers.

They are taken in float32, a few hundred terms at a time, so that each partial sum is a whole
number below 2**24. That is many times faster than PyTorch's integer kernels, a GPU has none of
those, and not every target has float64.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from ....dialects.dtypes import F32, I32, I64, DType
from ....dialects.onnx import OnnxOp, ops
from ...sizes import Size, high, product
from ..builder import Aten, Tensor, aten_of
from .registry import lower_as, lowers
from .storage import unfolded

_MOST_PARTS = 64
_CONV_ATTRIBUTES = ("auto_pad", "dilations", "group", "kernel_shape", "pads", "strides")


def shifts(zero: Tensor | None) -> bool:
    """Whether a zero point may be other than 0."""
    return zero is not None and (zero.constant is None or bool(zero.constant.any()))


def less_zero(x: Tensor, zero: Tensor | None, dtype: DType) -> Tensor:
    return x.to(dtype) - zero.to(dtype) if zero and shifts(zero) else x.to(dtype)


def per_slice(parameter: Tensor, trailing: int, operand: Tensor) -> Tensor:
    """A vector with one value for each row or filter, ahead of `trailing` other axes."""
    if parameter.numel == 1 or (operand.sizes is not None and operand.rank == 1):
        return parameter.reshape([])
    return (
        aten_of(parameter).along(parameter, 0, trailing + 1) if parameter.rank == 1 else parameter
    )


class _Factor(NamedTuple):
    codes: Tensor
    zero: Tensor | None

    @property
    def largest(self) -> int:
        """A bound on the size of an element, once the zero point is taken off."""
        dtype, zero = self.codes.dtype, self.zero
        if zero is None:
            return max(dtype.max, -dtype.min)
        if zero.constant is None or not zero.constant.size:
            return dtype.max - dtype.min
        return max(dtype.max - int(zero.constant.min()), int(zero.constant.max()) - dtype.min)

    def part(self, axis: int, start: int, end: int) -> Tensor:
        """Centred, in float32."""
        codes = self.codes
        return less_zero(aten_of(codes).slice(codes, codes.axis(axis), start, end), self.zero, F32)


def _most_terms(a: _Factor, b: _Factor) -> int:
    return 2**24 // (a.largest * b.largest)


def _in_parts(count: Size, most: int, part: Callable[[int, int], Tensor]) -> Tensor | None:
    """The int32 sum of `part(start, end)` over even cuts of `count`, unless they are too many."""
    if not isinstance(count, int) or not 0 < count <= most * _MOST_PARTS:
        return None
    parts = -(-count // most)
    cuts = [count * index // parts for index in range(parts + 1)]
    return reduce(Tensor.__add__, [part(*ends).to(I32) for ends in pairwise(cuts)])


def integer_matmul(
    a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None
) -> Tensor:
    """As MatMulInteger, in int32 that wraps round. Float operands give float32."""
    left = _Factor(a, a_zero and per_slice(a_zero, 1, a))
    right = _Factor(unfolded(b), b_zero and per_slice(b_zero, 0, b))

    def times(x: Tensor, y: Tensor) -> Tensor:
        return lower_as(aten_of(a), ops.MatMul, x, y)

    def whole(dtype: DType) -> Tensor:
        return times(less_zero(*left, dtype), less_zero(*right, dtype))

    if a.dtype.is_float or b.dtype.is_float:
        return whole(F32)
    if aten_of(a).decomposed("multiplies_integers"):
        return whole(I32)
    rows = -2 if b.sizes is not None and b.rank > 1 else -1
    terms = b.size(rows) if b.sizes is not None and isinstance(b.size(rows), int) else a.size(-1)
    if high(terms) <= (most := _most_terms(left, right)):
        return whole(F32).to(I32)
    if b.sizes is None or a.sizes is None:
        return whole(I32)
    left = left._replace(codes=aten_of(a).with_shape(a, [*a.shape[:-1], terms]))

    def part(start: int, end: int) -> Tensor:
        return times(left.part(-1, start, end), right.part(rows, start, end))

    return _in_parts(terms, most, part) or whole(I32)


@lowers(ops.MatMulInteger)
def matmul_integer(
    aten: Aten, op: OnnxOp, a: Tensor, b: Tensor, a_zero: Tensor | None, b_zero: Tensor | None
) -> Tensor:
    return integer_matmul(a, b, a_zero, b_zero)


@lowers(ops.ConvInteger)
def conv_integer(
    aten: Aten, op: OnnxOp, x: Tensor, w: Tensor, x_zero: Tensor | None, w_zero: Tensor | None
) -> Tensor:
    """The zero point is taken off first, so that the convolution's padding stands for it."""
    image = _Factor(x, x_zero and x_zero.reshape([]))
    filters = _Factor(unfolded(w), w_zero and per_slice(w_zero, w.rank - 1, w))
    attributes = {key: op.attribute(key) for key in _CONV_ATTRIBUTES}
    groups, channels, area = attributes["group"], w.size(1), product(w.shape[2:])

    def convolved(x: Tensor, w: Tensor) -> Tensor:
        total = lower_as(aten, ops.Conv, x, w, **attributes)
        return aten.round(total) if total.dtype.is_float else total  # Not every algorithm is exact.

    def part(start: int, end: int) -> Tensor:
        if groups == 1 or end - start == channels:
            inputs = image.part(1, start * groups, end * groups)
        else:
            assert isinstance(channels, int)
            picks = [group * channels + i for group in range(groups) for i in range(start, end)]
            inputs = less_zero(aten.index_select(x, 1, aten.constant(picks, I64)), image.zero, F32)
        return convolved(inputs, filters.part(1, start, end))

    x = aten.with_shape(x, [None, channels * groups, *[None] * (w.rank - 2)])
    image = image._replace(codes=x)
    if groups == 1 and aten.decomposed("multiplies_integers"):
        return convolved(less_zero(*image, I32), less_zero(*filters, I32))
    most = _most_terms(image, filters) // max(high(area), 1)
    total = _in_parts(channels, int(most), part)
    return total or convolved(less_zero(*image, I64), less_zero(*filters, I64)).to(I32)
