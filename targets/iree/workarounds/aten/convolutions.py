"""Transposed and grouped convolutions."""

from __future__ import annotations

from typing import Any

from xdsl.ir import SSAValue

from .....dialects.torch import structural
from .....dialects.torch.aten import AtenOp
from .....lowering.sizes import is_static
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
def grouped(aten: Aten, x: Tensor, w: Tensor, bias: Tensor | None, *rest: Any) -> Tensor | None:
    """On a run-time length, one that starts from its bias does not compile. So that comes last."""
    *_, transposed, _, groups = rest
    if bias is None or transposed or groups == 1 or None in (x.sizes, w.sizes):
        return None
    if is_static(x.shape[2:]) or (w.size(0), w.size(1)) == (groups, 1):
        return None
    y = aten.convolution(x, w, None, *rest)
    return y + aten.along(bias, 1, y.rank)
