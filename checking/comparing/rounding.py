"""How far rounding can move a result, found by running the reference again in float64.

One run is as precise as can be. In the others, each op's operands and results are moved at random
by what its kind of arithmetic may lose in its own type. Their spread is the tolerance, so it
grows where terms cancel, and spans the step where a value lies at the edge of one.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects import dtypes
from ...dialects.diagnostics import Error
from ...interpreter import Step
from ...interpreter.values import Array, is_array, is_list
from ..arithmetic import IEEE, Rounding, family, is_inexact, rounding_of
from .noise import MANTISSA_BITS, UNITS, Noise
from .sides import Engine

_MARGIN = 4
_ROUNDS = (2, 6, 16)
"""Noisy runs. More are made only while a difference is not explained."""


def allowances(
    run: Callable[[Engine], Sequence[Any]],
    noise: Noise,
    ops: Sequence[Operation],
    expected: Sequence[Any],
) -> Iterator[list[Any]]:
    """For each result, how far each element may be off: ever better estimates.

    `run` runs `ops` on an engine. An infinite allowance says that the element is no evidence.
    Gives none if the ops cannot be run in float64.
    """

    def attempt(is_on: bool, confines: bool = False) -> Sequence[Any] | None:
        noise.is_on, noise.confines = is_on, confines
        try:
            return run(noise.engine)
        except Error:
            return None

    noise.random = np.random.default_rng(0)
    if (precise := attempt(False)) is None:
        return
    is_ieee = all(
        rounding_of(op) is Rounding.EXACT or family(op) in IEEE or family(op) == "Pow" for op in ops
    )
    allowed = _each(partial(_own_error, is_ieee), expected, precise)
    if (defined := attempt(False, confines=True)) is not None:
        allowed = _each(_unless_open, allowed, precise, defined)
    least = allowed
    for done in range(1, _ROUNDS[-1] + 1):
        if (moved := attempt(True)) is not None:
            allowed = _each(_spanning, allowed, least, precise, moved)
        if done in _ROUNDS:
            yield allowed


def _unless_open(allowed: Any, precise: Any, defined: Any) -> Any:
    return np.where(_gap(precise, defined) > 0, np.inf, allowed)


def _spanning(allowed: Any, least: Any, precise: Any, moved: Any) -> Any:
    return np.maximum(allowed, least + _MARGIN * _gap(precise, moved))


def _anything(_: Any) -> float:
    return np.inf


def step_allowances(
    step: Step, drifted: Collection[SSAValue], is_rough: bool
) -> Iterator[list[Any]]:
    """`allowances` for an op that has run. The other side has computed `drifted` for itself."""

    def run(engine: Engine) -> Sequence[Any]:
        try:
            kernel: Any = engine.kernel_for(step.op)
            with np.errstate(all="ignore"):
                made = kernel(*step.operands)
        except Exception as error:  # As in the interpreter, NumPy rejects what does not fit.
            raise Error(str(error)) from None
        return list(made[: len(step.results)]) if _is_several(made) else [made]

    return allowances(run, Noise([step.op], drifted, is_rough), [step.op], step.results)


def _is_several(made: object) -> bool:
    return type(made) is tuple


def last_bits(result: Any) -> Any:
    """An allowance that any op which rounds is given."""

    def allowance(x: Any) -> Any:
        bits = MANTISSA_BITS.get(dtypes.from_numpy(x.dtype).name) if is_array(x) else None
        if bits is None:
            return 0.0
        size = np.abs(x if x.dtype.char in "fdFD" else x.astype(np.float32))
        return np.where(np.isfinite(size), size * (_MARGIN * 2 * UNITS[bits]), 0)

    return _each(allowance, result)


def _each(function: Callable[..., Any], *nests: Any) -> Any:
    """`function` on the tensors at each place of several lists of results."""
    if not is_list(nests[0]):
        with np.errstate(all="ignore"):
            return function(*nests)
    if any(not is_list(nest) or len(nest) != len(nests[0]) for nest in nests):
        return _each(_anything, nests[0])
    return [_each(function, *items) for items in zip(*nests)]


def _numbers(x: Any) -> Array:
    x = np.asarray(x)
    return x if x.dtype.kind == "c" else x.astype(np.float64)


def _gap(x: Any, y: Any) -> Any:
    if x is None or y is None or np.asarray(x).dtype.kind in "OU":
        return 0.0
    if np.shape(x) != np.shape(y):
        return np.inf
    a, b = _numbers(x), _numbers(y)
    gap = np.abs(a - b)
    is_same = (x == y) | ((a != a) & (b != b))
    return np.where(is_same, 0, np.where(np.isnan(gap), np.inf, gap))


def _own_error(is_ieee: bool, expected: Any, precise: Any) -> Any:
    """Twice what the reference itself has lost. Where it overflowed, it is no evidence."""
    error = 2 * _gap(expected, precise)
    if not is_array(expected) or not is_inexact(dtypes.from_numpy(expected.dtype)):
        return error
    if np.shape(precise) != expected.shape:
        return np.inf
    if not is_ieee:
        return np.where(expected != expected, np.inf, error)
    return np.where(
        np.isinf(expected) & (np.asarray(precise).astype(expected.dtype) == expected), 0, error
    )
