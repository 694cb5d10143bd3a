"""torch-mlir guesses which axes of a reshape belong together, and takes the guess for granted."""

from __future__ import annotations

from collections.abc import Sequence

from ..builder import Aten, Tensor
from ..sizes import IntList, Size, is_static, product, same
from ..type_rules.movement import reshape as reshaped
from ..type_rules.registry import Shape
from .registry import form


def _runs(shape: Shape) -> list[list[Size | None]]:
    """Each run-time size alone, and between them the runs of known sizes."""
    runs: list[list[Size | None]] = [[]]
    for size in shape:
        if isinstance(size, int):
            runs[-1].append(size)
        else:
            runs += [[size], []]
    return runs


def _only_known_axes_change(old: Shape, new: Shape) -> bool:
    before, after = _runs(old), _runs(new)
    if len(before) != len(after):
        return False
    stay = all(same(a[0], b[0]) for a, b in zip(before[1::2], after[1::2]))
    return stay and all(
        product(a) == product(b) and bool(a) == bool(b) for a, b in zip(before[::2], after[::2])
    )


def _merged_axes(old: Sequence[Size], new: Shape) -> tuple[int, int] | None:
    """The first and last axis, if the reshape only merges those into one."""
    extra = len(old) - len(new)
    for first in range(len(new) if extra > 0 else 0):
        kept = (*old[:first], *old[first + extra + 1 :])
        if all(map(same, kept, (*new[:first], *new[first + 1 :]))):
            return first, first + extra
    return None


@form("reshape")
def reshape(aten: Aten, x: Tensor, shape: Sequence[Size] | IntList) -> Tensor | None:
    if x.sizes is None or isinstance(shape, IntList):
        return None
    new = reshaped(x, shape)
    if x.rank < 2 or is_static([*x.shape, *new]) or _only_known_axes_change(x.shape, new):
        return None
    if (axes := _merged_axes(x.shape, new)) and same(
        product(x.shape[axes[0] : axes[1] + 1]), new[axes[0]]
    ):
        return aten.flatten(x, *axes)
    return aten.plain("reshape", aten.flatten(x), shape)
