"""Polynomials with integer coefficients, over unknowns that each have a range."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from itertools import count
from weakref import WeakValueDictionary

_MAX_TERMS = 24
_MAX_DEGREE = 12
_HUGE = 2**64
"""A bound beyond this says nothing, and in a chain of squares would fill the memory."""
_AGES = count()
_APPLIED: WeakValueDictionary[Hashable, Unknown] = WeakValueDictionary()


class Unknown:
    """An integer between two bounds. One that is a function of polynomials is made only once."""

    __slots__ = ("__weakref__", "age", "arguments", "function", "high", "low")

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high, self.age = low, high, next(_AGES)
        self.function = ""
        self.arguments: Iterable[Polynomial] = ()

    def __lt__(self, other: Unknown) -> bool:
        return self.age < other.age


Monomial = tuple[Unknown, ...]
Arguments = tuple["Polynomial", ...] | frozenset["Polynomial"]
"""A set where their order does not matter."""


class Polynomial:
    """Two that compare equal have the same value. One that grows too long becomes an unknown."""

    __slots__ = ("_hash", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms, self._hash = terms, 0

    @staticmethod
    def of(number: int) -> Polynomial:
        return Polynomial({(): number} if number else {})

    @staticmethod
    def unknown(low: float, high: float) -> Polynomial:
        return Polynomial({(Unknown(low, high),): 1})

    @staticmethod
    def applied(function: str, arguments: Arguments, low: float, high: float) -> Polynomial:
        """What no polynomial can spell. The bounds must follow from the arguments alone."""
        if low == high:
            return Polynomial.of(int(low))
        if (unknown := _APPLIED.get((function, arguments))) is None:
            unknown = _APPLIED[function, arguments] = Unknown(low, high)
            unknown.function, unknown.arguments = function, arguments
        return Polynomial({(unknown,): 1})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        self._hash = self._hash or hash(frozenset(self.terms.items()))
        return self._hash

    @property
    def constant(self) -> int | None:
        terms = self.terms
        return 0 if not terms else terms.get(()) if len(terms) == 1 else None

    @property
    def factors(self) -> Monomial:
        """The unknowns of which it is the plain product, if it is one."""
        if len(self.terms) != 1:
            return ()
        ((monomial, coefficient),) = self.terms.items()
        return monomial if coefficient == 1 else ()

    def arguments_of(self, function: str) -> list[Polynomial]:
        """The arguments, if it is that function of them."""
        factors = self.factors
        is_call = len(factors) == 1 and factors[0].function == function
        return list(factors[0].arguments) if is_call else []

    def bounds(self) -> tuple[float, float]:
        low = high = 0
        for monomial, coefficient in self.terms.items():
            least = most = coefficient
            for unknown in monomial:
                ends = [
                    a and b and a * b for a in (least, most) for b in (unknown.low, unknown.high)
                ]
                least, most = min(ends), max(ends)
            least = -math.inf if least < -_HUGE else min(least, _HUGE)
            most = math.inf if most > _HUGE else max(most, -_HUGE)
            low, high = low + least, high + most
        return low, high

    def __add__(self, other: Polynomial) -> Polynomial:
        return self._plus(other, 1)

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self._plus(other, -1)

    def _plus(self, other: Polynomial, sign: int) -> Polynomial:
        terms = dict(self.terms)
        for monomial, coefficient in other.terms.items():
            if total := terms.get(monomial, 0) + sign * coefficient:
                terms[monomial] = total
            else:
                del terms[monomial]
        return Polynomial(terms)

    def __mul__(self, other: Polynomial) -> Polynomial:
        terms: dict[Monomial, int] = {}
        for monomial, coefficient in self.terms.items():
            for other_monomial, other_coefficient in other.terms.items():
                merged = tuple(sorted(monomial + other_monomial))
                terms[merged] = terms.get(merged, 0) + coefficient * other_coefficient
        return Polynomial({monomial: total for monomial, total in terms.items() if total})

    def shortened(self) -> Polynomial:
        terms = self.terms
        if len(terms) <= _MAX_TERMS and all(len(monomial) <= _MAX_DEGREE for monomial in terms):
            return self
        return Polynomial.applied("", (self,), *self.bounds())

    def quotient(self, divisor: Polynomial) -> Polynomial | None:
        """What `divisor` must be multiplied by to give this, if any polynomial does."""
        if not divisor.terms:
            return None
        lead = max(divisor.terms, key=_by_degree)
        rest, result = self, Polynomial({})
        while rest.terms:
            top = max(rest.terms, key=_by_degree)
            left = list(top)
            for unknown in lead:
                if unknown not in left:
                    return None
                left.remove(unknown)
            times, remainder = divmod(rest.terms[top], divisor.terms[lead])
            if remainder or len(result.terms) > _MAX_TERMS:
                return None
            step = Polynomial({tuple(left): times})
            rest, result = rest - step * divisor, result + step
        return result


def _by_degree(monomial: Monomial) -> tuple[int, list[int]]:
    return len(monomial), [unknown.age for unknown in reversed(monomial)]
