"""Counts of elements, bytes and multiply-adds, as formulas in a model's open sizes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

_NEGLIGIBLE = 0.005
"""An estimate does not show a term below this share of the whole."""
_PREFIXES = ("", "k", "M", "G", "T", "P")


class OpenSize(NamedTuple):
    name: str
    nominal: int
    """What it is taken to be where two counts must be compared."""
    letter: str = ""
    """What stands for a long name, for people."""


UNKNOWN = OpenSize("?", 256)
"""Any size that depends on values, and not only on the shapes of the inputs."""
Term = tuple[OpenSize, ...]


@dataclass(frozen=True)
class Count:
    """A polynomial. An estimate has ignored rounding, or has guessed at a choice."""

    terms: Mapping[Term, int | Fraction]
    is_estimate: bool = False

    @staticmethod
    def of(value: int | Fraction | OpenSize) -> Count:
        if isinstance(value, OpenSize):
            return Count({(value,): 1})
        return Count({(): value} if value else {})

    def __add__(self, other: Count) -> Count:
        terms = dict(self.terms)
        for term, factor in other.terms.items():
            terms[term] = terms.get(term, 0) + factor
        kept = {term: factor for term, factor in terms.items() if factor}
        return Count(kept, self.is_estimate or other.is_estimate)

    def __sub__(self, other: Count) -> Count:
        return self + other * -1

    def __mul__(self, other: Count | int | Fraction) -> Count:
        other = other if isinstance(other, Count) else Count.of(other)
        terms: dict[Term, int | Fraction] = {}
        for term, factor in self.terms.items():
            for other_term, other_factor in other.terms.items():
                merged = _times(term, other_term)
                terms[merged] = terms.get(merged, 0) + factor * other_factor
        kept = {term: factor for term, factor in terms.items() if factor}
        return Count(kept, bool(kept) and (self.is_estimate or other.is_estimate))

    def estimated(self) -> Count:
        return Count(self.terms, is_estimate=True)

    @property
    def open_sizes(self) -> set[OpenSize]:
        return {size for term in self.terms for size in term}

    @property
    def nominal(self) -> float:
        return sum(map(self._nominal_of, self.terms))

    def _nominal_of(self, term: Term) -> float:
        return float(self.terms[term]) * math.prod(size.nominal for size in term)

    def as_json(self) -> int | str:
        """A number, or else a formula such as `512*batch*length`."""
        if not self.open_sizes:
            return round(self.terms.get((), 0))
        return _sum(
            (factor, "*".join([f"{float(abs(factor)):.15g}", *(size.name for size in term)]))
            for term, factor in sorted(self.terms.items(), key=_by_degree)
        )

    def size_text(self, in_full: bool = False) -> str:
        """As the length of an axis, such as `2*length - 1` or `height/4`."""
        if UNKNOWN in self.open_sizes:
            return UNKNOWN.name
        return _sum((x, _as_fraction(abs(x), _names(term, in_full))) for term, x in self._shown())

    def text(self, unit: str = "") -> str:
        """Such as `1.81 G`, or `~36.1 k * height*width`."""
        return ("~" if self.is_estimate else "") + _sum(
            (x, " * ".join(filter(None, (abbreviated(float(abs(x)), unit), _names(term)))))
            for term, x in self._shown()
        )

    def _shown(self) -> list[tuple[Term, int | Fraction]]:
        least = _NEGLIGIBLE * abs(self.nominal) if self.is_estimate else 0
        shown = (each for each in self.terms.items() if abs(self._nominal_of(each[0])) >= least)
        return sorted(shown, key=_by_degree)


def _by_degree(each: tuple[Term, object]) -> tuple[int, Term]:
    return -len(each[0]), each[0]


def _sum(parts: Iterable[tuple[int | Fraction, str]]) -> str:
    """Each part has its factor, and its text without the sign."""
    text = "".join(f" {'-' if factor < 0 else '+'} {part}" for factor, part in parts)
    return text.removeprefix(" + ").strip() or "0"


def _names(term: Term, in_full: bool = False) -> str:
    powers = Counter(size.name if in_full else size.letter or size.name for size in term)
    return "*".join(name if power == 1 else f"{name}^{power}" for name, power in powers.items())


def _times(term: Term, other: Term) -> Term:
    """A product of unknown sizes is just another one."""
    sizes = [*term, *other]
    if UNKNOWN in term and UNKNOWN in other:
        sizes.remove(UNKNOWN)
    return tuple(sorted(sizes))


ZERO, ONE = Count.of(0), Count.of(1)


def product(counts: Iterable[Count]) -> Count:
    return math.prod(counts, start=ONE)


def total(counts: Iterable[Count]) -> Count:
    return sum(counts, ZERO)


def largest(counts: Iterable[Count]) -> Count:
    return max(counts, key=lambda count: count.nominal, default=ZERO)


def abbreviated(number: float, unit: str = "") -> str:
    """To three digits, with a decimal prefix."""
    power = sum(number >= 999.5 * 1000**step for step in range(len(_PREFIXES) - 1))
    return f"{number / 1000**power:.3g} {_PREFIXES[power]}{unit}".strip()


def _as_fraction(factor: int | Fraction, names: str) -> str:
    above = names if factor.numerator == 1 and names else f"{factor.numerator}*{names}".strip("*")
    return above if factor.denominator == 1 else f"{above}/{factor.denominator}"
