"""torch-mlir's `grid_sampler` reads outside the image, and ignores most of its modes."""

from __future__ import annotations

from ..builder import Aten, Tensor
from .registry import form


@form("grid_sampler")
def grid_sampler(
    aten: Aten, x: Tensor, grid: Tensor, mode: int, padding: int, align_corners: bool
) -> Tensor:
    from ..rules.sampling import MODES, PADDINGS, Sampling, gathered  # Rules load when needed.

    return gathered(x, grid, Sampling(MODES[mode], PADDINGS[padding], align_corners))
