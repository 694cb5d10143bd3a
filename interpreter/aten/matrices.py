"""Matrix products and determinants."""

from __future__ import annotations

import math

import numpy as np

from ...dialects.dtypes import F32, F64
from ..resources import reserve
from ..values import Array
from .operands import same_type
from .registry import COMPLEX, NUMBER, kernel


@kernel("matmul", NUMBER, widen=True)
def matmul(a: Array, b: Array) -> Array:
    same_type(a, b)
    if a.ndim and b.ndim == 2:  # One large product is faster than a batch of small ones.
        rows = math.prod(a.shape[:-1])
        reserve([rows, b.shape[1]], a.itemsize)
        return (a.reshape(rows, a.shape[-1]) @ b).reshape(*a.shape[:-1], b.shape[1])
    if a.ndim > 1 and b.ndim > 1:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        reserve([*batch, a.shape[-2], b.shape[-1]], a.itemsize)
    return a @ b


@kernel("linear", NUMBER, widen=True)
def linear(x: Array, weight: Array, bias: Array | None) -> Array:
    same_type(x, bias)
    if weight.ndim > 2:
        raise ValueError("needs a matrix of weights")
    result = matmul(x, weight.T)
    if bias is not None:
        result += bias
    return result


kernel("linalg_det", COMPLEX | {F32, F64})(np.linalg.det)
