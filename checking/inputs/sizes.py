"""Sizes for dynamic dimensions: one guess after another, since a model's needs are not declared."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from xdsl.dialects.func import FuncOp

from ...dialects.functions import Port
from ...dialects.specs import Shape, innermost, spec_of
from ..graphs import short_name

_BATCHES = (2, 1, 3)
_SMALL = (7, 12, 5, 9, 16, 6, 11, 8)
_IMAGE = (64, 96, 64, 32, 128)
"""A network that halves an image five times, and doubles it again, needs multiples of 32."""
_LARGE = (48, 224, 256, 512, 576, 1024)
_DEEP_NETWORK = 8
_RANDOM_GUESSES = 24


class Tie(Enum):
    """Which dimensions get the same size."""

    NAME = auto()
    POSITION = auto()
    ALL = auto()
    """But for the batch."""
    NONE = auto()


class Guess(NamedTuple):
    sizes: Sequence[int]
    tie: Tie
    has_batch: bool = True
    rank: int = 2
    """Of the inputs whose rank is not declared."""
    tameness: int = 0
    """Integers of no known use are 0: of both signs, 1: small and positive, 2: one, 3: zero."""
    keeps_names: bool = False
    """Whether sizes of one name are equal, whatever the tie."""
    shapes: Sequence[tuple[int, ...]] | None = None
    """Of all inputs, in place of a guess."""


def guesses(function: FuncOp, ports: Sequence[Port], seed: int) -> Iterator[Guess]:
    """The likeliest first."""
    names = Counter(short_name(op) for op in function.walk())
    is_deep = names["Conv"] + names["convolution"] >= _DEEP_NETWORK
    ranks = (4, 3, 5, 2, 1) if _has_windows(names) else (2, 3, 4, 1, 0)
    shapes = [declared_shape(port) for port in ports]
    for sizes in (_IMAGE, _SMALL) if is_deep else (_SMALL,):
        yield Guess(sizes, Tie.NAME, rank=ranks[0])
    for tameness, tie in enumerate((Tie.POSITION, Tie.ALL, Tie.ALL), 1):
        yield Guess(_SMALL, tie, tameness < 2, ranks[0], tameness)
    if all(shape is not None and None not in shape for shape in shapes):
        return
    if None in shapes:
        yield from (Guess(_SMALL, Tie.ALL, rank=rank, tameness=1) for rank in ranks[1:])
    yield Guess(_IMAGE, Tie.NAME, rank=ranks[0], tameness=1)
    # A dynamic size often has to equal a static one that it meets.
    static = _static_sizes(function)
    for size in (*static[:6], *_LARGE, 1):
        yield Guess((size,), Tie.ALL, True, ranks[0], 1)
    for size in static[:6]:
        yield Guess((size,), Tie.ALL, False, ranks[0], 1)
    random = np.random.default_rng(seed)
    for index in range(_RANDOM_GUESSES):
        sizes = random.choice([*static[:4], 1, 2, 4], 24).tolist()
        yield Guess(sizes, Tie.NONE, False, ranks[index % 3], 1 + index % 2)


def _has_windows(names: Counter[str]) -> bool:
    return any(word in name.lower() for name in names for word in ("conv", "pool", "norm"))


def declared_shape(port: Port) -> Shape | None:
    spec = spec_of(port.type)
    return innermost(spec).shape if spec else ()


def _static_sizes(function: FuncOp) -> list[int]:
    values = [*function.args, *(result for op in function.walk() for result in op.results)]
    specs = filter(None, (spec_of(value.type) for value in values))
    sizes = (size for spec in specs for size in innermost(spec).shape or ())
    return list(dict.fromkeys(size for size in sizes if size and 1 < size <= 4096))


def shapes_for(
    ports: Sequence[Port], given: Sequence[tuple[int, ...] | None], guess: Guess, sample: int
) -> list[tuple[int, ...]]:
    """A shape for each input. Those that are `given` settle the dimensions tied to theirs."""
    if guess.shapes is not None:
        return list(guess.shapes)
    chosen: dict[object, int] = {}
    drawn = 0
    declared = [(None,) * guess.rank if x is None else x for x in map(declared_shape, ports)]
    keys = [_keys(port, shape, guess) for port, shape in zip(ports, declared)]
    for its_keys, known in zip(keys, given):
        chosen.update(zip(its_keys, known or ()))
    if guess.tie is Tie.POSITION:
        for its_keys, shape in zip(keys, declared):
            chosen.update((key, size) for key, size in zip(its_keys, shape) if size and size > 1)
    shapes: list[tuple[int, ...]] = []
    for its_keys, shape in zip(keys, declared):
        for axis, (key, size) in enumerate(zip(its_keys, shape)):
            if size is None and key not in chosen:
                if _is_batch(axis, shape, guess):
                    chosen[key] = _BATCHES[sample % len(_BATCHES)]
                else:
                    step = 0 if guess.tie is Tie.NONE else sample
                    chosen[key] = guess.sizes[(drawn + step) % len(guess.sizes)]
                    drawn += 1
        shapes.append(tuple(chosen[k] if n is None else n for k, n in zip(its_keys, shape)))
    return shapes


def _is_batch(axis: int, shape: Shape, guess: Guess) -> bool:
    """It may follow a fixed first axis, as in the state of a recurrent layer."""
    is_first = axis == 0 or (axis == 1 and shape[0] is not None and None not in shape[2:])
    return guess.has_batch and is_first and axis < len(shape) - 1


def _keys(port: Port, shape: Shape, guess: Guess) -> list[object]:
    names = Counter(port.dim_names.values())
    keys: list[object] = []
    for axis in range(len(shape)):
        name = port.dim_names.get(axis)
        if axis in port.shared_names and guess.keeps_names:
            keys.append(name)
        elif guess.tie is Tie.NONE:
            keys.append((port.name, axis))
        elif guess.tie is Tie.NAME and name and (names[name] == 1 or name.isidentifier()):
            keys.append(name)
        elif guess.tie is not Tie.POSITION and _is_batch(axis, shape, guess):
            keys.append(0)
        else:
            keys.append(1 if guess.tie is Tie.ALL else axis - len(shape))
    return keys
