"""Sizes: a Python int when known and a `!torch.int` when not, with one arithmetic for both.

A run-time value is only a recipe. The builder emits it when an op first needs it, so
arithmetic that folds or goes unused leaves no trace. The same recipe gives the same object:
`a == b` says that two sizes are *known* to be equal, and `a != b` only that they may differ.
Each also has a `Meaning`, by which `same` and `equal` see through different recipes.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

from ..dialects.diagnostics import Invalid, Unsupported
from . import size_algebra as algebra
from .size_algebra import Meaning

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1


class UnknownRank(Unsupported):
    """Also raised for an unknown number of axes or sizes, which decides a rank."""

    def __init__(self) -> None:
        super().__init__("needs a rank, or an operand's length, that is only known at run time")


class RuntimeValue:
    """The result of aten op `key` on `operands`, or with no key `operands[0]` itself."""

    __slots__ = ("depth", "derived", "key", "operands")

    def __init__(self, key: str, *operands: Any) -> None:
        self.key, self.operands = key, operands
        self.derived: dict[Any, Any] = {}
        self.depth: int = 1 + max(x.depth if isinstance(x, RuntimeValue) else 0 for x in operands)

    def __bool__(self) -> NoReturn:
        raise TypeError("this value is only known at run time")

    def __repr__(self) -> str:
        return "?"


class Flag(RuntimeValue):
    """A `!torch.bool`."""

    def __init__(self, key: str, *operands: Any, meaning: Meaning | None = None) -> None:
        super().__init__(key, *operands)
        self.meaning = meaning or Meaning.unknown(0, 1)


class Real(RuntimeValue):
    """A `!torch.float`."""


class IntList(RuntimeValue):
    """A `!torch.list<int>` whose length is unknown."""

    def __iter__(self) -> Iterator[Size]:
        raise UnknownRank

    def __len__(self) -> int:
        raise UnknownRank


class Symbol(RuntimeValue):
    """A `!torch.int` between `low` and `high`."""

    __slots__ = ("high", "low", "meaning")

    def __init__(
        self,
        key: str,
        *operands: Any,
        low: int = INT64_MIN,
        high: int = INT64_MAX,
        meaning: Meaning | None = None,
    ) -> None:
        super().__init__(key, *operands)
        if low < INT64_MIN or high > INT64_MAX:  # It may wrap round, which no polynomial does.
            low, high, meaning = INT64_MIN, INT64_MAX, None
        self.low, self.high, self.meaning = low, high, meaning or Meaning.unknown(low, high)

    def __add__(self, other: Size) -> Size:
        if not _is_integer(other):
            return NotImplemented
        (base, offset), (other_base, other_offset) = _split(self), _split(other)
        if other_base is not None and base is not None:
            base = _derive(
                "add.int",
                base,
                other_base,
                low(base) + low(other_base),
                high(base) + high(other_base),
            )
        return _shift(base, offset + other_offset)

    __radd__ = __add__

    def __sub__(self, other: Size) -> Size:
        return _subtract(self, other) if _is_integer(other) else NotImplemented

    def __rsub__(self, other: Size) -> Size:
        return _subtract(other, self)

    def __neg__(self) -> Size:
        return _subtract(0, self)

    def __mul__(self, other: Size) -> Size:
        if not _is_integer(other):
            return NotImplemented
        if other in (0, 1):
            return self if other == 1 else 0
        ends = [a * b for a in (self.low, self.high) for b in (low(other), high(other))]
        if is_size(self) and is_size(other) and low(other) < 2**16:
            ends = [min(end, MAX_SIZE) for end in ends]  # A product of sizes is a size.
        return _derive("mul.int", self, other, min(ends), max(ends))

    __rmul__ = __mul__

    def __floordiv__(self, other: Size) -> Size:
        return _divide(self, other)

    def __rfloordiv__(self, other: Size) -> Size:
        return _divide(other, self)

    def __mod__(self, other: Size) -> Size:
        return _remainder(self, other)

    def __rmod__(self, other: Size) -> Size:
        return _remainder(other, self)


Size = int | Symbol
Condition = bool | Flag
MAX_SIZE = 2**48
"""No tensor is longer. Without a bound, no sum of sizes would be known to be positive."""
_MOST_SUMMED = 16


def _is_integer(value: object) -> bool:
    """Anything else, such as a tensor, has its own arithmetic with a size."""
    return isinstance(value, int | Symbol)


def low(size: Size) -> int:
    return size if isinstance(size, int) else size.low


def high(size: Size) -> int:
    return size if isinstance(size, int) else size.high


def is_size(size: Size) -> bool:
    """Whether it is known to be the length of an axis, or a sum of some, as a cache's is."""
    return low(size) >= 0 and high(size) <= _MOST_SUMMED * MAX_SIZE


