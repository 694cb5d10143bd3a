"""The fast Fourier transform, and the ops that lead to and from its complex numbers."""

from __future__ import annotations

from ...dialects.dtypes import C64, C128, F32, F64, DType
from ..sizes import Size
from .movement import resized
from .registry import Shape, Typed, broadcast, type_rule


def _complex(x: Typed, *_: object) -> DType:
    return C128 if x.dtype in (F64, C128) else C64


def _real(x: Typed) -> DType:
    return F64 if x.dtype is C128 else F32


@type_rule("complex", _complex)
def from_parts(real: Typed, imaginary: Typed) -> Shape:
    return broadcast(real.shape, imaginary.shape)


@type_rule("view_as_real", _real)
def to_parts(x: Typed) -> Shape:
    return [*x.shape, 2]


@type_rule("fft_fft", _complex)
def fft(x: Typed, length: Size | None, dim: Size, norm: str | None) -> Shape:
    return x.shape if length is None else resized(x, dim, length)
