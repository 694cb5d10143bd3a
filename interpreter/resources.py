"""What one run may use: memory, loop trips and random numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..dialects.diagnostics import Unsupported

MAX_MEMORY = 8 << 30
"""Bytes of the values that are alive at once. Constants and views take none."""

MAX_TRIPS = 1_000_000
"""Trips of all loops together."""


@dataclass
class Resources:
    max_memory: int = MAX_MEMORY
    max_trips: int = MAX_TRIPS
    seed: int = 0
    trips: int = 0
    generators: dict[Hashable, np.random.Generator] = field(
        default_factory=dict[Hashable, np.random.Generator]
    )

    def check_memory(self, size: int) -> None:
        if size > self.max_memory:
            raise Unsupported(
                f"needs {size:,} bytes, over the limit of {self.max_memory:,}"
                " (raise it with --max-memory or max_memory=)"
            )

    def check_trips(self, more: float) -> None:
        if self.trips + more > self.max_trips:
            raise Unsupported(
                f"exceeds the limit of {self.max_trips:,} loop trips"
                " (raise it with --max-trips or max_trips=)"
            )


CURRENT = ContextVar("resources", default=Resources())  # noqa: B039 (for kernels called alone)


def reserve(shape: Iterable[int], itemsize: int) -> None:
    """Refuse an array that is over the limit. Call it before making one larger than the inputs."""
    CURRENT.get().check_memory(math.prod(map(int, shape)) * itemsize)


def random_generator(owner: Hashable = None, seed: int | None = None) -> np.random.Generator:
    """The run's generator, or with `seed` one that only `owner` draws from."""
    resources = CURRENT.get()
    key = None if seed is None else owner
    if key not in resources.generators:
        resources.generators[key] = np.random.default_rng(resources.seed if seed is None else seed)
    return resources.generators[key]


def with_own_generator(owner: Hashable, seed: int, draw: Callable[..., Any], *operands: Any) -> Any:
    """`draw(*operands)`, with `owner`'s generator in the place of the run's."""
    generators, shared = CURRENT.get().generators, random_generator()
    generators[None] = random_generator(owner, seed)
    try:
        return draw(*operands)
    finally:
        generators[None] = shared
