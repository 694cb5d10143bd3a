"""What an operator is like, beyond its schema. A pass asks with `op.has_trait(Broadcasting)`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.traits import OpTrait


@dataclass(frozen=True)
class Broadcasting(OpTrait):
    """Works element by element, on operands that broadcast as in NumPy (from opset 7 on)."""


@dataclass(frozen=True)
class Windowed(OpTrait):
    """Slides a window over its first operand: it has `strides`, `pads` and `auto_pad`."""

    weights: int | None = None
    """Which operand gives the kernel's shape. None for a pool."""
