"""Matrix products and determinants."""

from __future__ import annotations

import math

import numpy as np

from ...dialects.dtypes import F32, F64
from ..resources import reserve
from ..values import Array, aligned_floats
from .operands import same_type
from .registry import COMPLEX, NUMBER, kernel

_FEW_ROWS = range(8, 121)
_DEPTH, _WIDTH, _PANEL_WIDTH = 128, 64, 384
_MANY_WEIGHTS = 1 << 17


def _product(a: Array, b: Array) -> Array:
    """Few rows by large weights go block by block.

    BLAS would spend most of its time on rearranging the weights, which it does not do for a small
    product. Weights in a model file are not aligned either, so NumPy would first copy them whole.
    """
    is_large = b.size > _MANY_WEIGHTS and b.flags.c_contiguous and b.dtype == np.float32
    if not is_large or len(a) not in _FEW_ROWS or a.shape[1] != len(b):
        return a @ b
    result = np.empty((len(a), b.shape[1]), np.float32)
    whole = b.shape[1] - b.shape[1] % _WIDTH
    if whole < b.shape[1]:
        result[:, whole:] = a @ b[:, whole:]
    room = aligned_floats((_DEPTH + 2 * len(a)) * _PANEL_WIDTH)
    for left in range(0, whole, _PANEL_WIDTH):
        columns = slice(left, min(left + _PANEL_WIDTH, whole))
        result[:, columns] = _panel_product(a, b[:, columns], room)
    return result


def _panel_product(a: Array, b: Array, room: Array) -> Array:
    """It lies in `room`, as does each part of `b` in its turn."""
    rows, width = len(a), b.shape[1]
    space = room[: (2 * rows + _DEPTH) * width].reshape(-1, width)
    total, term, part = space[:rows], space[rows : 2 * rows], space[2 * rows :]
    total_blocks, term_blocks, blocks = (
        x.reshape(len(x), -1, _WIDTH).swapaxes(0, 1) for x in (total, term, part)
    )
    for top in range(0, len(b), _DEPTH):
        depth = min(_DEPTH, len(b) - top)
        part[:depth].view(np.uint8)[...] = b[top : top + depth].view(np.uint8)
        target = term_blocks if top else total_blocks
        np.matmul(a[:, top : top + depth], blocks[:, :depth], out=target)
        if top:
            total += term
    return total


@kernel("matmul", NUMBER, widen=True)
def matmul(a: Array, b: Array) -> Array:
    same_type(a, b)
    if a.ndim and b.ndim == 2:  # One large product is faster than a batch of small ones.
        rows = math.prod(a.shape[:-1])
        reserve([rows, b.shape[1]], a.itemsize)
        return _product(a.reshape(rows, a.shape[-1]), b).reshape(*a.shape[:-1], b.shape[1])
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
