"""Pads that copy from inside, as gathers: IREE compiles few of torch-mlir's own."""

from __future__ import annotations

from collections.abc import Sequence

from .....lowering.sizes import Size
from .....lowering.torch.builder import Aten, Tensor
from .registry import decomposes


@decomposes("pad")
def pad(aten: Aten, x: Tensor, widths: Sequence[Size], mode: str, _: object) -> Tensor | None:
    if mode == "constant" or x.sizes is None:
        return None
    from .....lowering.torch.rules.pads import padded_from_inside  # Rules load when needed.

    for axis, before, after in zip(reversed(range(x.rank)), widths[::2], widths[1::2]):
        x = padded_from_inside(x, axis, before, after, mode)
    return x
