"""Expressions for elements and indices. Equal ones are one object, so `is` compares them.

An `op` is the name of an `arith`, `math` or `vector` op, or one of these:

| op | args |
| --- | --- |
| `constant`, `variable` | |
| `loop` | its extent. It runs from 0. |
| `tensor` | its sizes |
| `load` | a tensor and indices |
| `polynomial` | the unknowns of an index |
| `size` | an index that has been asserted to be a valid size |
| `check` | a value, and a condition without which it is an error |
| `if` | a condition and two values, of which only one is computed |
| `reduce` | the initial value, a term and loops. `attr` names the op that combines them. |
| `fold` | a loop, then its carried variables, their initial values and their next values |
| `call` | the operands of the pure function that `attr` names |
| `prefetch` | a value, and a load that will be wanted soon |
| `result` | a fold, and in `attr` which of its values |
"""

from __future__ import annotations

from collections.abc import (
    Callable,
    Collection,
    Generator,
    Hashable,
    Iterable,
    Mapping,
    Sequence,
)
from contextlib import contextmanager
from functools import lru_cache
from itertools import count
from threading import RLock
from typing import Any, TypeVar, cast

from ....dialects.dtypes import BOOL, DType
from ....support.recursion import deep_recursion
from ...linalg.builder.types import INDEX
from ...polynomials import Polynomial, Unknown
from ...sizes import INT64_MAX, INT64_MIN

VARIABLES = ("variable", "loop", "tensor")
DIVISIONS = tuple(
    f"arith.{name}"
    for name in ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui")
)
SIMPLIFIERS: dict[str, list[Callable[..., Expr | None]]] = {}
BOUNDS: dict[str, Callable[[Expr], tuple[float, float]]] = {}
_MADE: dict[Hashable, Expr] = {}
_COMPILING = RLock()
_CACHED: list[Any] = []
_Function = TypeVar("_Function", bound=Callable[..., Any])
_SERIALS = count(1 << 20)
_NO_VARIABLES: frozenset[Expr] = frozenset()


def _operator(of_integers: str, of_floats: str = "") -> Callable[[Expr, Expr | float], Expr]:
    def apply(self: Expr, other: Expr | float) -> Expr:
        return self.apply(f"arith.{of_floats if self.dtype.is_float else of_integers}", other)

    return apply


class Expr(Unknown):
    """`//` and `%` are for values that are not negative. A scalar has no `lanes`."""

    __slots__ = (
        *("op", "dtype", "lanes", "args", "attr"),
        *("can_fail", "depth", "free", "known", "polynomial"),
    )

    def __init__(self, op: str, dtype: DType, lanes: int, args: tuple[Expr, ...], attr: Any):
        is_signed = dtype.kind == "int"
        super().__init__(dtype.min if is_signed else 0, dtype.max if is_signed else 1)
        self.op, self.dtype, self.lanes, self.args, self.attr = op, dtype, lanes, args, attr
        self.known: Any = None
        """The value of a constant."""
        self.polynomial: Polynomial | None = None
        free, depth, can_fail = _NO_VARIABLES, 0, op == "check"
        for arg in args:
            if not arg.free <= free:
                free = free | arg.free if free else arg.free
            if arg.depth >= depth:
                depth = arg.depth + 1
            can_fail |= arg.can_fail
        self.depth: int = depth
        self.can_fail: bool = can_fail
        """Whether it holds a check."""
        self.free: frozenset[Expr] = free | {self} if op in VARIABLES else free
        if op in ("reduce", "fold"):
            self.free = free.difference(args[2:] if op == "reduce" else args[: attr + 1])
        if op in BOUNDS and is_signed:
            low, high = BOUNDS[op](self)
            if self.low <= low and high <= self.high:  # Or else it may wrap round.
                self.low, self.high = low, high

    def __repr__(self) -> str:
        if self.op == "constant" or self.op in VARIABLES:
            return repr(self.known) if self.op == "constant" else f"{self.op}{self.age}"
        return f"{self.op}({', '.join(map(repr, self.args))})"

    def like(self, value: Expr | float) -> Expr:
        """A number as a constant of this type, and a scalar in as many lanes."""
        value = value if isinstance(value, Expr) else constant(value, self.dtype)
        return broadcast(value, self.lanes)

    def apply(self, op: str, *others: Expr | float) -> Expr:
        return make(op, self.dtype, self, *map(self.like, others))

    def cast(self, op: str, dtype: DType) -> Expr:
        return make(f"arith.{op}", dtype, self)

    def compare(self, predicate: str, other: Expr | float) -> Expr:
        op = "arith.cmpf" if self.dtype.is_float else "arith.cmpi"
        return make(op, BOOL, self, self.like(other), attr=predicate)

    def select(self, then: Expr | float, otherwise: Expr | float) -> Expr:
        model = then if isinstance(then, Expr) else otherwise
        assert isinstance(model, Expr)
        return make("arith.select", model.dtype, self, model.like(then), model.like(otherwise))

    __add__ = __radd__ = _operator("addi", "addf")
    __sub__ = _operator("subi", "subf")
    __mul__ = __rmul__ = _operator("muli", "mulf")
    __truediv__ = __floordiv__ = _operator("divui", "divf")
    __mod__ = _operator("remui")
    __and__, __or__, __xor__ = _operator("andi"), _operator("ori"), _operator("xori")
    __lshift__, __rshift__ = _operator("shli"), _operator("shrui")
    min, max = _operator("minsi", "minimumf"), _operator("maxsi", "maximumf")

    def __rsub__(self, other: float) -> Expr:
        return self.like(other) - self


