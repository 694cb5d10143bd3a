"""Where a window holds nothing above -inf, the compiled pool gives the index -1."""

from __future__ import annotations

from typing import Any

from .....lowering.torch.builder import Aten, Tensor
from .registry import decomposes_each


@decomposes_each("max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices")
def with_indices(key: str, aten: Aten, x: Tensor, *window: Any) -> list[Tensor]:
    y, indices = aten.plain(key, x, *window)
    _, firsts = aten.plain(key, aten.full_like(x, 0), *window)
    return [y, aten.where(indices < 0, firsts, indices)]
