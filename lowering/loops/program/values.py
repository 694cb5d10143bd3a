"""Expressions other than indices: constant tensors, checks and reductions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray
from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr
from xdsl.ir import Attribute

from ....dialects.constants import Elements, as_tensor_attr
from ....dialects.dtypes import I32, I64, DType
from ....dialects.upstream import dense
from ...linalg.builder.types import INDEX
from .expressions import BOUNDS, Expr, constant, make, parts, simplifies, tensor, variable
from .indices import ZERO

_FEW = 8
COMBINERS = tuple(
    f"arith.{name}"
    for name in "addf mulf maximumf minimumf addi muli maxsi minsi maxui minui andi ori".split()  # noqa: SIM905
)
"""The ops whose terms may be combined in any order."""


@dataclass(frozen=True, eq=False)
class Data:
    """The identity of a constant tensor."""

    array: NDArray[Any]
    elements: Elements | None = None
    """What it was read from. By these a weight is known again in its file."""
    location: LocationAttr = UNKNOWN_LOC

    def attribute(self) -> Attribute:
        return dense(self.elements or Elements.from_array(self.array))


class Failure(NamedTuple):
    message: str
    location: LocationAttr


def literal(array: NDArray[Any], dtype: DType) -> Expr:
    return tensor(dtype, map(constant, array.shape), Data(array))


def stored_literal(value: Attribute, dtype: DType, location: LocationAttr) -> Expr:
    """`dtype` is signless, and that of `value` may not be."""
    elements = as_tensor_attr(value).elements
    array = elements.to_array().view(dtype.numpy)
    data = Data(array, elements if elements.dtype is dtype else None, location)
    return tensor(dtype, map(constant, array.shape), data)


def is_literal(node: Expr) -> bool:
    return isinstance(node.attr, Data)


def tensors_in(node: Expr) -> list[Expr]:
    return sorted(x for x in node.free if x.op == "tensor")


def is_constant_data(node: Expr) -> bool:
    """Whether it loads from constant tensors, and from no other."""
    return bool(sources := tensors_in(node)) and all(map(is_literal, sources))


def factors_of(node: Expr) -> tuple[Expr, ...]:
    """The two factors of its term, if it is a sum of products."""
    if node.op != "reduce" or node.attr not in ("arith.addf", "arith.addi"):
        return ()
    return node.args[1].args if node.args[1].op in ("arith.mulf", "arith.muli") else ()


def checked(value: Expr, condition: Expr, failure: Failure) -> Expr:
    return make("check", value.dtype, value, condition, attr=failure, lanes=value.lanes)


def with_checks_of(value: Expr, others: Sequence[Expr]) -> Expr:
    """`value`, with the checks that `others` always make and it lacks."""
    pending = [x for x in others if x.can_fail]
    seen = set(parts(value)) if pending else set[Expr]()
    while pending:
        if (node := pending.pop()) not in seen and node.op not in ("if", "reduce", "fold"):
            seen.add(node)
            pending += (x for x in node.args if x.can_fail)
            if node.op == "check":
                value = checked(value, node.args[1], node.attr)
    return value


def branch(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    return make("if", then.dtype, condition, then, otherwise)


def switch(place: Expr, cases: Sequence[Expr], first: int = 0) -> Expr:
    """The case at `place`, which counts from `first`."""
    if not (half := len(cases) // 2):
        return cases[0]
    sides = switch(place, cases[:half], first), switch(place, cases[half:], first + half)
    return place.compare("slt", first + half).select(*sides)


def reduction(combiner: str, initial: Expr, term: Expr, loops: Sequence[Expr]) -> Expr:
    loops = [x for x in loops if x.op == "loop"]
    if any(x.args[0] is ZERO for x in loops):
        return initial
    if not loops:
        return initial.apply(combiner, term)
    return make("reduce", term.dtype, initial, term, *loops, attr=combiner, lanes=term.lanes)


def carrying(values: Sequence[Expr]) -> list[Expr]:
    """Variables for a fold that starts from `values`."""
    return [variable(x.dtype, lanes=x.lanes) for x in values]


def fold(
    loop: Expr, carried: Sequence[Expr], initial: Sequence[Expr], following: Sequence[Expr]
) -> list[Expr]:
    whole = make("fold", INDEX, loop, *carried, *initial, *following, attr=len(carried), lanes=0)
    return [make("result", x.dtype, whole, attr=i, lanes=x.lanes) for i, x in enumerate(carried)]


def accumulated(
    combine: str | Callable[[Expr, Any], Expr],
    initial: Sequence[Expr],
    terms: Sequence[Any],
    loops: Sequence[Expr],
) -> list[Expr]:
    """Several reductions side by side, in one nest of folds. `combine` may name an op."""
    if not (loops := [x for x in loops if x is not ZERO]):
        pairs = zip(initial, terms)
        return [
            x.apply(combine, y) if isinstance(combine, str) else combine(x, y) for x, y in pairs
        ]
    totals = carrying(initial)
    return fold(loops[0], totals, initial, accumulated(combine, totals, terms, loops[1:]))


def neutral(combiner: str, dtype: DType) -> Expr:
    """The value that leaves the other operand as it is."""
    values = {"addf": -0.0, "mulf": 1, "muli": 1, "maximumf": -math.inf, "minimumf": math.inf}
    if not dtype.is_float:
        is_bool = dtype.bits == 1
        values |= {"maxsi": dtype.min - is_bool, "minsi": dtype.max - is_bool}
        values |= {"minui": -1, "andi": -1}
    return constant(values.get(combiner.removeprefix("arith."), 0), dtype)


@simplifies("load")
def _known_element(op: str, dtype: DType, attr: None, source: Expr, *at: Expr) -> Expr | None:
    if not is_literal(source):
        return None
    array = source.attr.array
    if any(x.known is None for x in at):
        is_list = array.size <= _FEW and array.size in array.shape
        return _progression(array.ravel().tolist(), at, dtype) if is_list else None
    if not all(0 <= x.known < size for x, size in zip(at, array.shape)):
        return None
    return constant(array[tuple(x.known for x in at)].item(), dtype)


def _progression(values: list[int], at: Sequence[Expr], dtype: DType) -> Expr | None:
    """Such as the shifts that unpack a byte. Once its loop is unrolled, each is a constant."""
    varying = [x for x in at if x is not ZERO]
    if dtype.kind != "int" or len(varying) != 1 or len(values) < 2:
        return None
    first, step = values[0], values[1] - values[0]
    if max(map(abs, values)) > 64 or values != [first + step * n for n in range(len(values))]:
        return None
    number = (varying[0] * step + first).cast("index_cast", I64)
    return with_checks_of(number if dtype is I64 else number.cast("trunci", dtype), at)


@simplifies("arith.uitofp arith.extui")
def _widened_first(op: str, dtype: DType, attr: None, value: Expr) -> Expr | None:
    """Fields of a byte are taken in 32 bits, since few machines shift vectors of bytes."""
    if value.dtype.bits != 8 or value.op not in ("arith.andi", "arith.shrui") or dtype.bits < 32:
        return None
    first, second = (x.cast("extui", I32 if dtype.is_float else dtype) for x in value.args)
    field = first.apply(value.op, second)
    return field.cast("sitofp", dtype) if dtype.is_float else field


@simplifies("math.erf")
def _without_division(op: str, dtype: DType, attr: None, x: Expr) -> Expr | None:
    """As in Gelu. The one more rounding moves the result by less than the function's own error."""
    if x.op == "arith.divf" and 0.5 < (x.args[1].known or 0) < 2:
        return (x.args[0] * (1 / x.args[1].known)).apply(op)
    return None


