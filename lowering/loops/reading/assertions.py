"""What MLIR leaves undefined is asserted, unless ranges or earlier assertions prove it."""

from __future__ import annotations

import operator
from collections import ChainMap
from collections.abc import Sequence
from functools import reduce

from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Operation

from ....dialects.dtypes import BOOL, F64, I64
from ...sizes import MAX_SIZE
from ..program import indices
from ..program.expressions import (
    DIVISIONS,
    Expr,
    constant,
    load,
    parts,
    rewriting,
    substituted,
    variable,
)
from ..program.indices import ONE, ZERO, around, is_inside, stride_along, terms
from ..program.steps import Let, Step
from ..program.values import Failure, checked
from .scalars import BodyReader, scalar_op

_OUTSIDE = "an index is outside its axis"


class AssertingReader(BodyReader):
    def __init__(self) -> None:
        super().__init__()
        self._steps: list[Step] = []
        self._facts = ChainMap[Expr, Expr]()
        """Conditions that have been asserted, and for an index that is a size, that size."""
        self._is_trusted = False
        self.plain = rewriting(lambda x: x.args[0] if x.op == "size" else None)

    def add(self, step: Step) -> None:
        self._steps.append(step)

    def now(self, op: Operation, value: Expr) -> Expr:
        """A scalar whose loads and checks happen at this point."""
        if not any(x.op in ("load", "check") for x in parts(value)):
            return value
        return self._named(op, value)

    def _named(self, op: Operation, value: Expr) -> Expr:
        result = variable(value.dtype, value.low, value.high)
        self.add(Let(result, value, op.location))
        return result

    def require(self, op: Operation, condition: Expr, message: str) -> None:
        if not self._holds(condition):
            self._facts[condition] = condition
            value = checked(constant(1, BOOL), condition, Failure(message, op.location))
            self.add(Let(None, value, op.location))

    def require_equal(self, op: Operation, first: Expr, second: Expr, message: str) -> None:
        if first is not second:
            self.require(op, self._equality(first, second), message)

    def _are_equal(self, first: Expr, second: Expr) -> bool:
        return first is second or self._holds(self._equality(first, second))

    def _holds(self, condition: Expr) -> bool:
        return bool(condition.known) or condition in self._facts

    def _equality(self, first: Expr, second: Expr) -> Expr:
        first, second = sorted(map(self.plain, (first, second)))
        return first.compare("eq", second)

    def size(self, op: Operation, index: Expr) -> Expr:
        """`index` as a size. Every size is a product of unknowns that are not negative."""
        if (plain := self.plain(index)) in self._facts:
            return self._facts[plain]
        (factors, coefficient), *others = terms(index).items() or [((), 0)]
        is_product = not others and coefficient >= 0 and all(x.low >= 0 for x in factors)
        message = "a size is negative or too large"
        if is_product and (len(factors) > 1 or (factors and index.high > 2**60)):
            reals = [x.cast("index_cast", I64).cast("sitofp", F64) for x in factors]
            whole = reduce(operator.mul, reals) * coefficient  # As integers it could wrap round.
            self.require(op, whole.compare("ole", MAX_SIZE), message)
        elif not is_product and (index.low < 0 or index.high > 2**60):
            self.require(op, plain.compare("ule", MAX_SIZE), message)
        if is_product and len(factors) == 1 and factors[0].high > 2**60:
            self._facts[factors[0]] = indices.size(factors[0])
        bounded = indices.product(self._facts.get(x, x) for x in factors) * coefficient
        self._facts[plain] = result = bounded if is_product else indices.size(plain)
        return result

    def agreed(self, op: Operation, sizes: Sequence[Expr]) -> Expr:
        extent = super().agreed(op, sizes)
        for size in () if self._is_trusted else sizes:
            self.require_equal(op, extent, size, "the sizes of operands must agree")
        return extent

    def extent(self, trips: Expr) -> Expr:
        return self._facts.get(trips) or super().extent(trips)

    def inside(self, op: Operation, index: Expr, size: Expr) -> Expr:
        if self._is_trusted or is_inside(index, size):
            return index
        if _runs_for_each_element(op) and (ends := _ends(index)):
            first, last = (self.plain(x).compare("ult", self.plain(size)) for x in ends)
            fits = first & last
            for each in (x for x in self._loops if x is not ZERO):
                fits |= self.plain(each.args[0]).compare("eq", 0)
            self.require(op, fits, _OUTSIDE)
            return index
        return checked(index, index.compare("ult", size), Failure(_OUTSIDE, op.location))

    def extracted(self, op: Operation, source: Expr, indices: Sequence[Expr]) -> Expr:
        return load(source, [self.inside(op, *each) for each in zip(indices, source.args)])

    def mapped(self, op: Operation, source: Expr, indices: Sequence[Expr]) -> Expr:
        at = list(indices)
        for axis, (index, size) in enumerate(() if self._is_trusted else zip(at, source.args)):
            loops = [x for x in index.free if x.op == "loop"]
            if index.op == "loop" and self._are_equal(index.args[0], size):
                continue
            if index.low >= 0 and all((around(index, x)[0].known or 0) > 0 for x in loops):
                last = self.plain(substituted(index, {x: x.args[0] - 1 for x in loops}))
                fits = last.compare("slt", self.plain(size))
                for each in sorted(loops):
                    fits |= each.args[0].compare("eq", 0)
                self.require(op, fits, "a window must fit its input")
            else:
                at[axis] = self.inside(op, index, size)
        return load(source, at)

    def scalar(self, op: Operation, args: Sequence[Expr]) -> Expr:
        if op.name in DIVISIONS and not self._is_trusted and args[1].low <= 0 <= args[1].high:
            failure = Failure("an integer is divided by zero", op.location)
            args = [args[0], checked(args[1], args[1].compare("ne", 0), failure)]
        return scalar_op(op, args)


def _runs_for_each_element(op: Operation) -> bool:
    parent = op.parent_op()
    if op.name != "tensor.extract" or not isinstance(parent, LinalgStructuredOperation):
        return False
    return all(kind == IteratorTypeAttr.parallel() for kind in parent.get_iterator_types())


def _ends(index: Expr) -> tuple[Expr, Expr] | None:
    """Of an index that follows one loop, with an offset or up to a limit, as a broadcast does."""
    inner = [x for x in index.free if x.op != "variable"]
    if len(inner) != 1 or (over := inner[0]).op != "loop" or index.can_fail:
        return None
    is_limited = index.op == "arith.minsi" and [x for x in index.args if over in x.free] == [over]
    if not is_limited and stride_along(index, over) is not ONE:
        return None
    return substituted(index, {over: ZERO}), substituted(index, {over: over.args[0] - 1})
