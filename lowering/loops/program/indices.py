"""Indices as polynomials, so that reshapes and slices cancel, and ranges prove accesses safe."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, cast

from ....dialects.dtypes import BOOL, DType
from ...linalg.builder.types import INDEX
from ...polynomials import Monomial, Polynomial
from ...sizes import INT64_MAX, INT64_MIN, MAX_SIZE
from .expressions import BOUNDS, Expr, constant, interned, make, remembered, simplifies

ZERO, ONE = constant(0), constant(1)
_MOST_TERMS, _LONGEST_PROOF = 48, 12
_LARGEST_STRIDE = 2**30
"""A larger coefficient may be a hash's, whose products do wrap round."""
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
}


def polynomial(index: Expr) -> Polynomial:
    if index.polynomial is None:
        if index.op == "polynomial":
            return index.attr[0]
        is_known = index.known is not None
        index.polynomial = Polynomial.of(index.known) if is_known else Polynomial({(index,): 1})
    return index.polynomial


def terms(index: Expr) -> dict[tuple[Expr, ...], int]:
    return cast("dict[tuple[Expr, ...], int]", polynomial(index).terms)


@remembered
def of_polynomial(value: Polynomial) -> Expr:
    if (number := value.constant) is not None:
        return constant(number)
    if len(value.factors) == 1:
        return cast(Expr, value.factors[0])
    unknowns = tuple(sorted({cast(Expr, x) for monomial in value.terms for x in monomial}))
    return interned("polynomial", INDEX, 0, unknowns, (value, unknowns))


def product(factors: Iterable[Expr]) -> Expr:
    return reduce(operator.mul, factors, ONE)


def strides_of(shape: Sequence[Expr]) -> list[Expr]:
    """Of a dense row-major tensor."""
    return [product(shape[axis + 1 :]) for axis in range(len(shape))]


def flattened(indices: Iterable[Expr], strides: Iterable[Expr]) -> Expr:
    return sum(map(operator.mul, indices, strides), ZERO)