def remembered(function: _Function) -> _Function:
    """A pure function of expressions, whose results are kept while `compiling`."""
    _CACHED.append(cached := lru_cache(maxsize=1 << 17)(function))
    return cast(_Function, cached)


@contextmanager
def compiling() -> Generator[None]:
    """For one thread at a time. Expressions hold on to weights, so they are forgotten after it."""
    with _COMPILING, deep_recursion():
        earlier = dict(_MADE)
        try:
            yield
        finally:
            _MADE.clear()
            _MADE.update(earlier)
            for cached in _CACHED:
                cached.cache_clear()


def simplifies(ops: str) -> Callable[[Callable[..., Expr | None]], Callable[..., Expr | None]]:
    """Register a function of an op's name, type, `attr` and `args`, that may know a simpler one."""

    def register(function: Callable[..., Expr | None]) -> Callable[..., Expr | None]:
        for op in ops.split():
            SIMPLIFIERS.setdefault(op, []).append(function)
        return function

    return register


def interned(op: str, dtype: DType, lanes: int, args: tuple[Expr, ...], attr: Any) -> Expr:
    key = op, dtype, lanes, args, attr
    if (known := _MADE.get(key)) is None:
        known = _MADE[key] = Expr(*key)
    return known


@remembered
def make(op: str, dtype: DType, *args: Expr, attr: Any = None, lanes: int | None = None) -> Expr:
    """Unless `lanes` is given, the result has as many as the last operand."""
    lanes = (args[-1].lanes if args else 0) if lanes is None else lanes
    for simplifier in () if lanes else SIMPLIFIERS.get(op, ()):
        if (simpler := simplifier(op, dtype, attr, *args)) is not None:
            return simpler
    return interned(op, dtype, lanes, args, attr)


def constant(value: float, dtype: DType = INDEX) -> Expr:
    return _constant(float(value), dtype) if dtype.is_float else _integer(int(value), dtype)


@remembered
def _integer(value: int, dtype: DType) -> Expr:
    return _constant((value - dtype.min) % (1 << dtype.bits) + dtype.min, dtype)


def _constant(value: float, dtype: DType) -> Expr:
    result = interned("constant", dtype, 0, (), repr(value))  # As floats, 0.0 == -0.0.
    result.known = result.low = result.high = value
    return result


def broadcast(value: Expr, lanes: int) -> Expr:
    if value.lanes or not lanes:
        return value
    return make("vector.broadcast", value.dtype, value, lanes=lanes)


def variable(
    dtype: DType, low: float = INT64_MIN, high: float = INT64_MAX, lanes: int = 0, serial: int = 0
) -> Expr:
    """A new one, unless a `serial` number below a million is given."""
    return make("variable", dtype, attr=(serial or next(_SERIALS), low, high), lanes=lanes)


def loop(extent: Expr | int, serial: int = 0) -> Expr:
    """A loop of one trip is the constant 0."""
    extent = constant(extent) if isinstance(extent, int) else extent
    if extent.known == 1:
        return constant(0)
    return make("loop", INDEX, extent, attr=serial or next(_SERIALS))


def tensor(dtype: DType, shape: Iterable[Expr], identity: Hashable = None) -> Expr:
    return make("tensor", dtype, *shape, attr=next(_SERIALS) if identity is None else identity)


def load(source: Expr, indices: Iterable[Expr], lanes: int = 0) -> Expr:
    return make("load", source.dtype, source, *indices, lanes=lanes)


def rebuilt(node: Expr, args: Sequence[Expr]) -> Expr:
    if all(new is old for new, old in zip(args, node.args)):
        return node
    return make(node.op, node.dtype, *args, attr=node.attr, lanes=node.lanes)


def substitution(values: Mapping[Expr, Expr]) -> Callable[[Expr], Expr]:
    """A function that replaces variables."""
    done, keys = dict(values), frozenset(values)

    def apply(node: Expr) -> Expr:
        if node.free.isdisjoint(keys):
            return node
        if node not in done:
            done[node] = rebuilt(node, [*map(apply, node.args)])
        return done[node]

    return apply


def substituted(node: Expr, values: Mapping[Expr, Expr]) -> Expr:
    return substitution(values)(node)


def rewriting(rule: Callable[[Expr], Expr | None]) -> Callable[[Expr], Expr]:
    """A function that offers `rule` each part, from the outside in, until it replaces one."""
    done: dict[Expr, Expr] = {}

    def apply(node: Expr) -> Expr:
        if node not in done:
            result = rule(node)
            if result is None:
                result = node if is_leaf(node) else rebuilt(node, [*map(apply, node.args)])
            done[node] = result
        return done[node]

    return apply


def is_leaf(node: Expr) -> bool:
    if node.op == "loop":  # Its extent may be read from a tensor, or depend on another loop.
        return all(x.op == "variable" or x is node for x in node.free)
    return node.op in VARIABLES or node.op == "size"


@remembered
def parts(*roots: Expr) -> Collection[Expr]:
    """Each part once, in a fixed order, without looking into variables and sizes."""
    seen, pending = dict[Expr, None](), list(reversed(roots))
    while pending:
        if (node := pending.pop()) not in seen:
            seen[node] = None
            if node.args and not is_leaf(node):
                pending.extend(reversed(node.args))
    return seen
