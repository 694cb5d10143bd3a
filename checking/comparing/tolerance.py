"""How far two values may differ, and where they differ most."""

from __future__ import annotations

import math
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ...dialects import dtypes
from ...interpreter.values import Array, describe, is_array, is_list

_DEFAULTS = {
    dtypes.F64: (1e-7, 1e-9),
    dtypes.C128: (1e-7, 1e-9),
    dtypes.F32: (1e-4, 1e-5),
    dtypes.C64: (1e-4, 1e-5),
    dtypes.F16: (4e-3, 1e-3),
    dtypes.BF16: (3e-2, 1e-2),
}
"""Relative and absolute. Values of all other types must be equal."""
_MEDIAN_SAMPLE = 4096


class Tolerance(NamedTuple):
    """An element may be off by `atol + rtol * abs(expected)`. None is the type's default."""

    rtol: float | None = None
    atol: float | None = None

    @property
    def is_given(self) -> bool:
        return self.rtol is not None or self.atol is not None

    def bounds(self, dtype: dtypes.DType) -> tuple[float, float]:
        if dtype.kind not in ("float", "complex"):
            return 0.0, 0.0
        rtol, atol = _DEFAULTS.get(dtype, (0.0, 0.0))
        return rtol if self.rtol is None else self.rtol, atol if self.atol is None else self.atol

    def allowed(self, magnitude: Array, dtype: dtypes.DType) -> Array:
        rtol, atol = self.bounds(dtype)
        if self.atol is None and rtol:
            # A sum's error follows the size of its terms, also where they cancel. Unlike the
            # mean, the median is not carried off by the huge values of an attention mask.
            sample = np.sort(magnitude.flat[:: magnitude.size // _MEDIAN_SAMPLE | 1])
            if math.isfinite(median := float(sample[(sample.size - 1) // 2])):
                atol = max(atol, rtol * median / 10)
        return magnitude * rtol + atol


class Element(NamedTuple):
    index_: tuple[int, ...]
    expected: Any
    actual: Any
    error: float
    allowed: float


class Difference(NamedTuple):
    ratio: float = 0.0
    """The worst error over what is allowed there."""
    worst: Element | None = None
    wrong: int = 0
    size: int = 0
    reason: str = ""
    """Why the elements could not be compared."""
    share: float = 0.0
    """The largest error, as a share of the largest value."""

    @property
    def is_wrong(self) -> bool:
        return self.ratio > 1

    def __str__(self) -> str:
        if (worst := self.worst) is None:
            return self.reason or "identical"
        if not self.is_wrong:
            return f"within the tolerance (off by {worst.error:.2g} at worst)"
        return (
            f"{self.wrong} of {self.size} elements differ, worst at {list(worst.index_)}:"
            f" {_number(worst.actual)} instead of {_number(worst.expected)}"
            + (f" (off by {worst.error:.2g}, allowed {worst.allowed:.2g})" if worst.allowed else "")
        )


SAME = Difference()


def _number(value: Any) -> str:
    return f"{value:.7g}" if isinstance(value, float) else repr(value)


def failure(reason: str) -> Difference:
    return Difference(math.inf, reason=reason, share=math.inf)


def compare_types(actual: Any, expected: Any) -> Difference:
    if describe(actual) == describe(expected):
        return SAME
    return failure(f"is {describe(actual)} instead of {describe(expected)}")


def compare(
    actual: Any,
    expected: Any,
    tolerance: Tolerance,
    explained: Any = None,
    is_second_look: bool = False,
) -> Difference:
    """NaN equals NaN. `explained` is what rounding allows, for each element or for all.

    It takes the place of the default tolerance, and adds to one that is given. On a second look
    at what the tolerance has rejected it adds to the default, and leaves one that is given alone.
    """
    if actual is expected:
        return SAME
    if is_list(actual) and is_list(expected) and len(actual) == len(expected):
        return _compare_items(actual, expected, tolerance, explained, is_second_look)
    if isinstance(expected, int | float) and isinstance(actual, int | float):
        actual, expected = np.asarray(actual), np.asarray(expected)
    if not (is_array(actual) and is_array(expected)):
        if (types := compare_types(actual, expected)).is_wrong or actual == expected:
            return types
        return failure(f"is {actual!r} instead of {expected!r}")
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return compare_types(actual, expected)
    if not np.ndim(explained):
        actual, expected = without_repeats(actual, expected)
    with np.errstate(all="ignore"):
        equal = np.asarray(actual == expected)
        if equal.all():
            return SAME
        allowed = _allowed(expected, tolerance, explained, is_second_look)
        return _compare_elements(actual, expected, equal, allowed)


def _allowed(expected: Array, tolerance: Tolerance, explained: Any, is_second_look: bool) -> Any:
    dtype = dtypes.from_numpy(expected.dtype)
    if dtype is dtypes.STRING:
        return 0.0
    if explained is not None and not (tolerance.is_given or is_second_look):
        return explained
    size = np.asarray(np.abs(as_numbers(expected)))
    usual = tolerance.allowed(size, dtype)
    if not np.isfinite(size.max()):
        usual = np.where(np.isfinite(size), usual, 0)
    if explained is None:
        return usual
    if is_second_look and tolerance.is_given and dtype.kind in ("float", "complex"):
        return np.where(np.isinf(explained), explained, usual)
    return usual + explained


def _compare_items(
    actual: Any, expected: Any, tolerance: Tolerance, explained: Any, is_second_look: bool
) -> Difference:
    items = zip(actual, expected, explained if is_list(explained) else repeat(explained))
    found = [compare(x, y, tolerance, allowed, is_second_look) for x, y, allowed in items]
    index = max(range(len(found)), key=lambda i: found[i].ratio, default=None)
    if index is None:
        return SAME
    if worst := found[index].worst:
        return found[index]._replace(worst=worst._replace(index_=(index, *worst.index_)))
    return failure(f"item {index} {found[index].reason}") if found[index].is_wrong else SAME


def without_repeats(*arrays: Array) -> list[Array]:
    """Cut to one element the axes that all only broadcast: a splat may be larger than memory."""
    if all(arrays[0].strides):
        return list(arrays)
    steps = zip(*(array.strides for array in arrays))
    kept = tuple(slice(None) if any(step) else slice(1) for step in steps)
    return [array[kept] for array in arrays]


def as_numbers(array: Array) -> Array:
    """`array` in a type in which differences neither wrap nor overflow early."""
    if array.dtype.kind == "c" or array.dtype.char in "fd":
        return array
    return array.astype(np.float64 if array.dtype.kind in "iu" else np.float32)


def _compare_elements(actual: Array, expected: Array, equal: Array, allowed: Any) -> Difference:
    dtype, allowed = dtypes.from_numpy(expected.dtype), np.asarray(allowed)
    if dtype is dtypes.STRING:
        errors, largest = np.asarray(~equal, float), 1.0
    else:
        wanted = as_numbers(expected)
        errors = np.asarray(np.abs(as_numbers(actual) - wanted))
        if dtype.is_integer:  # Large neighbours are the same float.
            errors = np.maximum(errors, ~equal)
        if not math.isfinite(largest := float(np.abs(wanted).max())):
            largest = float(np.abs(wanted).max(initial=0, where=np.isfinite(wanted)))
    ratios = np.asarray(errors / allowed)
    if not np.isfinite(ratios.max()):
        same = equal | ((actual != actual) & (expected != expected))
        errors = np.where(same, 0, np.where(np.isnan(errors), math.inf, errors))
        ratios = np.where(np.isfinite(ratios), ratios, 2 + errors.astype(float) * 1e6)
        ratios = np.where(same | np.isinf(allowed), 0, ratios)
    index = tuple(map(int, np.unravel_index(ratios.argmax(), ratios.shape)))
    if not (ratio := float(ratios[index])):
        return SAME
    limit = (
        float(np.broadcast_to(allowed, ratios.shape)[index]) if np.isfinite(errors[index]) else 0.0
    )
    worst = Element(index, expected.item(index), actual.item(index), float(errors[index]), limit)
    wrong = int(np.count_nonzero(ratios > 1)) if ratio > 1 else 0
    share = float(errors.max()) / largest if largest else math.inf
    return Difference(ratio, worst, wrong, ratios.size, share=share)
