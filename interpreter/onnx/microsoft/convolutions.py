"""Convolutions with a fused activation, or with the channels last."""

from __future__ import annotations

import numpy as np

from ....dialects.onnx.microsoft import ops
from ...values import Array
from ..common import along, rounds_once
from ..convolutions import convolve
from ..registry import kernel
from .activations import activated


@kernel(ops.FusedConv)
@rounds_once
def fused_conv(
    op: ops.FusedConv, x: Array, w: Array, bias: Array | None = None, z: Array | None = None
) -> Array:
    y = convolve(op, x, w)
    y = y if bias is None else y + along(bias, 1, y.ndim)
    y = y if z is None else y + z.reshape(y.shape)
    return activated(y, op.activation, op.activation_params or [])


@kernel(ops.NhwcConv)
@rounds_once
def nhwc_conv(op: ops.NhwcConv, x: Array, w: Array, bias: Array | None = None) -> Array:
    y = np.moveaxis(convolve(op, np.moveaxis(x, -1, 1), np.moveaxis(w, -1, 1)), 1, -1)
    return y if bias is None else y + bias
