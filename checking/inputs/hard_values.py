"""Values that look for trouble: far out, close together, tied, or beside a constant."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from ...dialects.dtypes import DType
from ...interpreter.values import Array


class Reach(IntEnum):
    """How far out values may go."""

    MODERATE = 0
    """Squares and sums of them do not overflow in float32."""
    WIDE = 1
    FULL = 2


class Draw(NamedTuple):
    shape: tuple[int, ...]
    dtype: DType
    random: np.random.Generator
    boundaries: tuple[float, ...]
    """The constants of the ops on both sides."""
    reach: Reach
    turn: int = 0
    """How often this kind was drawn before."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def normal(self) -> Array:
        return np.asarray(self.random.standard_normal(self.shape))

    def among(self, values: Any) -> Array:
        return np.asarray(values)[self.random.integers(len(values), size=self.shape)]

    def sprinkled(self, values: Any, share: float) -> Array:
        """Normal values, and at least one of `values`."""
        chance = np.asarray(self.random.random(self.shape))
        is_chosen = chance <= max(share, chance.min(initial=1))
        return np.where(is_chosen, self.among(values), self.normal())

    def boundary(self) -> float:
        return self.boundaries[self.turn % len(self.boundaries)] if self.boundaries else 1.0

    def in_turn(self, pool: Array) -> Array:
        """Each of `pool` comes up, over several turns if the tensor is small."""
        places = (self.random.permutation(self.size) + self.turn * self.size) % len(pool)
        return pool[places].reshape(self.shape)


@dataclass(frozen=True)
class Kind:
    name: str
    floats: Callable[[Draw], Any]
    integers: Callable[[Draw], Any]


def _limits(dtype: DType) -> Any:
    if dtype.numpy.kind in "fc" and dtype.bits > 8:
        return np.finfo(dtype.numpy.char)
    return import_module("ml_dtypes").finfo(dtype.numpy)  # Slow to import.


@lru_cache
def _bounds(dtype: DType, reach: Reach) -> tuple[float, float]:
    """The least and the greatest magnitude. Many runtimes take subnormal numbers for zero."""
    limits = _limits(dtype)
    least, most = float(limits.tiny), float(limits.max)
    if reach is Reach.FULL:
        return least, most
    if most < 1e6:
        return least, most / (2 if reach is Reach.WIDE else 16)
    return (most**-0.8, most**0.8) if reach is Reach.WIDE else (1e-8, 1e8)


def _huge(draw: Draw) -> float:
    return _bounds(draw.dtype, draw.reach)[1] / 4


def _tiny(draw: Draw) -> float:
    return _bounds(draw.dtype, draw.reach)[0] * 4


def _any_magnitude(draw: Draw) -> Array:
    least, most = map(math.log2, _bounds(draw.dtype, draw.reach))
    return 2 ** draw.random.uniform(least, most, draw.shape) * draw.among([-1, 1])


def _huddled(draw: Draw, sign: int, closeness: float) -> Array:
    """Their spread has `closeness` fewer of the type's digits than they have."""
    centre = 2 ** (int(_limits(draw.dtype).nmant) * closeness)
    return sign * centre * draw.random.uniform(1, 2) + draw.normal()


def _constant_along(draw: Draw, values: Array) -> Array:
    """Constant along the last axes, or along another."""
    rank = len(draw.shape)
    first = int(draw.random.integers(rank or 1)) if draw.turn else rank - 1
    last = first + 1 if draw.turn % 2 else rank
    kept = tuple(slice(1) if first <= axis < last else slice(None) for axis in range(rank))
    return np.broadcast_to(np.asarray(values)[kept], draw.shape)


def _halves(draw: Draw) -> Array:
    return draw.random.integers(-9, 10, draw.shape) / 2


_PLAIN_EDGES = (0, 0.5, 1, 1.5, 2, 2.5, 3, 6, 20, 89, 104, 127.5, 255.5, 256, 710, 65504, 65520)
_WHOLE_EDGES = (2.0**23 + 1, 2.0**24, 2.0**31, 2.0**32, 2.0**52 + 1, 2.0**63)


