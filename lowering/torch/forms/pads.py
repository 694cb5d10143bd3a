"""Pads that copy from inside, as gathers: IREE compiles few of torch-mlir's own."""

from __future__ import annotations

from collections.abc import Sequence

from ...sizes import Size, maximum
from ..builder import Aten, Tensor
from .registry import form


def padded_from_inside(x: Tensor, axis: int, before: Size, after: Size, mode: str) -> Tensor:
    """`mode` is as PyTorch names it. Unlike PyTorch, this goes round as often as it takes."""
    if (before, after) == (0, 0):
        return x
    aten, size = x.aten, x.size(axis)
    positions = aten.arange(-before, size + after, 1)
    if mode == "replicate":
        return aten.index_select(x, axis, aten.clamp(positions, 0, size - 1))
    if mode == "circular":
        return aten.index_select(x, axis, positions % maximum(size, 1))
    period = maximum(2 * (size - 1), 1)
    phase = positions % period
    return aten.index_select(x, axis, aten.minimum(phase, period - phase))


@form("pad")
def pad(aten: Aten, x: Tensor, widths: Sequence[Size], mode: str, _: object) -> Tensor | None:
    if mode == "constant" or x.sizes is None:
        return None
    for axis, before, after in zip(reversed(range(x.rank)), widths[::2], widths[1::2]):
        x = padded_from_inside(x, axis, before, after, mode)
    return x
