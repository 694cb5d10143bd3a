"""torch-mlir's `grid_sampler` reads outside the image, and ignores most of its modes."""

from __future__ import annotations

from .....lowering.torch.builder import Aten, Tensor
from .registry import decomposes


@decomposes("grid_sampler")
def grid_sampler(
    aten: Aten, x: Tensor, grid: Tensor, mode: int, padding: int, align_corners: bool
) -> Tensor:
    from .....lowering.torch.rules.sampling import (  # Rules load when needed.
        MODES,
        PADDINGS,
        Sampling,
        gathered,
    )

    return gathered(x, grid, Sampling(MODES[mode], PADDINGS[padding], align_corners))