@lru_cache(64)
def float_edges(dtype: DType, reach: Reach, boundaries: tuple[float, ...]) -> Array:
    """Each boundary and its neighbours in `dtype`, and then the places where code often breaks."""
    least, most = _bounds(dtype, reach)
    step = float(_limits(dtype).eps)
    marks = [x for x in dict.fromkeys(map(float, boundaries)) if least <= abs(x) <= most]
    near = [x * factor for x in marks for factor in (1, 1 + step, 1 - step, 1.01, 0.99, -1)]
    below = [0.5 - step / 4, 1 - step / 2, 1 + step]
    usual = [x for x in (*_PLAIN_EDGES, *below, *_WHOLE_EDGES, least, most) if x <= most]
    return np.array(list(dict.fromkeys([*near, *(x * sign for x in usual for sign in (1, -1))])))


@lru_cache(64)
def integer_edges(dtype: DType, boundaries: tuple[float, ...]) -> Array:
    marks = [int(x) for x in boundaries if math.isfinite(x)]
    powers = [sign << bits for bits in (7, 8, 15, 16, 24, 31, 32, 53) for sign in (1, -1)]
    centres = (dtype.min, dtype.max, 0, *marks, dtype.bits, *powers)
    near = dict.fromkeys(x + step for x in centres for step in (0, 1, -1))
    return np.array([x for x in near if dtype.min <= x <= dtype.max], _widest(dtype))


def _widest(dtype: DType) -> Any:
    return np.int64 if dtype.kind == "int" else np.uint64


def _whole_range(draw: Draw) -> Array:
    dtype = draw.dtype
    return draw.random.integers(dtype.min, dtype.max, draw.shape, _widest(dtype), endpoint=True)


def _any_width(draw: Draw) -> Array:
    dropped = draw.random.integers(draw.dtype.bits, size=draw.shape).astype(_widest(draw.dtype))
    return _whole_range(draw) >> dropped


def _between(low: int, high: int) -> Callable[[Draw], Array]:
    def integers(draw: Draw) -> Array:
        least, most = (min(max(x, draw.dtype.min), draw.dtype.max) for x in (low, high))
        return draw.random.integers(least, most, draw.shape, endpoint=True)

    return integers


def _near_an_end(draw: Draw, is_top: bool) -> Array:
    steps = draw.random.integers(4, size=draw.shape).astype(_widest(draw.dtype))
    return draw.dtype.max - steps if is_top else draw.dtype.min + steps


def _beside(draw: Draw, sign: int) -> Array:
    boundary = draw.boundary()
    return boundary + sign * (0.01 + np.abs(draw.normal())) * max(abs(boundary) / 16, 1e-3)


def _integers_beside(draw: Draw, sign: int) -> Array:
    boundary = int(np.clip(draw.boundary(), -(2**62), 2**62))
    return _between(*sorted((boundary + sign, boundary + 4 * sign)))(draw)


def _integer_boundaries(draw: Draw) -> Array:
    return draw.among(integer_edges(draw.dtype, draw.boundaries)[: 3 * len(draw.boundaries) + 7])


