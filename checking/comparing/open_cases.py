"""Operands for which ONNX leaves the result open, and so are no evidence either way."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects import dtypes
from ...dialects.onnx import ops
from ...interpreter import Step
from ...interpreter.values import Array, arrays_in, is_array
from ..arithmetic import (
    CASTS,
    IEEE,
    MASKED,
    ORDERED,
    Rounding,
    dtype_of,
    family,
    only_moves,
    rounding_of,
)

_Confiner = Callable[[Operation, list[Any]], None]
_SHIFTS_ANY_COUNT = 28
"""The version of BitShift that says what a count beyond the width gives."""
_ATTENTION_MASK = 3
_LARGEST_PRODUCT = 100
"""As a power of two."""
_NEAR_OVERFLOW = 1e30


def confined(op: Operation, operands: Sequence[Any], keeps_infinity: bool = False) -> list[Any]:
    """`operands` with a harmless number in each open place. One that has none is not copied."""
    found = list(operands)
    with np.errstate(all="ignore"):
        if not (only_moves(op) or family(op) in IEEE):
            for index, x in enumerate(found):
                if is_array(x) and dtypes.from_numpy(x.dtype).is_float:
                    found[index] = _without_specials(op, index, x, keeps_infinity)
        if (confine := _CONFINERS.get(family(op))) and is_array(found[0]):
            confine(op, found)
    return found


def _without_specials(op: Operation, index: int, x: Array, keeps_infinity: bool) -> Array:
    if np.isfinite(x).all():
        return x
    name = family(op)
    if keeps_infinity or name in ORDERED:
        return _replaced(x, np.isnan(x))
    if name in MASKED or (name, index) == ("Attention", _ATTENTION_MASK):
        return _replaced(x, np.isnan(x) | (x == np.inf))
    return _replaced(x, ~np.isfinite(x))


def _replaced(x: Array, undefined: Any, harmless: Any = 1) -> Array:
    """`undefined` may have the shape that `x` is broadcast to."""
    if not np.any(undefined):
        return x
    undefined = np.asarray(undefined)
    undefined = undefined.any(tuple(range(undefined.ndim - x.ndim)))
    single = tuple(axis for axis, size in enumerate(x.shape) if size == 1)
    return np.where(undefined.any(single, keepdims=True), np.asarray(harmless).astype(x.dtype), x)


def _is_integer(x: Any) -> bool:
    return is_array(x) and dtypes.from_numpy(x.dtype).is_integer


def _cast(op: Operation, operands: list[Any]) -> None:
    x, target = operands[0], dtype_of(op.results[0])
    if target is None or not dtypes.from_numpy(x.dtype).is_float:
        return
    wide = x.astype(np.float64)
    if target.is_integer:
        fits = (np.trunc(wide) >= target.min) & (wide < float(target.max + 1))
        operands[0] = _replaced(x, ~fits)
    elif target.onnx_name == "float8e8m0":
        operands[0] = _replaced(x, np.signbit(wide))


def _division(op: Operation, operands: list[Any]) -> None:
    a, b = operands[:2]
    if _is_integer(a) and _is_integer(b):
        lowest = dtypes.from_numpy(a.dtype).min
        overflows = (a == lowest) & (b.astype(np.float64) == -1)
        operands[1] = _replaced(b, (b == 0) | overflows)
        operands[0] = _replaced(a, overflows)


def _power(op: Operation, operands: list[Any]) -> None:
    base, exponent = operands[:2]
    if _is_integer(base) and is_array(exponent):
        result = base.astype(np.float64) ** exponent.astype(np.float64)
        largest = min(dtypes.from_numpy(base.dtype).max, 2**62)
        undefined = ~(np.abs(result) <= largest) | (exponent < 0)
        operands[0] = _replaced(base, undefined)


def _root(op: Operation, operands: list[Any]) -> None:
    """A power of one half is a square root but for minus infinity, where libraries differ."""
    operands[0] = _replaced(operands[0], operands[0] == -np.inf)


def _shift(op: Operation, operands: list[Any]) -> None:
    count = operands[1]
    if getattr(op, "version", 0) < _SHIFTS_ANY_COUNT:
        bits = dtypes.from_numpy(count.dtype).bits
        operands[1] = _replaced(count, count >= bits, count % bits)


def _integer_sum(power: int) -> _Confiner:
    """For ops that go on from a sum of powers, so that its wrapping round would show."""

    def confine(op: Operation, operands: list[Any]) -> None:
        x = operands[0]
        if _is_integer(x) and x.size:
            largest = (min(dtypes.from_numpy(x.dtype).max, 2**62) / x.size) ** (1 / power)
            operands[0] = _replaced(x, np.abs(x.astype(np.float64)) > largest)

    return confine


def _product(op: Operation, operands: list[Any]) -> None:
    """Whether a partial product overflows depends on the order of the factors."""
    x = operands[0]
    if dtypes.from_numpy(x.dtype).is_float:
        exponents = np.nan_to_num(np.log2(np.abs(x.astype(np.float64))), neginf=0).ravel()
        is_beyond = np.cumsum(np.abs(exponents)) > _LARGEST_PRODUCT
        operands[0] = _replaced(x, (is_beyond & (exponents != 0)).reshape(x.shape))


_CONFINERS: dict[str, _Confiner] = {
    **dict.fromkeys(CASTS, _cast),
    **dict.fromkeys(("Div", "Mod", "div", "fmod", "remainder"), _division),
    **dict.fromkeys(("ReduceProd", "CumProd", "prod", "cumprod"), _product),
    "Pow": _power,
    "Sqrt": _root,
    "BitShift": _shift,
    "ReduceMean": _integer_sum(1),
    "ReduceL2": _integer_sum(2),
}


def _nears_overflow(step: Step) -> bool:
    """Whether an op of many steps came near overflow, where their order decides the result."""
    if rounding_of(step.op) not in (Rounding.MIXED, Rounding.SUM):
        return False
    has_mask = isinstance(step.op, ops.Attention)
    floats = (x for x in arrays_in(step.results) if dtypes.from_numpy(x.dtype).is_float)
    with np.errstate(all="ignore"):
        return not all(
            ((x if has_mask else np.abs(x)).astype(float) < _NEAR_OVERFLOW).all() for x in floats
        )


def is_open(step: Step, varying: Collection[SSAValue]) -> bool:
    """Whether ONNX leaves the result open for operands that the checker has chosen."""
    kept = confined(step.op, step.operands) if step.operands else ()
    changed = zip(step.op.operands, step.operands, kept)
    is_changed = any(old is not new and value in varying for value, old, new in changed)
    return is_changed or _nears_overflow(step)
