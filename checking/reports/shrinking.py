"""Make operands smaller and plainer, for as long as they show a fault."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import dtypes
from ...interpreter.values import is_array
from ..comparing.lockstep import Mismatch
from ..graphs import short_name
from ..inputs.roles import ROLES

Values = Mapping[SSAValue, Any]
_SMALL_SIZES = (1, 2, 3, 4, 5, 6, 8, 16)
_LONGEST_SETTING = 8
_LARGEST_ROUNDED = 1024


def shrunk(
    values: Values,
    constants: Collection[SSAValue],
    kept_sizes: Collection[int],
    fault: Mismatch,
    fault_with: Callable[[Values], Mismatch | None],
    attempts: int,
) -> Values:
    """`fault_with` is asked at most `attempts` times."""

    def take_first(candidates: Iterator[Values]) -> bool:
        nonlocal values, fault, attempts
        for candidate in candidates:
            if (attempts := attempts - 1) < 0:
                break
            if found := fault_with(candidate):
                values, fault = candidate, found
                return True
        return False

    sizes = {
        size for key in values if _is_croppable(key, values[key]) for size in values[key].shape
    }
    for size in sorted(sizes - {0, 1, *kept_sizes}, reverse=True):
        take_first(_cropped(values, size, None, fault))
    # Axes of one size need not belong together.
    for axis in range(max((x.ndim for x in values.values() if is_array(x)), default=0)):
        shapes = [x.shape for key, x in values.items() if _is_croppable(key, x) and x.ndim > axis]
        for size in sorted({shape[-1 - axis] for shape in shapes} - {0, 1, *kept_sizes}):
            take_first(_cropped(values, size, -1 - axis, fault))
    take_first(_rounded(values, constants))
    return values


def _is_croppable(key: SSAValue, value: Any) -> bool:
    """A short vector with a role is a shape, pads or the like."""
    if not is_array(value) or value.ndim != 1 or value.size > _LONGEST_SETTING:
        return is_array(value)
    has_role = any((short_name(use.operation), use.index) in ROLES for use in key.uses)
    return not (has_role and value.dtype == np.int64)


def _cropped(values: Values, size: int, only: int | None, fault: Mismatch) -> Iterator[Values]:
    """With each axis of `size`, or just axis `only`, cut to a part that may hold the fault."""
    worst = fault.difference.worst.index_ if fault.difference.worst else ()

    def crop(key: SSAValue, value: Any, part: slice) -> Any:
        if not _is_croppable(key, value) or size not in value.shape:
            return value
        axes = enumerate(value.shape, -value.ndim)
        return value[
            tuple(part if n == size and only in (None, i) else slice(None) for i, n in axes)
        ]

    for length in (n for n in _SMALL_SIZES if n < size):
        starts = (min(start, size - length) for start in (*reversed(worst), 0, size))
        for start in dict.fromkeys(starts):
            yield {key: crop(key, x, slice(start, start + length)) for key, x in values.items()}


def _rounded(values: Values, constants: Collection[SSAValue]) -> Iterator[Values]:
    """With few digits in each input."""

    def rounded(key: SSAValue, x: Any, digits: int) -> Any:
        is_float = is_array(x) and dtypes.from_numpy(x.dtype).is_float
        if key in constants or not is_float or x.size > _LARGEST_ROUNDED:
            return x
        short = [float(f"{float(number):.{digits}g}") for number in x.flat]
        with np.errstate(all="ignore"):
            return np.array(short).astype(x.dtype).reshape(x.shape)

    for digits in (1, 2, 4):
        yield {key: rounded(key, x, digits) for key, x in values.items()}
