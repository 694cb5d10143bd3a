"""Sampling on a grid."""

from __future__ import annotations

import operator
from functools import reduce
from itertools import product

from ....dialects.diagnostics import Invalid
from ...sizes import Size, maximum
from ..builder import INDEX, Element, Linalg, Tensor, where
from ..builder.types import computed
from .arithmetic import fmod
from .registry import lowers

_LINEAR, _NEAREST, _CUBIC = range(3)
_ZEROS, _BORDER, _REFLECTION = range(3)


def _folded(position: Element, size: Size, padding: int, align_corners: bool) -> Element:
    """Where a position beyond the edge reads from."""
    if padding == _REFLECTION:
        start, span = (0, size - 1) if align_corners else (-0.5, size)
        phase = fmod(abs(position - start), position.like(maximum(2 * span, 1)))
        position = position.like(span) + start - abs(phase - span)
    return position if padding == _ZEROS else where(position > 0, position, 0).min(size - 1)


def _cubic(distance: Element) -> Element:
    near = (1.25 * distance - 2.25) * distance * distance + 1
    return where(distance <= 1, near, ((-0.75 * distance + 3.75) * distance - 6) * distance + 3)


def _taps(
    coordinate: Element, size: Size, mode: int, padding: int, align_corners: bool
) -> list[tuple[Element, Element]]:
    """The positions that are read along one axis, each with its weight."""
    position = (coordinate + 1) * (coordinate.like(size - align_corners) / 2)
    position = position if align_corners else position - 0.5
    if mode == _CUBIC:
        taps = [position.floor() + offset for offset in (-1, 0, 1, 2)]
        return [(_folded(t, size, padding, align_corners), _cubic(abs(t - position))) for t in taps]
    position = _folded(position, size, padding, align_corners)
    if mode == _NEAREST:
        return [(position.op("math.roundeven"), position.like(1))]
    below = position.floor()
    return [(below, below + 1 - position), (below + 1, position - below)]


@lowers("grid_sampler")
def grid_sampler(
    b: Linalg, x: Tensor, grid: Tensor, mode: int, padding: int, align_corners: bool
) -> Tensor:
    if mode not in (_LINEAR, _NEAREST, _CUBIC) or padding not in (_ZEROS, _BORDER, _REFLECTION):
        raise Invalid(f"has no mode {mode} with padding {padding}")
    sizes, wide = x.shape[2:], computed(x.dtype)

    def sample(i: list[Element]) -> Element:
        per_axis: list[list[tuple[Element, Element, Element]]] = []
        for axis, size in enumerate(sizes):
            coordinate = grid[i[0], *i[2:], len(sizes) - 1 - axis].to(wide)
            per_axis.append([])
            for at, weight in _taps(coordinate, size, mode, padding, align_corners):
                inside = (at >= 0) & (at < size)
                per_axis[-1].append((where(inside, at, 0).to(INDEX), inside, weight))
        terms: list[Element] = []
        for corner in product(*per_axis):
            at, inside, weights = zip(*corner)
            value = where(reduce(Element.__and__, inside), x[*i[:2], *at].to(wide), 0)
            terms.append(value * reduce(operator.mul, weights))
        return reduce(operator.add, terms).to(x.dtype)

    return b.generate([*x.shape[:2], *grid.shape[1:-1]], sample)
