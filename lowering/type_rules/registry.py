"""How type rules are written. A rule takes the op's operands, in the order of its signature."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from ...dialects import dtypes
from ...dialects.diagnostics import Invalid
from ...dialects.dtypes import DType
from ..sizes import Flag, Real, Size, Symbol, UnknownRank, broadcast_size

Shape = Sequence[Size | None]
"""None is a size that only the result itself can tell."""


class Typed:
    """What a type rule may ask of a tensor."""

    __slots__ = ("dtype", "sizes")
    dtype: DType
    sizes: tuple[Size, ...] | None
    """None if the rank is unknown."""

    @property
    def shape(self) -> tuple[Size, ...]:
        if self.sizes is None:
            raise UnknownRank
        return self.sizes

    @property
    def rank(self) -> int:
        return len(self.shape)


DTypeRule = DType | Callable[..., DType]


class TypeRule(NamedTuple):
    dtypes: tuple[DTypeRule, ...]
    """One per tensor result."""
    shape: Callable[..., Any]
    """The shape of every result, or `Several`. Raising `UnknownRank` leaves them unranked."""


class Several(NamedTuple):
    shapes: Sequence[Shape]


TYPE_RULES: dict[str, TypeRule] = {}
_F = TypeVar("_F", bound=Callable[..., Any])


def type_rule(keys: str, *result_dtypes: DTypeRule) -> Callable[[_F], _F]:
    """Register a shape function for the ops named in `keys`, with spaces between them."""

    def register(shape: _F) -> _F:
        TYPE_RULES.update(dict.fromkeys(keys.split(), TypeRule(result_dtypes, shape)))
        return shape

    return register


def same(first: Typed, *_: object) -> DType:
    return first.dtype


def promoted(*operands: object) -> DType:
    """PyTorch's promotion over the tensors and numbers among the operands."""
    ranked: list[tuple[DType, int]] = []
    for operand in operands:
        if isinstance(operand, Typed):
            ranked.append((operand.dtype, 1 if operand.sizes == () else 2))
        elif isinstance(operand, bool | Flag):
            ranked.append((dtypes.BOOL, 0))
        elif isinstance(operand, int | Symbol | float | Real):
            ranked.append((dtypes.F32 if isinstance(operand, float | Real) else dtypes.I64, 0))
    return dtypes.result_type(*ranked)


def floating(*operands: object) -> DType:
    dtype = promoted(*operands)
    return dtype if dtype.kind in ("float", "complex") else dtypes.F32


def given_or(fallback: DTypeRule) -> Callable[..., DType]:
    """The op's `dtype` operand if there is one."""

    def rule(*operands: object) -> DType:
        given = next((operand for operand in operands if isinstance(operand, DType)), None)
        return given or (fallback if isinstance(fallback, DType) else fallback(*operands))

    return rule


def show(shape: Shape) -> str:
    return "[" + ",".join(str(size) if isinstance(size, int) else "?" for size in shape) + "]"


Agreement = tuple[Size, Size, str]
_AGREEMENTS = ContextVar[list[Agreement] | None]("agreements", default=None)


@contextmanager
def noting_agreements() -> Generator[list[Agreement]]:
    """Collect the pairs of sizes that type rules take to be equal, and what they are."""
    token = _AGREEMENTS.set(pairs := list[Agreement]())
    try:
        yield pairs
    finally:
        _AGREEMENTS.reset(token)


def agreed(first: Size | None, second: Size | None, what: str) -> Size | None:
    """Of two sizes that must be equal, the one that says more."""
    if isinstance(first, int) and isinstance(second, int) and first != second:
        raise Invalid(f"needs {what} to agree, but they are {first} and {second}")
    if first is not None and second is not None and (noted := _AGREEMENTS.get()) is not None:
        noted.append((first, second, what))
    return second if first is None or isinstance(second, int) else first


def broadcast(*shapes: Sequence[Size]) -> list[Size]:
    result = list(max(shapes, key=len))
    for shape in shapes:
        for axis in range(-len(shape), 0):
            one, other = result[axis], shape[axis]
            if other in (one, 1):
                continue
            if isinstance(one, int) and isinstance(other, int) and one != 1:
                raise Invalid(f"cannot broadcast shapes {' and '.join(map(show, shapes))}")
            result[axis] = broadcast_size(one, other)
    return result