def _patchwork(draw: Draw) -> Array:
    """A large tensor gets few runs, so its rows take the other kinds in turn."""
    width = draw.shape[-1] if draw.shape else 1
    kinds = [kind for kind in KINDS[1:] if kind is not SPECIAL]
    shares = np.array_split(np.arange(draw.size // max(width, 1)), len(kinds))
    parts = [
        hard_values(kind, draw._replace(shape=(len(share), width)))
        for kind, share in zip(kinds, shares)
        if len(share)
    ]
    return np.concatenate(parts).reshape(draw.shape)


def _scaled(name: str, scale: float, integers: Callable[[Draw], Array]) -> Kind:
    return Kind(name, lambda draw: draw.normal() * scale, integers)


EDGES = Kind(
    "edge values",
    lambda d: d.in_turn(float_edges(d.dtype, d.reach, d.boundaries)),
    lambda d: d.in_turn(integer_edges(d.dtype, d.boundaries)),
)
SPECIAL = Kind(
    "infinities and NaN",
    lambda d: d.sprinkled([[-np.inf], [np.nan], [np.inf], [np.inf, -np.inf, 0]][d.turn % 4], 0.3),
    lambda d: d.among(integer_edges(d.dtype, ())[:6]),
)
ABOVE = Kind("values above a constant", lambda d: _beside(d, 1), lambda d: _integers_beside(d, 1))
BELOW = Kind("values below a constant", lambda d: _beside(d, -1), lambda d: _integers_beside(d, -1))
STEPS = Kind(
    "odd halves of a constant",
    lambda d: (np.floor(_halves(d)) + 0.5) * d.boundary(),
    _between(-9, 9),
)
ORDINARY = _scaled("ordinary values", 1, _between(-20, 20))
KINDS: Sequence[Kind] = (
    Kind("values of many kinds", _patchwork, _patchwork),
    _scaled("large values", 300, _whole_range),
    _scaled("small values", 1e-3, _between(-3, 3)),
    Kind("ties and halves", _halves, _between(0, 2)),
    SPECIAL,
    EDGES,
    Kind("values far from zero", lambda d: _huddled(d, 1, 0.5), lambda d: _near_an_end(d, True)),
    Kind("zeros", lambda d: np.zeros(d.shape), _between(0, 0)),
    Kind("negative values", lambda d: -_huge(d) * (1 + np.abs(d.normal())), _between(-300, -1)),
    _scaled("values up to 20", 6, _between(-130, 130)),
    Kind("values of all magnitudes", _any_magnitude, _any_width),
    Kind(
        "constant rows",
        lambda d: _constant_along(d, d.normal() * 4),
        lambda d: _constant_along(d, _whole_range(d)),
    ),
    Kind("tiny values", lambda d: d.normal() * _tiny(d), _between(-1, 1)),
    Kind("huge values", lambda d: d.normal() * _huge(d), _between(-70_000, 70_000)),
    Kind("ties", lambda d: d.among([-1, 0, 0, 1]), _integer_boundaries),
    Kind(
        "values far below zero", lambda d: _huddled(d, -1, 0.35), lambda d: _near_an_end(d, False)
    ),
    Kind("positive values", lambda d: d.random.uniform(0, 1, d.shape), _between(1, 12)),
    _scaled("values up to 100", 30, _between(1, 70)),
    _scaled("very small values", 1e-6, _between(0, 255)),
    Kind("values near 1", lambda d: 1 + d.normal() * 1e-2, _between(2**24, 2**25)),
    STEPS,
    ABOVE,
    BELOW,
)
"""Those that find most come first."""


def hard_values(kind: Kind, draw: Draw) -> Array:
    dtype = draw.dtype
    if dtype.kind == "bool":
        share = draw.random.choice([0, 0.1, 0.5, 0.5, 0.9, 1])
        return np.asarray(draw.random.random(draw.shape) < share)
    if dtype.is_integer:
        return np.asarray(kind.integers(draw)).astype(dtype.numpy)
    with np.errstate(all="ignore"):
        values = _in_bounds(kind.floats(draw), draw)
        if dtype.kind == "complex":
            values = np.nan_to_num(
                values + 1j * _in_bounds(kind.floats(draw), draw), posinf=1, neginf=1
            )
        return np.asarray(values).astype(dtype.numpy)


def _in_bounds(values: Any, draw: Draw) -> Array:
    least, most = _bounds(draw.dtype, Reach.FULL)
    real: Array = np.asarray(np.real(values), np.float64)
    finite: Array = np.clip(real, -most, most)
    size = np.abs(real)
    return np.where(size < least, 0, np.where(np.isfinite(size), finite, real))
