"""Strided windows of one element, as a gather.

IREE takes such a window for an elementwise op, and fuses the op before it in. Other users of that
op's result then find only the elements that the window read. Between quantizers, a convolution of
several channels with such a window does not compile.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from .....lowering.sizes import Size, ceil_div, product
from .....lowering.torch.builder import Aten, Tensor, aten_of
from .....lowering.torch.builder.aten import Decomposition


def _subsampled(x: Tensor, strides: Sequence[Size]) -> Tensor:
    """Not a slice with a step, from which IREE could not compile a later gather."""
    for axis, stride in enumerate(strides, x.rank - len(strides)):
        if stride != 1:
            x = aten_of(x).index_select(
                x, axis, aten_of(x).iota(ceil_div(x.size(axis), stride)) * stride
            )
    return x


def _skips_elements(kernel: Sequence[Size], strides: Sequence[Size]) -> bool:
    return all(size == 1 for size in kernel) and any(stride != 1 for stride in strides)


def pool(
    key: str, aten: Aten, x: Tensor, kernel: Sequence[Size], strides: Sequence[Size], *rest: Any
) -> Tensor | list[Tensor] | None:
    """PyTorch allows it no padding."""
    if x.sizes is None or not _skips_elements(kernel, strides):
        return None
    axes = int(key.partition("pool")[2][0])
    strides = [*strides] * axes if len(strides) == 1 else strides
    y = _subsampled(x, strides)
    if key.endswith("_with_indices"):
        plane = x.shape[-axes:]
        places = _subsampled(aten.iota(product(plane)).reshape(plane), strides)
        return [y, aten.broadcast_to(places, y.shape)]
    divisor = rest[3] if key in ("avg_pool2d", "avg_pool3d") else None
    return y if divisor is None else y / divisor


def convolution(aten: Aten, x: Tensor, w: Tensor, bias: Tensor | None, *rest: Any) -> Tensor | None:
    strides, padding, dilations, transposed, extra, groups = rest
    if transposed or None in (x.sizes, w.sizes) or not _skips_elements(w.shape[2:], strides):
        return None
    axes = w.rank - 2
    strides, padding = ([*n] * axes if len(n) == 1 else n for n in (strides, padding))
    if any(width != 0 for width in padding):
        x = aten.pad(x, [width for width in reversed(padding) for _ in range(2)], "constant", 0.0)
    settings = [1] * axes, [0] * axes, dilations, False, extra, groups
    return aten.convolution(_subsampled(x, strides), w, bias, *settings)


_KINDS = ("avg_pool{}d", "max_pool{}d", "max_pool{}d_with_indices")
_POOLS = [kind.format(axes) for kind in _KINDS for axes in (1, 2, 3)]
SUBSAMPLING: dict[str, Decomposition] = {
    **{key: partial(pool, key) for key in _POOLS},
    "convolution": convolution,
}
