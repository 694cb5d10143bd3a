"""Branches and loops over torch values, whose types must hold on every path.

A value is a tensor, a number, a list of known length, or a Python constant such as None.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

from xdsl.ir import Block, SSAValue

from ....dialects.diagnostics import Invalid, Unsupported
from ....dialects.dtypes import F32, F64, DType
from ...sizes import (
    INT64_MAX,
    INT64_MIN,
    Condition,
    Flag,
    Real,
    Size,
    Symbol,
    equal,
    high,
    less,
    low,
    negation,
    same,
    select,
)
from .structured import Linalg
from .types import INDEX_TYPE
from .values import Tensor

_MOST_NEW_AXES = 8


class UnknownLength(Unsupported):
    def __init__(self) -> None:
        super().__init__("has a list whose length is only known at run time, which linalg lacks")


class Unranked(NamedTuple):
    """A tensor whose rank depends on the path taken, held with leading axes of size 1."""

    padded: Tensor
    rank: Size

    def at_rank(self, rank: int) -> Tensor:
        return self.padded.reshape(self.padded.shape[self.padded.rank - rank :])


@dataclass(frozen=True)
class _Form:
    """What is known of a value on all paths seen so far."""

    kind: type
    dtype: DType | None = None
    shape: tuple[Size | None, ...] = ()
    bounds: tuple[int, int] = (0, 0)
    """Of an integer, or of a tensor's rank."""
    items: tuple[_Form, ...] = ()
    constant: Any = None

    @staticmethod
    def of(value: Any) -> _Form:
        if isinstance(value, Tensor):
            return _Form(Tensor, value.dtype, value.shape, (value.rank, value.rank))
        if isinstance(value, Unranked):
            bounds = low(value.rank), high(value.rank)
            return _Form(Tensor, value.padded.dtype, value.padded.shape, bounds)
        if isinstance(value, list):
            return _Form(list, items=tuple(map(_Form.of, cast("list[Any]", value))))
        if isinstance(value, bool | Flag):
            return _Form(bool)
        if isinstance(value, int | Symbol):
            return _Form(int, shape=(value,), bounds=(low(value), high(value)))
        if isinstance(value, float | Real):
            is_single = isinstance(value, Real) and value.operands[0].dtype is not F64
            return _Form(float, F32 if is_single else F64)
        return _Form(object, constant=value)

    @property
    def rank(self) -> int:
        """The highest among its tensors."""
        return max([len(self.shape), *(item.rank for item in self.items)])

    def join(self, other: _Form) -> _Form:
        if self.kind is float and other.kind is float:
            return self if self.dtype is F64 else other
        if self.kind is list and other.kind is list and len(self.items) != len(other.items):
            raise UnknownLength
        if (self.kind, self.dtype, self.constant) != (other.kind, other.dtype, other.constant):
            raise Unsupported("has a value whose presence or type is only known at run time")
        rank = max(len(self.shape), len(other.shape))
        first, second = ((1,) * (rank - len(form.shape)) + form.shape for form in (self, other))
        shape = tuple(a if same(a, b) else None for a, b in zip(first, second))
        bounds = min(self.bounds[0], other.bounds[0]), max(self.bounds[1], other.bounds[1])
        items = tuple(map(_Form.join, self.items, other.items))
        return _Form(self.kind, self.dtype, shape, bounds, items, self.constant)

    def widened(self, other: _Form) -> _Form:
        """A join that a loop reaches in a few steps."""
        joined = self.join(other)
        if joined.kind is int and joined.shape == (None,):
            return _Form(int, shape=(None,), bounds=(INT64_MIN, INT64_MAX))
        if joined.kind is list:
            return _Form(list, items=tuple(map(_Form.widened, self.items, other.items)))
        return joined

    def loosened(self, other: _Form) -> _Form:
        """Without the sizes that `other`, from another build of the same loop, does not know."""
        if self.kind is list and len(self.items) == len(other.items):
            return _Form(list, items=tuple(map(_Form.loosened, self.items, other.items)))
        if self.kind is int and other.shape == (None,):
            return other
        if self.kind is not Tensor or len(self.shape) != len(other.shape):
            return self
        shape = tuple(None if known is None else n for n, known in zip(self.shape, other.shape))
        return _Form(Tensor, self.dtype, shape, self.bounds)

    def packed(self, b: Linalg, value: Any) -> list[SSAValue]:
        """The operands that pass `value` on."""
        if self.kind is list:
            return [x for form, item in zip(self.items, value) for x in form.packed(b, item)]
        if self.kind is Tensor:
            x, rank = value if isinstance(value, Unranked) else (value, value.rank)
            x = x.reshape([1] * (len(self.shape) - x.rank) + list(x.shape))
            ssa = b.across_regions(x, self.shape)
            return [ssa] if self.bounds[0] == self.bounds[1] else [ssa, b.index(rank)]
        if self.kind is float and self.dtype:
            return [b.full([], value, self.dtype).ssa]
        if self.kind is int and not isinstance(self.shape[0], int):
            return [b.index(value)]
        return [b.condition(value)] if self.kind is bool else []

    def unpacked(self, b: Linalg, given: Iterator[SSAValue]) -> Any:
        least, most = self.bounds
        if self.kind is list:
            return [form.unpacked(b, given) for form in self.items]
        if self.dtype is not None:
            ssa = next(given)
            shape = [_anew(n, "size.int", ssa, axis) for axis, n in enumerate(self.shape)]
            x = Tensor(b, self.dtype, shape, ssa)
            if self.kind is float:
                return Real("", x)
            return (
                x if least == most else Unranked(x, Symbol("", next(given), low=least, high=most))
            )
        if self.kind is int:
            if (size := self.shape[0]) is None:
                return Symbol("", next(given), low=least, high=most)
            return size if isinstance(size, int) else _anew(size, "", next(given))
        return Flag("", next(given)) if self.kind is bool else self.constant


