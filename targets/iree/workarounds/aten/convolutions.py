"""Transposed and grouped convolutions."""

from __future__ import annotations

from typing import Any

from xdsl.ir import SSAValue

from .....dialects.torch import structural
from .....dialects.torch.aten import AtenOp
from .....lowering.torch.builder import Aten, Tensor
from .registry import decomposes

_VIEWS = ("reshape", "unsqueeze", "squeeze.dim", "flatten.using_ints", "permute", "transpose.int")


def _is_padded(value: SSAValue) -> bool:
    while isinstance(op := value.owner, AtenOp | structural.Cast):
        if isinstance(op, AtenOp) and op.key not in (*_VIEWS, "slice.Tensor", "to.dtype"):
            return op.key in ("pad", "constant_pad_nd")
        value = op.args[0]
    return False


@decomposes("convolution")
def after_a_pad(aten: Aten, x: Tensor, w: Tensor, bias: Tensor | None, *rest: Any) -> Tensor | None:
    """IREE merges the pad with the gaps of the stride, wrongly. Adding 0 keeps the two apart."""
    strides, _, _, transposed, *_ = rest
    if not transposed or all(n == 1 for n in strides) or x.ssa is None or not _is_padded(x.ssa):
        return None
    (apart,) = aten.emit("add.Scalar", [x, 0.0, 1], [x.dtype], [x.sizes])
    return aten.convolution(apart, w, bias, *rest)


@decomposes("convolution")
def depthwise(aten: Aten, x: Tensor, w: Tensor, bias: Tensor | None, *rest: Any) -> Tensor | None:
    """torch-mlir cannot compile one filter for each channel, so each is applied twice."""
    *_, transposed, _, groups = rest
    if not transposed or groups == 1 or w.sizes is None or w.size(1) != 1:
        return None
    shape = [w.size(0), 2, *w.shape[2:]]
    # Not folded, so that the weight keeps its shape.
    (doubled,) = aten.emit("broadcast_to", [w, shape], [w.dtype], [shape])
    y = aten.slice(aten.convolution(x, doubled, None, *rest), 1, 0, None, 2)
    return y if bias is None else y + aten.along(bias, 1, y.rank)


@decomposes("convolution")
def grouped_row(aten: Aten, x: Tensor, w: Tensor, bias: Tensor | None, *rest: Any) -> Tensor | None:
    """With one axis of run-time size, a grouped one does not compile. So it is given a second."""
    strides, padding, dilations, transposed, _, groups = rest
    if transposed or groups == 1 or None in (x.sizes, w.sizes) or x.rank != 3:
        return None
    if isinstance(x.size(2), int) or (w.size(0), w.size(1)) == (groups, 1):
        return None
    settings = [1, *strides], [0, *padding], [1, *dilations], False, [0, 0], groups
    image, filters = aten.unsqueeze(x, 2), aten.unsqueeze(w, 2)
    return aten.squeeze(aten.convolution(image, filters, bias, *settings), 2)
