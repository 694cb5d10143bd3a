"""torch-mlir cannot compile a transposed convolution that has one filter for each channel."""

from __future__ import annotations

from typing import Any

from ..builder import Aten, Tensor
from .registry import form


@form("convolution")
def convolution(aten: Aten, x: Tensor, w: Tensor, bias: Tensor | None, *rest: Any) -> Tensor | None:
    """Each filter is applied twice, and one of the two results is kept."""
    *_, transposed, _, groups = rest
    if not transposed or groups == 1 or w.sizes is None or w.size(1) != 1:
        return None
    shape = [w.size(0), 2, *w.shape[2:]]
    # Not folded, so that the weight keeps its shape.
    (doubled,) = aten.emit("broadcast_to", [w, shape], [w.dtype], [shape])
    y = aten.slice(aten.convolution(x, doubled, None, *rest), 1, 0, None, 2)
    return y if bias is None else y + aten.along(bias, 1, y.rank)
