"""Quantized weights as signed bytes, for instructions that add four products at once.

A weight less its zero point may not fit a byte, and x86 without VNNI adds each pair of products in
16 bits, which could saturate. The weights are known, so the few groups of four that are too large
are split into parts that are not. The sum then takes a step for each part.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...dialects.dtypes import I8, I32
from ..linalg.builder.types import INDEX
from .program.expressions import Expr, load, loop, remembered
from .program.indices import ZERO
from .program.values import is_literal, literal

GROUP = 4
LARGEST_PAIR = 128
"""Of two weights' sum. Times the largest unsigned byte, it fits 16 bits."""
_EXTRA_STEPS = (0, 1 / 32, 1 / 8)
"""As shares of the groups. With few lengths, layers of one shape still share their kernels."""
_KINDS = {"arith.extsi": np.int8, "arith.extui": np.uint8}


class ByteWeights(NamedTuple):
    """In each trip of `loops`, `element` meets the left factor at `position` of the old loop."""

    element: Expr
    loops: Sequence[Expr]
    position: Expr
    sums: Expr
    """Of all the weights of an element's sum."""


class _Split(NamedTuple):
    parts: Expr
    """With steps along the old axis, and each group along a new last one."""
    groups: Expr | None
    """The group of each step, unless they are the same."""
    sums: Expr


def as_byte_weights(
    code: Expr, loops: Sequence[Expr], along: Expr, in_pairs: bool
) -> ByteWeights | None:
    """For a sum over `loops`, whose groups lie `along` one of them."""
    raw, zero = code.args if code.op == "arith.subi" else (code, code.like(0))
    if not _is_stored_byte(raw) or not zero.free.isdisjoint(loops):
        return None
    source, *at = raw.args[0].args
    axes = tuple(axis for axis, index in enumerate(at) if not index.free.isdisjoint(loops))
    is_whole = all(at[a] in loops and at[a].args[0] is source.args[a] for a in axes)
    if not is_whole or sorted(at[axis] for axis in axes) != sorted(loops):
        return None
    if (zeros := _zero_points(zero, at)) is None:
        return None
    if (split := _split(source, raw.op, zeros, axes, axis := at.index(along), in_pairs)) is None:
        return None
    step, member = loop(split.parts.args[axis]), loop(GROUP)
    group = load(split.groups, [step]).cast("index_cast", INDEX) if split.groups else step
    return ByteWeights(
        load(split.parts, [*at[:axis], step, *at[axis + 1 :], member]),
        [*(step if x is along else x for x in loops), member],
        group * GROUP + member,
        load(split.sums, [ZERO if a in axes else x for a, x in enumerate(at)]),
    )


@remembered
def has_small_pairs(source: Expr) -> bool:
    """Whether it is constant groups of bytes, whose pairs cannot saturate."""
    if not is_literal(source) or source.dtype is not I8 or source.attr.array.shape[-1:] != (GROUP,):
        return False
    pairs = source.attr.array.reshape(-1, 2)
    sums = np.add(pairs[:, 0], pairs[:, 1], dtype=np.int16)
    return bool(np.abs(sums).max(initial=0) <= LARGEST_PAIR)


def _is_stored_byte(x: Expr) -> bool:
    element = x.args[0] if x.op in _KINDS else x
    return element.op == "load" and element.dtype is I8 and is_literal(element.args[0])


def _zero_points(zero: Expr, at: Sequence[Expr]) -> tuple[tuple[int, ...], int] | None:
    """One for all the weights, or one for each place on an axis. Also that axis."""
    if zero.known is not None:
        return (zero.known,), 0
    if not _is_stored_byte(zero):
        return None
    source, *own = zero.args[0].args
    varying = [x for x, size in zip(own, source.args) if size.known != 1]
    if len(varying) != 1 or varying[0] not in at:
        return None
    return tuple(source.attr.array.view(_KINDS[zero.op]).ravel().tolist()), at.index(varying[0])


@remembered
def _split(
    source: Expr,
    widening: str,
    zeros: tuple[tuple[int, ...], int],
    summed: tuple[int, ...],
    axis: int,
    in_pairs: bool,
) -> _Split | None:
    codes, (points, their_axis) = source.attr.array.view(_KINDS[widening]), zeros
    if len(points) not in (1, codes.shape[their_axis]):
        return None
    weights = codes - np.array(points, np.int16).reshape(-1, *[1] * (codes.ndim - 1 - their_axis))
    rows = np.moveaxis(weights, axis, 0)
    groups = rows.reshape(-1, GROUP, *rows.shape[1:])
    large = {int(n): _parts(groups[n], in_pairs) for n in np.flatnonzero(~_fit(groups, in_pairs))}
    needed = sum(len(parts) - 1 for parts in large.values())
    allowed = (int(share * len(groups)) for share in _EXTRA_STEPS)
    if (extra := next((n for n in allowed if n >= needed), None)) is None:
        return None
    order = list(range(len(groups)))
    steps = np.zeros((len(groups) + extra, *groups.shape[1:]), np.int8)
    steps[: len(groups)] = groups
    for number, parts in large.items():
        places = [number, *range(len(order), len(order) + len(parts) - 1)]
        steps[places] = parts
        order += [number] * (len(parts) - 1)
    order += [0] * (extra - needed)
    return _Split(
        literal(np.stack([np.moveaxis(steps[:, n], 0, axis) for n in range(GROUP)], -1), I8),
        literal(np.array(order, np.int32), I32) if extra else None,
        literal(weights.sum(summed, np.int32, keepdims=True), I32),
    )


def _fit(groups: NDArray[Any], in_pairs: bool) -> NDArray[np.bool_]:
    """For each group, whether the instruction can take it as it is."""
    others = tuple(range(1, groups.ndim))
    fits = (groups.min(others) >= I8.min) & (groups.max(others) <= I8.max)
    if in_pairs:
        fits &= np.abs(groups[:, ::2] + groups[:, 1::2]).max(others) <= LARGEST_PAIR
    return fits


def _parts(group: NDArray[Any], in_pairs: bool, count: int = 2) -> NDArray[Any]:
    """As few as fit, and add up to the group."""
    parts = np.stack([(group + n) // count for n in range(count)])
    return parts if _fit(parts, in_pairs).all() else _parts(group, in_pairs, count + 1)