@simplifies("arith.select if")
def _chosen(op: str, dtype: DType, attr: None, flag: Expr, then: Expr, other: Expr) -> Expr | None:
    if flag.known is None:
        return then if then is other else None
    return then if flag.known else other


@simplifies("check")
def _passed(op: str, dtype: DType, attr: Failure, value: Expr, condition: Expr) -> Expr | None:
    return value if condition.known else None


@simplifies("arith.index_cast arith.extsi arith.extui arith.trunci")
def _resized(op: str, dtype: DType, attr: None, value: Expr) -> Expr | None:
    if value.known is not None:
        is_signed = op != "arith.extui"
        number = -value.known if value.dtype.bits == 1 else value.known
        return constant(number if is_signed else number % (1 << value.dtype.bits), dtype)
    is_round_trip = op == value.op == "arith.index_cast" and value.args[0].dtype is dtype
    return value.args[0] if is_round_trip and value.dtype.bits == 64 else None


@simplifies("arith.trunci")
def _short_cast(op: str, dtype: DType, attr: None, value: Expr) -> Expr | None:
    """Few machines convert a vector of floats to `i64`."""
    if value.op == "arith.fptosi" and value.dtype is I64 and dtype.bits <= 16:
        return value.args[0].cast("fptosi", I32).cast("trunci", dtype)
    return None


@simplifies("arith.addi arith.subi arith.muli")
def _on_indices(op: str, dtype: DType, attr: None, *args: Expr) -> Expr | None:
    """Index tensors hold `i64`. As indices, their arithmetic joins that of the loops."""
    if dtype is I64 and all(x.op == "arith.index_cast" or x.known is not None for x in args):
        first, second = (x.cast("index_cast", INDEX) for x in args)
        return first.apply(op, second).cast("index_cast", I64)
    return None


@simplifies("arith.addi arith.subi arith.muli arith.shli arith.shrui arith.shrsi arith.mulf")
def _unchanged(op: str, dtype: DType, attr: None, first: Expr, second: Expr) -> Expr | None:
    return first if second.known == op.startswith("arith.mul") else None


@simplifies("arith.andi arith.ori")
def _logical(op: str, dtype: DType, attr: None, first: Expr, second: Expr) -> Expr | None:
    for known, other in ((first, second), (second, first)) if dtype.bits == 1 else ():
        if known.known is not None:
            return other if known.known == (op == "arith.andi") else known
    return None


def _of_operand(x: Expr) -> tuple[float, float]:
    source = x.args[0]
    return (-1, 0) if source.dtype.bits == 1 else (source.low, source.high)


def _zero_extended(x: Expr) -> tuple[float, float]:
    source = x.args[0]
    return (source.low, source.high) if source.low >= 0 else (0, (1 << source.dtype.bits) - 1)


BOUNDS.update(
    {
        "check": _of_operand,
        "arith.index_cast": _of_operand,
        "arith.extsi": _of_operand,
        "arith.trunci": _of_operand,
        "arith.extui": _zero_extended,
        "arith.addi": lambda x: (sum(a.low for a in x.args), sum(a.high for a in x.args)),
        "arith.subi": lambda x: (x.args[0].low - x.args[1].high, x.args[0].high - x.args[1].low),
        "arith.select": lambda x: (min(a.low for a in x.args[1:]), max(a.high for a in x.args[1:])),
    }
)