def digits(index: Expr, shape: Sequence[Expr]) -> list[Expr]:
    """The position of a row-major tensor's element that has that `index`."""
    first = next((axis for axis, size in enumerate(shape) if size is not ONE), 0)
    quotients = [index // stride for stride in strides_of(shape)]
    return [x if axis == first else x % shape[axis] for axis, x in enumerate(quotients)]


def ceil_div(index: Expr, divisor: Expr | int) -> Expr:
    return (index + divisor - 1) // divisor


@remembered
def quotient(index: Expr, divisor: Expr) -> Expr | None:
    """If the division is known to be exact."""
    exact = polynomial(index).quotient(polynomial(divisor))
    return exact and of_polynomial(exact)


@remembered
def around(index: Expr, unknown: Expr) -> tuple[Expr, Expr]:
    """The `factor` and `rest` for which `index` is `factor * unknown + rest`."""
    factor: dict[Monomial, int] = {}
    rest: dict[Monomial, int] = {}
    for monomial, coefficient in terms(index).items():
        if unknown in monomial:
            place = monomial.index(unknown)
            factor[monomial[:place] + monomial[place + 1 :]] = coefficient
        else:
            rest[monomial] = coefficient
    return of_polynomial(Polynomial(factor)), of_polynomial(Polynomial(rest))


@remembered
def stride_along(index: Expr, loop: Expr) -> Expr | None:
    """What each trip of `loop` adds to `index`, if that is always the same."""
    if loop not in index.free:
        return ZERO
    factor, rest = around(index, loop)
    return None if loop in factor.free or loop in rest.free else factor


def cancelled(index: Expr) -> Expr:
    """Digits that are put together again give back their number: x // d * d + x % d is x."""
    for digit in index.args if index.op == "polynomial" else ():
        if digit.op == "arith.remui":
            number, base = digit.args
            factor, rest = around(index, digit)
            higher = number // base
            whole = rest + factor * (number - base * higher)
            if higher in unknowns(rest) and higher not in unknowns(whole):
                return cancelled(whole)
    return index


def unknowns(index: Expr) -> tuple[Expr, ...]:
    return index.args if index.op == "polynomial" else () if index.known is not None else (index,)


@remembered
def at_most(first: Expr, second: Expr) -> bool:
    """Whether ranges prove it, inside the loops that the two mention."""
    if first.high <= second.low or first.low > second.high:
        return first.high <= second.low
    may_wrap = _may_wrap(first) or _may_wrap(second)
    return not may_wrap and _is_natural(second - first, _LONGEST_PROOF)


def is_less(first: Expr, second: Expr) -> bool:
    return first.high < INT64_MAX and at_most(first + 1, second)


def is_inside(index: Expr, size: Expr) -> bool:
    return at_most(ZERO, index) and is_less(index, size)


def _may_wrap(index: Expr) -> bool:
    """It, or a sum that holds it."""
    return index.low == INT64_MIN if index.op == "polynomial" else abs(index.known or 0) > 2**62


def _is_natural(index: Expr, steps: int) -> bool:
    """Replace one unknown at a time, the newest first, by what makes `index` least."""
    if index.low >= 0 or index.high < 0 or steps <= 0:
        return index.low >= 0
    for unknown in sorted(unknowns(index), key=lambda x: (x.op != "size", x.age), reverse=True):
        factor, rest = around(index, unknown)
        if unknown in factor.free or factor.low < 0 < factor.high:
            continue
        grows, op, args = factor.low >= 0, unknown.op, unknown.args
        if op == "arith.divui" and factor.known == -1:
            return _is_natural((rest + 1) * args[1] - 1 - args[0], steps - 1)
        if op in ("loop", "arith.remui"):
            return _is_natural(rest if grows else rest + factor * (args[-1] - 1), steps - 1)
        if op in ("arith.minsi", "arith.maxsi", "arith.select", "size"):
            needs = any if op == ("arith.maxsi" if grows else "arith.minsi") else all
            return needs(
                not _may_wrap(x) and _is_natural(rest + factor * x, steps - 2) for x in args[-2:]
            )
    return False


@simplifies("polynomial")
def _evaluated(op: str, dtype: DType, attr: Any, *args: Expr) -> Expr:
    value, values = attr[0], dict(zip(attr[1], map(polynomial, args)))
    total, lengths = Polynomial({}), {x: len(each.terms) for x, each in values.items()}
    if any(math.prod(map(lengths.__getitem__, x)) > _MOST_TERMS for x in value.terms):
        given = dict(zip(attr[1], args))  # Multiplied out, products of sums would grow too long.
        return sum((product(given[x] for x in key) * n for key, n in value.terms.items()), ZERO)
    for monomial, coefficient in value.terms.items():
        total += reduce(operator.mul, map(values.__getitem__, monomial), Polynomial.of(coefficient))
    return of_polynomial(total)


@simplifies("arith.addi arith.subi arith.muli")
def _arithmetic(op: str, dtype: DType, attr: None, first: Expr, second: Expr) -> Expr | None:
    if dtype is not INDEX:
        return None
    result: Polynomial = _ARITHMETIC[op](polynomial(first), polynomial(second))
    is_long = len(result.terms) > _MOST_TERMS or any(len(x) > 8 for x in result.terms)
    return None if is_long else of_polynomial(result)


@simplifies("arith.divui arith.remui")
def _divided(op: str, dtype: DType, attr: None, index: Expr, divisor: Expr) -> Expr | None:
    if dtype is not INDEX or divisor.high <= 0 or index.high < 0:
        return None
    is_quotient = op == "arith.divui"
    if index.known is not None and divisor.known is not None:
        return constant(divmod(index.known, divisor.known)[not is_quotient])
    whole = ZERO
    for monomial, coefficient in terms(index).items():
        whole += quotient(of_polynomial(Polynomial({monomial: coefficient})), divisor) or ZERO
    if (rest := index - whole * divisor).low < 0:
        return None
    if is_less(rest, divisor):
        return whole if is_quotient else rest
    if whole is not ZERO:
        return whole + rest // divisor if is_quotient else rest % divisor
    if is_quotient and index.op == op:
        return index.args[0] // (index.args[1] * divisor)
    for digit in unknowns(index):  # A last digit that the divisor drops whole.
        if digit.op == "loop" and (times := quotient(divisor, base := digit.args[0])):
            higher = quotient(index - digit, base)
            if higher and higher.low >= 0 and times is not ONE:
                return higher // times if is_quotient else higher % times * base + digit
    return None


@simplifies("arith.divsi arith.floordivsi arith.remsi")
def _unsigned(op: str, dtype: DType, attr: None, index: Expr, divisor: Expr) -> Expr | None:
    if dtype is not INDEX or index.low < 0 or divisor.low < 0:
        return None
    return index % divisor if op == "arith.remsi" else index // divisor


@simplifies("arith.minsi arith.maxsi")
def _ordered(op: str, dtype: DType, attr: None, first: Expr, second: Expr) -> Expr | None:
    for least, most in ((first, second), (second, first)) if dtype is INDEX else ():
        if at_most(least, most):
            return least if op == "arith.minsi" else most
    return None


@simplifies("arith.cmpi")
def _compared(op: str, dtype: DType, predicate: str, first: Expr, second: Expr) -> Expr | None:
    if first.dtype is not INDEX or (predicate[0] == "u" and min(first.low, second.low) < 0):
        return None
    if predicate in ("eq", "ne"):
        differ = first is not second and (is_less(first, second) or is_less(second, first))
        return constant(differ == (predicate == "ne"), BOOL) if differ or first is second else None
    if predicate[1] == "g":
        first, second = second, first
    if predicate[2] == "t":
        holds, fails = is_less(first, second), at_most(second, first)
    else:
        holds, fails = at_most(first, second), is_less(second, first)
    return constant(holds, BOOL) if holds or fails else None


@simplifies("size")
def _size(op: str, dtype: DType, attr: None, index: Expr) -> Expr | None:
    """A negative constant is never reached, but must not get into a type."""
    return None if index.known is None else constant(max(index.known, 0))


def _polynomial_bounds(index: Expr) -> tuple[float, float]:
    low, high = index.attr[0].bounds()
    if low >= -(2**62) and high <= 2**62:
        return low, high
    is_of_sizes = all(x.low >= -MAX_SIZE and x.high <= MAX_SIZE for x in index.args)
    if is_of_sizes and all(abs(n) <= _LARGEST_STRIDE for n in index.attr[0].terms.values()):
        return max(low, -(2**62)), min(high, 2**62)  # The sizes of tensors that exist do not wrap.
    return low, high


def _signed_quotient_bounds(x: Expr) -> tuple[float, float]:
    index, divisor = x.args
    return (min(index.low, 0), max(index.high, 0)) if divisor.low >= 0 else (x.low, x.high)


def _unsigned_bounds(x: Expr) -> tuple[float, float]:
    index, divisor = x.args
    if x.dtype is not INDEX:
        return x.low, x.high
    if x.op == "arith.remui":
        return 0, max(min(index.high, divisor.high - 1), 0)
    return 0, max(index.high, 0) // max(divisor.low, 1)


BOUNDS.update(
    {
        "polynomial": _polynomial_bounds,
        "variable": lambda x: x.attr[1:],
        "loop": lambda x: (0, max(min(x.args[0].high, MAX_SIZE) - 1, 0)),
        "size": lambda x: (max(x.args[0].low, 0), max(min(x.args[0].high, MAX_SIZE), 0)),
        "arith.divui": _unsigned_bounds,
        "arith.remui": _unsigned_bounds,
        "arith.divsi": _signed_quotient_bounds,
        "arith.floordivsi": _signed_quotient_bounds,
        "arith.minsi": lambda x: (min(a.low for a in x.args), min(a.high for a in x.args)),
        "arith.maxsi": lambda x: (max(a.low for a in x.args), max(a.high for a in x.args)),
    }
)


def size(index: Expr) -> Expr:
    return make("size", INDEX, index)
