"""Every pad op, as one function."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..resources import reserve
from ..values import Array
from .operands import Ints, Scalar, fitted, promoted
from .registry import NUMBER, kernel, require


def surrounded(x: Array, widths: list[tuple[int, int]], fill: Array | Scalar) -> Array:
    """`x` with `fill` before and after each of its last axes."""
    if not any(map(any, widths)):
        return x
    sizes = x.shape[-len(widths) :]
    shape = [*x.shape[: -len(widths)], *[size + sum(pair) for size, pair in zip(sizes, widths)]]
    reserve(shape, x.itemsize)
    result = np.full(shape, fill, x.dtype)
    result[..., *[slice(begin, begin + size) for size, (begin, _) in zip(sizes, widths)]] = x
    return result


def _cropped(x: Array, widths: list[tuple[int, int]]) -> Array:
    kept: list[slice] = []
    for size, (begin, end) in zip(x.shape[x.ndim - len(widths) :], widths):
        if size + min(begin, 0) + min(end, 0) < 0:
            raise ValueError(f"crops more than the {size} elements of an axis")
        kept.append(slice(max(-begin, 0), size + min(end, 0)))
    return x[..., *kept]


def _sources(mode: str, size: int, begin: int, end: int) -> Array:
    """For each position in the result, the position that it is read from."""
    if size + begin + end < (mode != "circular") or not size:
        raise ValueError(f"leaves nothing of an axis of size {size}")
    positions = np.arange(-begin, size + end)
    if mode == "replicate":
        return positions.clip(0, size - 1)
    if mode == "reflect":
        if max(begin, end) >= size:
            raise ValueError(f"cannot reflect {max(begin, end)} elements of an axis of size {size}")
        return size - 1 - abs(size - 1 - abs(positions))
    # Alone of the three, this mode crops before it pads.
    first, kept = max(-begin, 0), size + min(begin, 0) + min(end, 0)
    if max(begin, end, 0) > kept:
        raise ValueError(f"cannot wrap {max(begin, end)} elements of an axis of size {kept}")
    return first + (positions - first) % max(kept, 1)


@kernel("pad")
def pad(x: Array, flat_widths: Ints, mode: str, value: Scalar | None = None) -> Array:
    if len(flat_widths) % 2 or len(flat_widths) > 2 * x.ndim:
        raise ValueError(f"has {len(flat_widths)} widths for a tensor of rank {x.ndim}")
    widths = list(zip(flat_widths[::2], flat_widths[1::2]))[::-1]
    if mode == "constant":
        grown = [(max(begin, 0), max(end, 0)) for begin, end in widths]
        return surrounded(_cropped(x, widths), grown, fitted(value or 0, promoted(x)))
    if mode not in ("reflect", "replicate", "circular"):
        raise ValueError(f"has the unknown mode {mode!r}")
    if value:
        raise ValueError(f"takes no value in mode {mode!r}")
    if not 1 <= len(widths) <= 3 or x.ndim - len(widths) not in (1, 2):
        raise ValueError(f"cannot pad {len(widths)} axes of {x.ndim} in mode {mode!r}")
    if mode != "circular":
        require(promoted(x), NUMBER)
        if not x.shape[-len(widths) - 1]:
            raise ValueError("needs at least one channel")
    for axis, (begin, end) in enumerate(widths, x.ndim - len(widths)):
        reserve([*x.shape[:axis], x.shape[axis] + begin + end, *x.shape[axis + 1 :]], x.itemsize)
        x = x.take(_sources(mode, x.shape[axis], begin, end), axis)
    return x


@kernel("constant_pad_nd")
def constant_pad(x: Array, widths: Ints, value: Scalar) -> Array:
    return pad(x, widths, "constant", value)


def _pad_axes(mode: str, count: int, x: Array, widths: Ints) -> Array:
    if len(widths) != 2 * count:
        raise ValueError(f"needs {2 * count} widths, not {len(widths)}")
    return pad(x, widths, mode)


for _count in (1, 2, 3):
    kernel(f"reflection_pad{_count}d")(partial(_pad_axes, "reflect", _count))
    kernel(f"replication_pad{_count}d")(partial(_pad_axes, "replicate", _count))
