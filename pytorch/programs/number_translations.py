"""The Python functions that a program calls on sizes and other numbers."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from ...dialects.diagnostics import Unsupported
from ...dialects.dtypes import F64
from ...lowering.sizes import (
    Condition,
    Flag,
    Real,
    Size,
    Symbol,
    both,
    equal,
    less,
    maximum,
    minimum,
    negation,
)
from ...lowering.torch.builder import Aten, Tensor


def _negated(compare: Callable[[Size, Size], Condition], first: Size, second: Size) -> Condition:
    return negation(compare(first, second))


def _greater(first: Size, second: Size) -> Condition:
    return less(second, first)


def _and(first: Condition | Size, second: Condition | Size) -> Condition | Size:
    if isinstance(first, bool | Flag) and isinstance(second, bool | Flag):
        return both(first, second)
    number, mask = (second, first) if isinstance(first, int) else (first, second)
    if isinstance(number, Symbol) and isinstance(mask, int) and mask >= 0 and not mask & (mask + 1):
        return number % (mask + 1)
    raise Unsupported("is supported on sizes only with a mask of low bits")


def _by_function(table: dict[str, Any]) -> dict[Any, Any]:
    def find(name: str) -> Any:
        return next(getattr(home, name) for home in (operator, math, torch) if hasattr(home, name))

    return {find(name): entry for name, entry in table.items()}


_ON_INTEGERS = _by_function(
    {
        **{
            name: getattr(operator, name)
            for name in ("add", "sub", "mul", "neg", "floordiv", "mod")
        },
        "eq": equal,
        "lt": less,
        "gt": _greater,
        "and_": _and,
        "ne": partial(_negated, equal),
        "ge": partial(_negated, less),
        "le": partial(_negated, _greater),
        "sym_not": negation,
        "sym_max": maximum,
        "sym_min": minimum,
    }
)
# The dialect has no arithmetic on floats, so these work on float64 tensors of rank zero.
_ON_FLOATS = _by_function(
    {
        **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "truediv")},
        "pow": "pow.Tensor_Tensor",
        "sym_float": "",
        "sym_sqrt": "sqrt",
        "trunc": "trunc",
        "floor": "floor",
        "ceil": "ceil",
    }
)
ON_NUMBERS = frozenset([*_ON_INTEGERS, *_ON_FLOATS])


def call_on_numbers(aten: Aten, function: Any, operands: Sequence[Any], is_float: bool) -> Any:
    """`is_float` says what kind of number the result is."""
    if function in _ON_INTEGERS and not any(isinstance(x, float | Real) for x in operands):
        return _ON_INTEGERS[function](*operands)
    if function.__name__ == "pow" and not is_float and isinstance(operands[1], int):
        return math.prod([operands[0]] * operands[1])
    if function not in _ON_FLOATS:
        raise Unsupported("is not supported on floats that are only known at run time")
    how, tensors = _ON_FLOATS[function], [aten.scalar(x, F64) for x in operands]
    result: Tensor = tensors[0]
    if how:
        result = aten.call(how, *tensors) if isinstance(how, str) else how(*tensors)
    return result.as_scalar() if is_float else result.as_size()
