"""Every pad op. One with a constant is a `tensor.pad`, and the others look their elements up."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ....dialects.diagnostics import Invalid
from ...sizes import Real, Size, as_int, bounded, less, maximum
from ..builder import Element, Linalg, Number, Tensor, where
from .registry import lowers

Widths = Sequence[tuple[Size, Size]]


def _constant(b: Linalg, x: Tensor, widths: Widths, value: Number) -> Tensor:
    """A negative width crops."""
    for axis, (begin, end) in enumerate(widths, x.rank - len(widths)):
        first, last = maximum(-begin, 0), maximum(-end, 0)
        x = b.slice(x, axis, first, bounded(x.shape[axis] - first - last, 0))
    grown = [(maximum(begin, 0), maximum(end, 0)) for begin, end in widths]
    padded = x.padded(grown, 0 if isinstance(value, Real) else value)
    if not isinstance(value, Real):
        return padded

    def filled(v: Element) -> Element:
        for axis, (begin, _) in enumerate(grown, x.rank - len(grown)):
            at = b.position(axis) - begin
            v = where((at >= 0) & (at < x.shape[axis]), v, value)
        return v

    return b.map(filled, padded)


def _source(mode: str, position: Element, size: Size, begin: Size, end: Size) -> Element:
    """Where a position of the result reads from."""
    if (begin, end) == (0, 0):
        return position
    at = position - begin
    if mode == "replicate":
        return at.clamp(0, size - 1)
    if mode == "reflect":
        return size - 1 - abs(size - 1 - abs(at))
    # Alone of the three, this mode crops before it pads.
    first = maximum(-begin, 0)
    kept = maximum(size - first - maximum(-end, 0), 1)
    return (at - first + kept) % kept + first


@lowers("pad")
def pad(
    b: Linalg, x: Tensor, flat: Sequence[Size], mode: str, value: Number | None = None
) -> Tensor:
    if len(flat) % 2 or len(flat) > 2 * x.rank:
        raise Invalid(f"has {len(flat)} widths for a tensor of rank {x.rank}")
    widths = list(zip(flat[::2], flat[1::2]))[::-1]
    if mode == "constant":
        return _constant(b, x, widths, 0 if value is None else value)
    if mode not in ("reflect", "replicate", "circular"):
        raise Invalid(f"has the unknown mode {mode!r}")
    every = [(0, 0)] * (x.rank - len(widths)) + widths
    shape = [size + begin + end for size, (begin, end) in zip(x.shape, every)]

    for size, (begin, end) in zip(x.shape, every):
        least = as_int(less(0, maximum(begin, end)))
        b.require(less(least - 1, size), "an empty axis has nothing to copy")

    def element(i: list[Element]) -> Element:
        return x[[_source(mode, at, size, *pair) for at, size, pair in zip(i, x.shape, every)]]

    return b.generate(shape, element)


@lowers("constant_pad_nd")
def constant_pad(b: Linalg, x: Tensor, flat: Sequence[Size], value: Number) -> Tensor:
    return pad(b, x, flat, "constant", value)


for _rank in (1, 2, 3):
    lowers(f"reflection_pad{_rank}d")(partial(pad, mode="reflect"))
    lowers(f"replication_pad{_rank}d")(partial(pad, mode="replicate"))