def is_static(sizes: Iterable[object]) -> bool:
    return all(isinstance(size, int) for size in sizes)


def _recipes(first: Size, second: Size) -> dict[Any, Any]:
    """Where what is derived from the two is kept: on the first that is a symbol."""
    return next(size.derived for size in (first, second) if isinstance(size, Symbol))


def meaning_of(value: Size | Flag) -> Meaning:
    return Meaning.of(value) if isinstance(value, int) else value.meaning


def _meant(key: str, *operands: Size | Flag) -> Meaning:
    return Meaning.applied(key, *map(meaning_of, operands))


def _simplest(meaning: Meaning, *candidates: Size) -> Size | None:
    """A number or one of the candidates, if it is known to have that value."""
    if (number := meaning.exact.constant) is not None:
        return number
    return next((x for x in candidates if meaning_of(x).exact == meaning.exact), None)


def _derive(key: str, first: Size, second: Size, least: int, most: int) -> Size:
    if least == most:
        return least
    known = _recipes(first, second)
    if (size := known.get((key, first, second))) is not None:
        return size
    if least < INT64_MIN or most > INT64_MAX:
        size = Symbol(key, first, second)
    elif (size := _simplest(meaning := _meant(key, first, second), first, second)) is None:
        lowest, highest = meaning.exact.bounds()
        least, most = int(max(least, lowest)), int(min(most, highest))
        size = Symbol(key, first, second, low=least, high=most, meaning=meaning)
    known[key, first, second] = size
    return size


def _split(size: Size) -> tuple[Size | None, int]:
    """`size` as a run-time part and a constant."""
    if isinstance(size, int):
        return None, size
    if size.key == "add.int" and isinstance(size.operands[1], int):
        return size.operands
    return size, 0


def _wrapped(number: int) -> int:
    return (number - INT64_MIN) % 2**64 + INT64_MIN


def _shift(base: Size | None, offset: int) -> Size:
    offset = _wrapped(offset)
    if base is None or isinstance(base, int):
        return (base or 0) + offset
    return (
        _derive("add.int", base, offset, base.low + offset, base.high + offset) if offset else base
    )


def _subtract(first: Size, second: Size) -> Size:
    (base, offset), (taken, taken_offset) = _split(first), _split(second)
    if taken is None or base is taken:
        return _shift(None if base is taken else base, offset - taken_offset)
    if base is None:
        base, offset, taken_offset = _wrapped(offset - taken_offset), 0, 0
    difference = _derive("sub.int", base, taken, low(base) - high(taken), high(base) - low(taken))
    return _shift(difference, offset - taken_offset)


