"""Size arithmetic on polynomials, in a canonical form: sizes worked out in two ways come out equal.

A condition is a polynomial whose value is 0 or 1.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import NamedTuple

from .polynomials import Monomial, Polynomial

ZERO, ONE = Polynomial.of(0), Polynomial.of(1)
_MOST_BROADCAST = 24
"""A broadcast of more sizes forgets which they are, or a chain would take quadratic time."""


def floor_divide(dividend: Polynomial, divisor: Polynomial) -> Polynomial:
    if (exact := dividend.quotient(divisor)) is not None:
        return exact
    if (step := divisor.constant) is not None and step > 0:
        return _by_constant(dividend, step)
    low, high = dividend.bounds()
    bounds = (0, high) if min(low, divisor.bounds()[0]) >= 0 else (-math.inf, math.inf)
    return Polynomial.applied("//", (dividend, divisor), *bounds)


def _by_constant(dividend: Polynomial, step: int) -> Polynomial:
    """The whole multiples are taken out, and what is left is put in lowest terms."""
    whole: dict[Monomial, int] = {}
    left: dict[Monomial, int] = {}
    for monomial, coefficient in dividend.terms.items():
        if coefficient % step == 0:
            whole[monomial] = coefficient // step
        elif monomial:
            left[monomial] = coefficient
    carry, offset = divmod(dividend.terms.get((), 0), step)
    taken_out = Polynomial(whole) + Polynomial.of(carry if offset else 0)
    if not left:
        return taken_out
    common = math.gcd(step, *left.values())
    step, offset = step // common, Polynomial.of(offset // common)
    rest = Polynomial({monomial: coefficient // common for monomial, coefficient in left.items()})
    inner = rest.arguments_of("//")
    if inner and (inner_step := inner[1].constant) is not None and inner_step > 0:
        return taken_out + _by_constant(inner[0] + offset * inner[1], step * inner_step)
    rest += offset
    bounds = [end if math.isinf(end) else end // step for end in rest.bounds()]
    return taken_out + Polynomial.applied("//", (rest, Polynomial.of(step)), *bounds)


def remainder(dividend: Polynomial, divisor: Polynomial) -> Polynomial:
    return dividend - floor_divide(dividend, divisor) * divisor


def _is_at_most(first: Polynomial, second: Polynomial) -> bool:
    if second in first.arguments_of("min") or first in second.arguments_of("max"):
        return True
    return (second - first).bounds()[0] >= 0


def maximum(first: Polynomial, second: Polynomial) -> Polynomial:
    if _is_at_most(second, first):
        return first
    if _is_at_most(first, second):
        return second
    bounds = map(max, first.bounds(), second.bounds())
    return Polynomial.applied("max", frozenset((first, second)), *bounds)


def minimum(first: Polynomial, second: Polynomial) -> Polynomial:
    if _is_at_most(first, second):
        return first
    if _is_at_most(second, first):
        return second
    bounds = map(min, first.bounds(), second.bounds())
    return Polynomial.applied("min", frozenset((first, second)), *bounds)


def less(first: Polynomial, second: Polynomial) -> Polynomial:
    if _is_at_most(second, first):
        return ZERO
    if _is_at_most(first + ONE, second):
        return ONE
    return Polynomial.applied("<0", (first - second,), 0, 1)


def equal(first: Polynomial, second: Polynomial) -> Polynomial:
    difference = first - second
    if difference == ZERO or not _may_be_zero(difference):
        return ONE if difference == ZERO else ZERO
    return Polynomial.applied("=0", frozenset((difference, second - first)), 0, 1)


def _may_be_zero(value: Polynomial) -> bool:
    low, high = value.bounds()
    step = math.gcd(*(coefficient for monomial, coefficient in value.terms.items() if monomial))
    return low <= 0 <= high and (not step or value.terms.get((), 0) % step == 0)


def select(condition: Polynomial, then: Polynomial, otherwise: Polynomial) -> Polynomial:
    if condition.constant is not None or then == otherwise:
        return otherwise if condition == ZERO else then
    if (zeros := condition.arguments_of("=0")) and (then - otherwise).quotient(zeros[0]):
        return otherwise  # Where the condition holds, the two are equal.
    ends = (*then.bounds(), *otherwise.bounds())
    return Polynomial.applied("if", (condition, then, otherwise), min(ends), max(ends))


def _parts_that_are_one(size: Polynomial) -> frozenset[Polynomial]:
    """The parts of a size that are all 1 just when it is 1."""
    if members := size.arguments_of("broadcast"):
        return frozenset(part for member in members for part in _parts_that_are_one(member))
    unclamped = [side for side in size.arguments_of("min") if side.bounds()[0] < 2]
    if len(unclamped) == 1:
        return _parts_that_are_one(unclamped[0])
    if len(size.factors) > 1 and all(unknown.low >= 0 for unknown in size.factors):
        factors = [Polynomial({(unknown,): 1}) for unknown in size.factors]
        return frozenset(part for factor in factors for part in _parts_that_are_one(factor))
    return frozenset(() if size == ONE else (size,))


def may_broadcast(size: Polynomial, other: Polynomial) -> bool:
    """Whether `size` can be 1 while `other` is not."""
    if size == other or not _may_be_zero(size - ONE):
        return False
    return not _parts_that_are_one(other) <= _parts_that_are_one(size)


def broadcast(first: Polynomial, second: Polynomial) -> Polynomial:
    """For two sizes that are equal unless one of them is 1."""
    whole = [a for a, b in ((first, second), (second, first)) if not may_broadcast(a, b)]
    if whole:
        return min(whole, key=_newest_unknown)
    members = [x for size in (first, second) for x in size.arguments_of("broadcast") or [size]]
    high = max(first.bounds()[1], second.bounds()[1], 1)
    if len(members) > _MOST_BROADCAST:
        return Polynomial.applied("long broadcast", frozenset((first, second)), 0, high)
    return Polynomial.applied("broadcast", frozenset(members), 0, high)


def _newest_unknown(size: Polynomial) -> int:
    """Of two equal sizes, the one that says less of how it came about matches more of the rest."""
    return max((unknown.age for monomial in size.terms for unknown in monomial), default=-1)


def _negated(test: Callable[[Polynomial, Polynomial], Polynomial]) -> Callable[..., Polynomial]:
    def opposite(first: Polynomial, second: Polynomial) -> Polynomial:
        return ONE - test(first, second)

    return opposite


_FUNCTIONS: dict[str, Callable[..., Polynomial]] = {
    "add.int": operator.add,
    "sub.int": operator.sub,
    "mul.int": operator.mul,
    "floordiv.int": floor_divide,
    "remainder.int": remainder,
    "prim.max.int": maximum,
    "prim.min.int": minimum,
    "eq.int": equal,
    "lt.int": less,
    "ne.int": _negated(equal),
    "ge.int": _negated(less),
    "select": select,
    "broadcast": broadcast,
}


class Meaning(NamedTuple):
    """A size or a condition, in terms of the sizes of the inputs."""

    exact: Polynomial
    assumed: Polynomial
    """With sizes of one name taken to be equal. It only decides whether to write a broadcast."""

    @staticmethod
    def unknown(least: float, most: float) -> Meaning:
        return Meaning(value := Polynomial.unknown(least, most), value)

    @staticmethod
    def of(number: int) -> Meaning:
        return Meaning(value := Polynomial.of(number), value)

    @staticmethod
    def applied(key: str, *operands: Meaning) -> Meaning:
        function, (exact, assumed) = _FUNCTIONS[key], zip(*operands)
        result = function(*exact).shortened()
        if all(map(operator.is_, exact, assumed)):
            return Meaning(result, result)
        return Meaning(result, function(*assumed).shortened())
