"""What the compiler hands to code generation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...dialects.functions import Port


@dataclass(frozen=True, eq=False)
class Translated:
    """A model as LLVM IR, which lacks only the runtime."""

    ir: str
    """Defines `i1 @entry(ptr %call, ptr %inputs)`, and calls `@rt.*` without declaring them."""
    weights: NDArray[np.uint8]
    """All constants, aligned to 64 bytes."""
    inputs: list[Port]
    outputs: list[Port]
    strings: Sequence[str] = ()
    """The strings that integers stand for, by index."""
