"""Random numbers. Each is a hash of its position and of a seed that its op asks the runtime for."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial

from xdsl.dialects.func import CallOp

from ....dialects.dtypes import BF16, F16, F32, F64, I32, I64, U64, DType
from ....dialects.functions import NEXT_SEED
from ...sizes import Size, less
from ..builder import Element, Linalg, Tensor
from ..builder.loops import search
from ..builder.types import computed, scalar_type
from .registry import lowers, replaceable
from .running_totals import scan
from .slices import flat_position
from .sorting import topk

Distribution = Callable[[Element, DType], Element]
"""From 64 random bits to a number of that type."""
_DIGITS = {BF16: 8, F16: 11, F32: 24, F64: 53}
_GOLDEN_RATIO = 0x9E3779B97F4A7C15


@replaceable
def next_seed(b: Linalg) -> Element:
    b.block.add_op(call := CallOp(NEXT_SEED, [], [scalar_type(U64)]))
    call.location = b.location
    return Element(b, U64, call.results[0])


def _mixed(bits: Element) -> Element:
    """The hash of SplitMix64."""
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return bits ^ bits >> 31


def _uniform(bits: Element, dtype: DType) -> Element:
    """With no more digits than the type has, so that none rounds up to 1."""
    digits = _DIGITS[dtype]
    whole = (bits >> 64 - digits).to(I64 if dtype is F64 else I32)
    return (whole.to(computed(dtype)) * 2.0**-digits).to(dtype)


def _exponential(bits: Element, dtype: DType) -> Element:
    return -(1 - _uniform(bits, dtype)).log()


def _normal(bits: Element, dtype: DType) -> Element:
    """Box and Muller's."""
    wide = computed(dtype)
    angle = _uniform(_mixed(bits) if wide is F64 else bits << 32, wide) * math.tau
    return ((2 * _exponential(bits, wide)).sqrt() * angle.op("math.cos")).to(dtype)


def _drawn(
    distribution: Distribution, b: Linalg, shape: Sequence[Size], dtype: DType | None, *_: object
) -> Tensor:
    key = _mixed(next_seed(b) ^ b.seed % 2**64 if b.seed else next_seed(b))
    shape = [*map(b.as_length, shape)]

    def number(i: list[Element]) -> Element:
        counter = flat_position(b, i, shape).to(U64) + 1
        return distribution(_mixed(key + counter * _GOLDEN_RATIO), dtype or F32)

    return b.generate(shape, number)


def _drawn_like(
    distribution: Distribution, b: Linalg, x: Tensor, dtype: DType | None, *_: object
) -> Tensor:
    return _drawn(distribution, b, x.shape, dtype or x.dtype)


for _key, _distribution in (("rand", _uniform), ("randn", _normal)):
    lowers(_key)(partial(_drawn, _distribution))
    lowers(f"{_key}_like")(partial(_drawn_like, _distribution))


@lowers("multinomial")
def multinomial(b: Linalg, weights: Tensor, count: Size, replacement: bool, *_: object) -> Tensor:
    *batch, classes = weights.shape
    weights, shape = b.convert(weights, F64), [*batch, count]
    b.require_all(lambda v: (v >= 0) & (v < math.inf), weights, "a chance is no number from 0 up")
    b.require(less(0, classes), "there must be a class to draw")
    sums = scan(b, weights, len(batch), operator.add)
    totals = sums.slice(len(batch), classes - 1, 1)
    b.require_all(lambda v: v > 0, totals, "the chances must not all be 0")
    if not replacement:  # The first to ring, of clocks whose rates are the weights.
        times = b.map(Element.__truediv__, _drawn(_exponential, b, weights.shape, F64), weights)
        return topk(b, times, count, -1, False)[1]

    def chosen(share: Element, total: Element) -> Element:
        row = b.positions(len(batch))
        return search(b, 0, classes, lambda at: sums[*row, at] > share * total)

    return b.map(chosen, _drawn(_uniform, b, shape, F64), totals)
