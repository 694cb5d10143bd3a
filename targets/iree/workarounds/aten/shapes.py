"""torch-mlir guesses which axes of a reshape belong together, and takes the guess for granted."""

from __future__ import annotations

from collections.abc import Sequence

from .....lowering.sizes import (
    IntList,
    Size,
    bounded,
    is_static,
    less,
    maximum,
    product,
    same,
    select,
)
from .....lowering.torch.builder import Aten, Tensor
from .....lowering.type_rules.movement import reshape as reshaped
from .registry import decomposes


def _runs(shape: Sequence[Size]) -> list[list[Size]]:
    """Each run-time size alone, and between them the runs of known sizes."""
    runs: list[list[Size]] = [[]]
    for size in shape:
        if isinstance(size, int):
            runs[-1].append(size)
        else:
            runs.extend(([size], []))
    return runs


def _only_known_axes_change(old: Sequence[Size], new: Sequence[Size]) -> bool:
    before, after = _runs(old), _runs(new)
    if len(before) != len(after):
        return False
    stay = all(same(a[0], b[0]) for a, b in zip(before[1::2], after[1::2]))
    return stay and all(
        product(a) == product(b) and bool(a) == bool(b) for a, b in zip(before[::2], after[::2])
    )


def _merged_axes(old: Sequence[Size], new: Sequence[Size]) -> tuple[int, int] | None:
    """The first and last axis, if the reshape only merges those into one."""
    extra = len(old) - len(new)
    for first in range(len(new) if extra > 0 else 0):
        end = first + extra + 1
        if all(map(same, (*old[:first], product(old[first:end]), *old[end:]), new)):
            return first, end - 1
    return None


def _spelled_out(x: Tensor, shape: Sequence[Size]) -> list[Size]:
    """With the size that -1 stands for, which is worked out wrongly beside a run-time size."""
    inferred = reshaped(x, shape)
    if None not in inferred:
        return [size for size in inferred if size is not None]
    rest = x.numel // maximum(-product(shape), 1)
    return [bounded(select(less(size, 0), rest, size), 0) for size in shape]


@decomposes("reshape")
def reshape(aten: Aten, x: Tensor, shape: Sequence[Size] | IntList) -> Tensor | None:
    if x.sizes is None or isinstance(shape, IntList) or is_static([*x.shape, *shape]):
        return None
    new = _spelled_out(x, shape)
    if axes := _merged_axes(x.shape, new):
        return aten.flatten(x, *axes)
    is_plain = x.rank < 2 or _only_known_axes_change(x.shape, new)
    flat = x if is_plain else aten.flatten(x)
    return aten.plain("reshape", flat, shape if is_static(shape) and not is_plain else new)
