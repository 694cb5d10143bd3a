"""The fast Fourier transform, and the ops that lead to and from its complex numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...dialects.dtypes import F32, F64
from ..resources import reserve
from ..values import Array
from .operands import axis_of, same_type
from .registry import COMPLEX, kernel


@kernel("complex", frozenset({F32, F64}))
def from_parts(real: Array, imaginary: Array) -> Array:
    same_type(real, imaginary)
    reserve(shape := np.broadcast_shapes(real.shape, imaginary.shape), 2 * real.itemsize)
    result = np.empty(shape, np.result_type(real, np.complex64))
    result.real, result.imag = real, imaginary
    return result


@kernel("view_as_real", COMPLEX)
def to_parts(x: Array) -> Array:
    return np.stack([np.real(x), np.imag(x)], -1)


@kernel("fft_fft", COMPLEX | {F32, F64})
def fft(x: Array, length: int | None, dim: int, norm: Any) -> Array:
    axis = axis_of(dim, x.ndim)
    reserve([*x.shape[:axis], length or x.shape[axis], *x.shape[axis + 1 :]], 16)
    return np.fft.fft(x, length, axis, norm).astype(np.result_type(x, np.complex64), copy=False)
