"""Valid positions, lengths and masks for the operators of com.microsoft."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...interpreter.values import Array
from .roles import ROLES, Role, Use, register_role


def _role(uses: str, role: Role | None = None) -> Callable[[Role], Role]:
    return register_role(ROLES, " ".join(f"com.microsoft.{use}" for use in uses.split()), role)


def _rows_of(table: int) -> Role:
    return lambda use: use.integers(0, use.sizes(table)[0] - 1)


@_role("RotaryEmbedding.1")
def _positions(use: Use) -> Array:
    """A single one is where the whole sequence starts."""
    length = use.sizes()[-2] if use.count(0) == 1 else 1
    return use.integers(0, use.sizes(2)[0] - length)


@_role("Attention.3 MultiHeadAttention.4 QAttention.5 EmbedLayerNormalization.7")
def _mask(use: Use) -> Array:
    """Ones and then zeros, or as a vector the number of ones."""
    if len(use.shape) == 1:
        return use.integers(1, use.sizes()[1])
    lengths = use.random.integers(1, use.shape[-1] + 1, (*use.shape[:-1], 1))
    return np.arange(use.shape[-1]) < lengths


def _gathered(use: Use) -> Array:
    axis: int = use.attribute("gather_axis")
    return use.integers(0, use.sizes()[axis] - 1)


def _total_length(use: Use) -> int:
    has_past = len(use.op.operands) > 3 and use.operand(3) is not None
    return use.sizes()[1] + (use.sizes(3)[2] if has_past else 0)


_role("EmbedLayerNormalization.0", _rows_of(2))
_role("EmbedLayerNormalization.1", _rows_of(4))
_role("EmbedLayerNormalization.8", _rows_of(3))
_role("GatherBlockQuantized.1", _gathered)
_role("GroupQueryAttention.5", lambda use: np.full(use.shape, _total_length(use) - 1))
_role("GroupQueryAttention.6", lambda use: np.full(use.shape, _total_length(use)))
_role("GroupQueryAttention.9", _rows_of(7))
