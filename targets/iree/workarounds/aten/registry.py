"""How decompositions are registered. See `Aten.decompositions` for how they are written."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from .....lowering.torch.builder import Tensor
from .....lowering.torch.builder.aten import Decomposition
from ..common import COMMON_DECOMPOSITIONS

DECOMPOSITIONS = dict(COMMON_DECOMPOSITIONS)
_F = TypeVar("_F", bound=Callable[..., Any])


def _add(key: str, new: Decomposition) -> None:
    """Of several for one op, the first that applies is taken."""
    if (earlier := DECOMPOSITIONS.get(key)) is None:
        DECOMPOSITIONS[key] = new
    else:
        DECOMPOSITIONS[key] = lambda *operands: earlier(*operands) or new(*operands)


def decomposes(keys: str) -> Callable[[_F], _F]:
    """Register `function(aten, *operands)` for the ops in `keys`, with spaces between them."""

    def register(function: _F) -> _F:
        for key in keys.split():
            _add(key, function)
        return function

    return register


def decomposes_each(keys: str) -> Callable[[_F], _F]:
    """As `decomposes`, for a `function(key, aten, *operands)` that builds the op it was given."""

    def register(function: _F) -> _F:
        for key in keys.split():
            _add(key, partial(function, key))
        return function

    return register


def have_ranks(*operands: Any) -> bool:
    return all(x.sizes is not None for x in operands if isinstance(x, Tensor))