def _anew(size: Size | None, key: str, *operands: Any) -> Size | None:
    """The same size by another recipe, since its own may use values from inside a region."""
    if not isinstance(size, Symbol):
        return size
    return Symbol(key, *operands, low=size.low, high=size.high, meaning=size.meaning)


def branch(
    b: Linalg, condition: Condition, then: Callable[[], Any], otherwise: Callable[[], Any]
) -> Any:
    """`scf.if`. A branch that is invalid for the shapes at hand becomes an assertion."""
    if isinstance(condition, bool):
        return then() if condition else otherwise()
    flag, sides = b.condition(condition), dict[Block, Any]()
    blocks, fault = [Block(), Block()], None
    for block, build in zip(blocks, (then, otherwise)):
        try:
            with b.inside(block):
                sides[block] = build()
        except Invalid as error:
            block.drop_all_references()
            if fault is not None:
                raise
            fault = error
    if fault is not None:
        ((valid, value),) = sides.items()
        b.require(condition if valid is blocks[0] else negation(condition), str(fault))
        for op in list(valid.ops):
            b.block.add_op(valid.detach_op(op))
        return value
    form = _Form.join(*map(_Form.of, sides.values()))
    yielded: list[SSAValue] = []
    for block, value in sides.items():
        with b.inside(block):
            b.emit("scf.yield", yielded := form.packed(b, value))
    results = b.emit("scf.if", [flag], [x.type for x in yielded], blocks=blocks)
    return form.unpacked(b, iter(results))


def in_cases(b: Linalg, value: Size, least: int, most: int, build: Callable[[int], Any]) -> Any:
    """A branch for each number between the bounds, which `value` must be."""
    least, most = max(least, low(value)), min(most, high(value))
    if least >= most:
        b.require(equal(value, least), "an axis, rank or position is out of range")
        return build(least)
    rest = partial(in_cases, b, value, least + 1, most, build)
    return branch(b, equal(value, least), partial(build, least), rest)


def loop(
    b: Linalg,
    trips: Size,
    carried: list[Any],
    body: Callable[[Size, list[Any]], tuple[Condition, list[Any]]],
    start: Condition = True,
    key: object = None,
) -> list[Any]:
    """`scf.for`, or `scf.while` if the body may end it. The body says whether to go on.

    It is built again, with wider types, until it gives no more than it was told to expect.
    A loop with a `key` starts from what it last settled on, or nested loops would take
    exponential time.
    """
    form = _Form.of(carried)
    if key is not None and key in b.varying:
        form = form.loosened(b.varying[key])
    most_axes, last_trip = form.rank + _MOST_NEW_AXES, min(max(high(trips), 1), INT64_MAX) - 1
    while True:
        initial = form.packed(b, carried)
        block = Block(arg_types=[INDEX_TYPE, *(x.type for x in initial)])
        try:
            with b.inside(block):
                trip = Symbol("", block.args[0], low=0, high=last_trip)
                go_on, values = body(trip, form.unpacked(b, iter(block.args[1:])))
                if (widened := form.widened(_Form.of(values))) == form:
                    yielded = form.packed(b, values)
                    break
        except Invalid as fault:  # As for a branch, it is only an error if the body runs.
            block.drop_all_references()
            if form != _Form.of(carried):
                raise
            b.require(less(select(start, trips, 0), 1), str(fault))
            return carried
        block.drop_all_references()
        if widened.rank > most_axes:
            raise Unsupported("has a value whose rank grows with each trip, which linalg lacks")
        form = widened
    b.varying[key], types = form, [x.type for x in initial]
    if go_on is True and b.can_count_trips(block, yielded):
        block.add_op(b.create("scf.yield", yielded))
        bounds = [b.index(size) for size in (0, select(start, trips, 0), 1)]
        results = b.emit("scf.for", [*bounds, *initial], types, blocks=[block])
        return form.unpacked(b, iter(results))
    flag, _ = b.condition(start), b.index(trips)
    with b.inside(block):
        b.emit("scf.yield", [b.condition(go_on), b.index(trip + 1), *yielded])
    test = Block(arg_types=[flag.type, *block.arg_types])
    with b.inside(test):
        is_left = b.condition(less(Symbol("", test.args[1], low=0), trips))
        both = b.value("arith.andi", [test.args[0], is_left], flag.type)
        b.emit("scf.condition", [both, *test.args[1:]])
    operands = [flag, b.index(0), *initial]
    results = b.emit("scf.while", operands, block.arg_types, blocks=[test, block])
    return form.unpacked(b, iter(results[1:]))