def _divide(first: Size, second: Size) -> Size:
    if second == 0:
        raise Invalid("divides by zero")
    if second == 1:
        return first
    if isinstance(first, Symbol) and first.key == "mul.int" and first.low >= 0:
        base, factor = first.operands
        if isinstance(factor, int) and isinstance(second, int) and factor % second == 0:
            return base * (factor // second)
    if low(second) < 0:
        return _derive("floordiv.int", first, second, INT64_MIN, INT64_MAX)
    ends = [a // b for a in (low(first), high(first)) for b in (low(second) or 1, high(second))]
    return _derive("floordiv.int", first, second, min(ends), max(ends))


def _remainder(first: Size, second: Size) -> Size:
    if second == 0:
        raise Invalid("divides by zero")
    if low(first) < 0 or low(second) < 0:  # torch-mlir truncates where PyTorch floors.
        return first - first // second * second
    return _derive("remainder.int", first, second, 0, min(high(first), high(second) - 1))


def maximum(first: Size, second: Size) -> Size:
    if (ordered := less(first, second)) is False or less(second, first) is False:
        return first if ordered is False else second
    bounds = max(low(first), low(second)), max(high(first), high(second))
    return _derive("prim.max.int", first, second, *bounds)


def minimum(first: Size, second: Size) -> Size:
    if (ordered := less(first, second)) is False or less(second, first) is False:
        return second if ordered is False else first
    bounds = min(low(first), low(second)), min(high(first), high(second))
    return _derive("prim.min.int", first, second, *bounds)


def ceil_div(size: Size, divisor: Size) -> Size:
    """For a positive divisor."""
    return (size + divisor - 1) // divisor


def product(sizes: Iterable[Size]) -> Size:
    """The known factors are multiplied first, so that they cost one op."""
    sizes = list(sizes)
    result: Size = 1
    for size in sizes:
        result = result * size if isinstance(size, Symbol) else result
    return result * math.prod(size for size in sizes if isinstance(size, int))


def _compare(key: str, first: Size, second: Size) -> Condition:
    known = _recipes(first, second)
    if (key, first, second) not in known:
        meaning = _meant(key, first, second)
        truth = meaning.exact.constant
        flag = Flag(key, first, second, meaning=meaning) if truth is None else bool(truth)
        known[key, first, second] = flag
    return known[key, first, second]


def less(first: Size, second: Size) -> Condition:
    if high(first) < low(second) or low(first) >= high(second):
        return high(first) < low(second)
    return _compare("lt.int", first, second)


def equal(first: Size, second: Size) -> Condition:
    if isinstance(difference := first - second, int):
        return difference == 0
    if high(first) < low(second) or high(second) < low(first):
        return False
    if isinstance(first, Symbol) and first.key == "Int.bool" and second == 1:
        return first.operands[0]
    return _compare("eq.int", first, second)


def negation(condition: Condition) -> Condition:
    if isinstance(condition, bool):
        return not condition
    opposites = {"eq.int": "ne.int", "ne.int": "eq.int", "lt.int": "ge.int", "ge.int": "lt.int"}
    if condition.key in opposites:
        return _compare(opposites[condition.key], *condition.operands)
    return equal(as_int(condition), 0)


def as_int(condition: Condition) -> Size:
    if isinstance(condition, bool):
        return int(condition)
    number = Symbol("Int.bool", condition, low=0, high=1, meaning=condition.meaning)
    return condition.derived.setdefault("int", number)


def both(first: Condition, second: Condition) -> Condition:
    return equal(as_int(first) * as_int(second), 1)


def select(condition: Condition, then: Size, otherwise: Size) -> Size:
    if isinstance(condition, bool) or then == otherwise:
        return otherwise if condition is False else then
    return _chosen(condition, then, otherwise, _meant("select", condition, then, otherwise))


def _chosen(
    condition: Flag, then: Size, otherwise: Size, meaning: Meaning, recipe: Size | None = None
) -> Size:
    if (simple := _simplest(meaning, then, otherwise)) is not None:
        return simple
    if recipe is None:
        recipe = as_int(condition) * (then - otherwise) + otherwise
    least, most = min(low(then), low(otherwise)), max(high(then), high(otherwise))
    return Symbol("", recipe, low=least, high=most, meaning=meaning)


def choice_of(size: Size) -> tuple[Flag, Size, Size] | None:
    """The operands of the `select` whose recipe this is."""
    if isinstance(size, Symbol) and not size.key and isinstance(size.operands[0], Symbol):
        return choice_of(size.operands[0])
    if isinstance(size, Symbol) and size.key == "add.int":
        term, otherwise = size.operands
        if term.key == "mul.int" and (number := term.operands[0]).key == "Int.bool":
            return number.operands[0], term.operands[1] + otherwise, otherwise
    return None


def sum_or_choice(first: Size, second: Size) -> Size:
    """A sum that spells a `select` gets that one's bounds and meaning back."""
    if not (choice := choice_of(total := first + second)):
        return total
    return _chosen(*choice, _meant("select", *choice), total)


def same(first: Size | None, second: Size | None) -> bool:
    """Whether they are known to be equal, however each was worked out."""
    if isinstance(first, Symbol) and isinstance(second, Symbol):
        return first.meaning.exact == second.meaning.exact
    return first is not None and first == second


def assume_equal(size: Size, other: Size) -> None:
    """For a size that nothing has been worked out from yet."""
    if isinstance(size, Symbol) and isinstance(other, Symbol):
        size.meaning = Meaning(size.meaning.exact, other.meaning.assumed)


def equate_by_name(shape: Sequence[Size], names: Mapping[int, str], seen: dict[str, Size]) -> None:
    """Assume each named size of an input equal to the first that was `seen` under its name."""
    for axis, size in enumerate(shape):
        if axis in names:
            assume_equal(size, seen.setdefault(names[axis], size))


def may_broadcast(size: Size, other: Size) -> bool:
    """Whether `size` can be 1 while `other` is not, if the inputs keep to their sizes' names."""
    if not low(size) <= 1 <= high(size):
        return False
    return algebra.may_broadcast(meaning_of(size).assumed, meaning_of(other).assumed)


def broadcast_size(first: Size, second: Size) -> Size:
    """For two sizes that are equal unless one of them is 1."""
    if isinstance(second, int) or first is second:
        return first if second == 1 else second
    if isinstance(is_one := equal(first, 1), bool):
        return second if is_one else first
    if low(second) > 1:
        return second
    if ("broadcast", first) not in second.derived:
        meaning = _meant("broadcast", first, second)
        second.derived["broadcast", first] = _chosen(is_one, second, first, meaning)
    return second.derived["broadcast", first]


def copied_if_zero(size: Size, copied: Size, elements: Size) -> Size:
    """A size in Reshape's shape, where 0 stands for another.

    If it divides the number of elements, it is 0 only for an empty tensor, which needs no gather.
    """
    chosen = select(equal(size, 0), copied, size)
    if isinstance(chosen, int) or isinstance(size, int) or size.low < 0 or chosen in (size, copied):
        return chosen
    if meaning_of(elements).assumed.quotient(size.meaning.assumed):
        chosen.meaning = Meaning(chosen.meaning.exact, size.meaning.assumed)
    return chosen


def unless_empty(size: Size, elements: Size) -> Size:
    """What `copied_if_zero` gave, for a tensor that has some of its `elements`."""
    if not (choice := choice_of(size)):
        return size
    condition, _, given = choice
    is_zero = algebra.equal(exact := meaning_of(given).exact, algebra.ZERO)
    divides = meaning_of(elements).exact.quotient(exact) is not None
    return given if condition.meaning.exact == is_zero and divides and low(given) >= 0 else size


def bounded(size: Size, least: int, most: int = MAX_SIZE) -> Size:
    """`size`, which the caller knows to lie between the bounds."""
    if isinstance(size, int) or (least <= size.low and size.high <= most):
        return size
    least, most = max(least, size.low), min(most, size.high)
    return Symbol("", size, low=least, high=most, meaning=size.meaning)


def normalized_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise Invalid(f"has axis {axis}, which a tensor of rank {rank} does not have")
    return axis % rank
