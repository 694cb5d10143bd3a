"""PyTorch's core ops for angles, distances and Fourier transforms, with ops of our set."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ...dialects.dtypes import F32, F64, I64, DType
from ...lowering.sizes import Size
from ...lowering.torch.builder import Aten, Tensor
from ...lowering.type_rules.registry import floating
from .translations import translates


def _has_sign_bit(aten: Aten, x: Tensor) -> Tensor:
    return (x < 0) | (aten.reciprocal(x) < 0)


@translates("atan2")
def atan2(aten: Aten, y: Tensor, x: Tensor) -> Tensor:
    dtype = floating(y, x)
    y, x = (each.to(dtype).to(F64 if dtype is F64 else F32) for each in (y, x))
    up, across = aten.abs(y), aten.abs(x)
    # Zero by zero is 0, and infinity by infinity 1.
    slope = aten.where(up.eq(across), aten.sign(up), up / across)
    acute = aten.atan(slope)
    angle = aten.where(_has_sign_bit(aten, x), math.pi - acute, acute)
    return aten.where(_has_sign_bit(aten, y), -angle, angle).to(dtype)


@translates("_cdist_forward")
def cross_distances(aten: Aten, a: Tensor, b: Tensor, p: float, mode: int | None) -> Tensor:
    return aten.linalg_vector_norm(aten.unsqueeze(a, -2) - aten.unsqueeze(b, -3), p, [-1])


@translates("_pdist_forward")
def pair_distances(aten: Aten, x: Tensor, p: float) -> Tensor:
    count = x.size(0)
    rows = aten.iota(count)
    pairs = aten.nonzero(aten.unsqueeze(rows, 1) < rows)
    pairs = aten.with_shape(pairs, [count * (count - 1) // 2, 2])
    first, second = (aten.index_select(x, 0, aten.select(pairs, 1, side)) for side in (0, 1))
    return aten.linalg_vector_norm(first - second, p, [-1])


@translates("randperm")
def permutation(aten: Aten, count: Size, dtype: DType | None, *_: object) -> Tensor:
    return aten.sort(aten.rand([count], dtype=F64))[1].to(dtype or I64)


def _parts(aten: Aten, z: Tensor) -> tuple[Tensor, Tensor]:
    pairs = aten.view_as_real(z)
    return aten.select(pairs, -1, 0), aten.select(pairs, -1, 1)


@translates("view_as_complex")
def from_pairs(aten: Aten, pairs: Tensor) -> Tensor:
    return aten.complex(aten.select(pairs, -1, 0), aten.select(pairs, -1, 1))


def _transformed(
    aten: Aten, real: Tensor, imaginary: Tensor, dims: Sequence[int], norm: int, forward: bool
) -> tuple[Tensor, Tensor]:
    """`norm` is PyTorch's code: 0 for none, 1 to divide by the root of n, and 2 by n."""
    # The inverse is the forward transform with the two parts swapped, before and after.
    z = aten.complex(real, imaginary) if forward else aten.complex(imaginary, real)
    for dim in dims:
        z = aten.fft_fft(z, None, dim, (None, "ortho", "forward")[norm])
    first, second = _parts(aten, z)
    return (first, second) if forward else (second, first)


@translates("_fft_c2c")
def complex_fft(aten: Aten, z: Tensor, dims: Sequence[int], norm: int, forward: bool) -> Tensor:
    return aten.complex(*_transformed(aten, *_parts(aten, z), dims, norm, forward))


@translates("_fft_r2c")
def real_fft(aten: Aten, x: Tensor, dims: Sequence[int], norm: int, onesided: bool) -> Tensor:
    parts = _transformed(aten, x, aten.full_like(x, 0), dims, norm, True)
    if onesided:
        parts = [aten.slice(part, dims[-1], 0, x.size(dims[-1]) // 2 + 1) for part in parts]
    return aten.complex(*parts)


@translates("_fft_c2r")
def inverse_real_fft(aten: Aten, z: Tensor, dims: Sequence[int], norm: int, count: Size) -> Tensor:
    *others, last = dims
    real, imaginary = _transformed(aten, *_parts(aten, z), others, norm, False)
    # The missing half holds the conjugates of the given one, backwards.
    steps = aten.iota(count)
    mirrored = aten.minimum(steps, count - steps)
    signs = aten.along(aten.sign(count - steps * 2).to(real.dtype), last, real.rank)
    real, imaginary = (aten.index_select(part, last, mirrored) for part in (real, imaginary))
    return _transformed(aten, real, imaginary * signs, [last], norm, False)[0]
