"""Which divisions in an index cost nothing. A reshape that merges axes leaves them behind."""

from __future__ import annotations

from .program.expressions import Expr, parts, remembered
from .program.indices import around, quotient, unknowns

DIVISIONS = ("arith.divui", "arith.remui")


def is_irregular(*indices: Expr) -> bool:
    """Whether divisions remain for each element, unless the tensor is dense and row-major."""
    return any(x.op in DIVISIONS and not _is_cheap_or_splits(x) for x in parts(*indices))


@remembered
def _is_cheap_or_splits(division: Expr) -> bool:
    """Open sizes are harmless if the division only cuts loops in two."""
    number, divisor = division.args

    def splits(counter: Expr) -> bool:
        stride = around(number, counter)[0]
        if counter.op not in ("loop", *DIVISIONS):
            return divisor.known is not None
        if (stride.known and divisor.known) or quotient(stride, divisor):
            return True
        base, size = quotient(divisor, stride), _extent(counter)
        return bool(base and (not size or quotient(size, base) or quotient(base, size)))

    return all(splits(x) for x in unknowns(number) if has_loop(x))


def _extent(counter: Expr) -> Expr | None:
    """Of a loop, or of one that a split would make."""
    return None if counter.op == "arith.divui" else counter.args[-1]


def has_loop(index: Expr) -> bool:
    return any(x.op == "loop" for x in index.free)
