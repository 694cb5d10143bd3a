"""Apply a rule, with a branch for each rank or axis where only run time knows which it is."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from ...dialects.diagnostics import Unsupported
from ...dialects.torch.signatures import SIGNATURES
from ..sizes import Condition, Flag, RuntimeValue, Symbol, high, low
from .builder import Linalg, Tensor
from .builder.control import Unranked, branch, in_cases
from .builder.values import replaced
from .rules import RULES
from .rules.signals import TAKE_COMPLEX, Complex
from .rules.slices import from_front

_MOST_CASES = 256
_AXES = ("dim", "dims", "dim0", "dim1", "start_dim", "end_dim")
_MUST_BE_KNOWN = (
    *("stride", "dilation", "ord", "scales_h", "scales_w"),
    *("interpolation_mode", "padding_mode", "dropout_p"),
)
_ADD_AN_AXIS = ("unsqueeze", "stack")
_TAKE_ANY_VALUE = ("__is__", "__isnot__", "len.t", "add.t", "__getitem__.t", "slice.t", "Int.bool")


def rule_for(key: str) -> Callable[..., Any]:
    if key not in RULES:
        raise Unsupported("is not lowered to linalg")
    return RULES[key]


def _listed(operand: Any) -> list[Any]:
    return cast("list[Any]", operand) if type(operand) is list else [operand]


def _places(operands: Sequence[Any]) -> Iterator[tuple[int, int, Any]]:
    """Each operand or item of a list, after where it is."""
    for index, operand in enumerate(operands):
        for place, item in enumerate(_listed(operand)):
            yield index, place, item


def apply_in_cases(b: Linalg, key: str, operands: Sequence[Any], cases: int = 1) -> list[Any]:
    """The op's results."""
    rule, (parameters, returns) = rule_for(key), SIGNATURES[key]
    if cases > _MOST_CASES:
        raise Unsupported("has too many axes or ranks that are only known at run time")
    if key == "dim" and isinstance(operands[0], Unranked):
        return [operands[0].rank]

    def given(index: int, place: int, item: Any, choices: int) -> list[Any]:
        is_list = type(operands[index]) is list
        operand = replaced(operands[index], place, item) if is_list else item
        return apply_in_cases(b, key, replaced(operands, index, operand), cases * choices)

    def by_rank(index: int, place: int, x: Unranked) -> list[Any]:
        least, most, b.strict = low(x.rank), high(x.rank), False
        choices = most - least + 1
        return in_cases(
            b, x.rank, least, most, lambda n: given(index, place, x.at_rank(n), choices)
        )

    def by_axis(index: int, place: int, dim: Symbol) -> list[Any]:
        first = _listed(operands[0])[0]
        x: Tensor = first.real if isinstance(first, Complex) else first
        rank = max(x.rank + (key in _ADD_AN_AXIS), 1)
        return in_cases(
            b, from_front(dim, rank), 0, rank - 1, lambda n: given(index, place, n, rank)
        )

    def by_truth(index: int, flag: Condition) -> list[Any]:
        return branch(b, flag, lambda: given(index, 0, True, 2), lambda: given(index, 0, False, 2))

    for index, place, item in () if key in _TAKE_ANY_VALUE else _places(operands):
        name, kind = parameters[index]
        if isinstance(item, Unranked):
            return by_rank(index, place, item)
        if isinstance(item, Symbol) and name in _AXES:
            return by_axis(index, place, item)
        if isinstance(item, Flag) and kind == "bool":
            return by_truth(index, item)
        if isinstance(item, RuntimeValue) and name in _MUST_BE_KNOWN:
            raise Unsupported(f"needs its {name!r} to be known")
        if isinstance(item, Complex) and key not in TAKE_COMPLEX:
            raise Unsupported("has complex elements, which are not lowered to linalg")
    results = rule(b, *operands)
    return list(results) if len(returns) > 1 else [results]
