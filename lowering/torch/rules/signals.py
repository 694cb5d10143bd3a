"""Fourier transforms, windows and the mel matrix. Complex numbers are pairs on the last axis."""

from __future__ import annotations

import math

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import F64
from ....dialects.onnx import OnnxOp, ops
from ...sizes import Size, bounded, equal, high, less, maximum, negation, product
from ..builder import Aten, Tensor, aten_of
from ..builder.control import either
from .casts import converted
from .checks import as_length, require_axes
from .elements import result_dtype
from .packing import fitted
from .registry import lowers
from .shapes import wrapped_axis
from .widening import Compute

_LONGEST_PRODUCT = 1024
"""Up to this length a transform is a matrix product: torch-mlir cannot compile an FFT."""
_LONGEST_IN_STEPS = 65536
"""Up to this length it is two, of its factors. Beyond it they would be much slower on PyTorch."""


def _roots_of_unity(like: Tensor, rows: Size, columns: Size, length: Size) -> list[Tensor]:
    """The cosine and the sine of row * column / length turns."""
    aten = aten_of(like)
    turns = aten.unsqueeze(aten.iota(rows), 1) * aten.iota(columns) % length
    angles = turns.to(F64) * math.tau / length
    return [aten.cos(angles).to(like.dtype), aten.sin(angles).to(like.dtype)]


def _middle_factor(length: Size) -> int:
    if not isinstance(length, int) or length > _LONGEST_IN_STEPS:
        return 1
    return max(n for n in range(1, math.isqrt(length) + 1) if length % n == 0)


def in_two_steps(x: Tensor) -> Tensor | None:
    """Cooley and Tukey's: with the signal as a matrix, transform its columns and then its rows."""
    aten, (*batch, length, parts) = aten_of(x), x.shape
    if (rows := _middle_factor(length)) == 1:
        return None
    columns = length // rows
    first = _spectrum(aten.transpose(x.reshape([*batch, rows, columns, parts]), -3, -2), rows)
    real, imaginary = (aten.select(first, -1, part) for part in range(2))
    cos, sin = _roots_of_unity(x, columns, rows, length)
    turned = aten.stack([real * cos + imaginary * sin, imaginary * cos - real * sin], -1)
    second = _spectrum(aten.transpose(turned, -3, -2), columns)
    return aten.flatten(aten.transpose(second, -3, -2), -3, -2)


def _spectrum(x: Tensor, bins: Size) -> Tensor:
    """The first bins of the transform of [..., time, 1 or 2], as [..., bin, 2]."""
    aten, (*batch, length, parts) = aten_of(x), x.shape
    shape = [*batch, bins, 2]

    def fft() -> Tensor:
        real, imaginary = (aten.select(fitted(x, 2), -1, part) for part in range(2))
        whole = aten.view_as_real(aten.fft_fft(aten.complex(real, imaginary)))
        return aten.with_shape(aten.slice(whole, -2, 0, bins), shape)

    if not isinstance(parts, int):
        x, parts = fitted(x, 2), 2
    if high(length) > _LONGEST_PRODUCT:
        if whole := aten.decomposed("long_spectrum", x):
            return aten.with_shape(aten.slice(whole, -2, 0, bins), shape)
        is_empty = equal(product(batch), 0)  # PyTorch's FFT refuses an empty batch.
        return either(aten, is_empty, lambda: aten.zeros(shape, x.dtype), fft)
    cos, sin = _roots_of_unity(x, length, bins, length)
    images = [[cos, -sin], [sin, cos]][:parts]  # Of 1 and of i.
    basis = aten.stack([aten.flatten(aten.stack(pair, 2), 1) for pair in images], 1)
    return (aten.flatten(x, -2) @ aten.flatten(basis, 0, 1)).reshape(shape)


def _inverse(x: Tensor) -> Tensor:
    """The forward transform, with real and imaginary parts swapped before and after."""
    swapped = _spectrum(aten_of(x).flip(fitted(x, 2), [-1]), x.size(-2))
    return aten_of(x).flip(swapped, [-1]) / x.size(-2)


def _checked_length(x: Tensor, length: Size) -> Size:
    if x.rank < 2 or (isinstance(parts := x.size(-1), int) and parts not in (1, 2)):
        raise Invalid(f"needs a signal whose last axis has size 1 or 2, not {x}")
    if high(length) < 1:
        raise Invalid(f"cannot transform {length} points")
    aten_of(x).require(less(0, length), "a transform needs at least one point")
    return bounded(length, 0)


@lowers(ops.DFT, compute=Compute.FLOAT32)
def dft(aten: Aten, op: ops.DFT, x: Tensor, given: Tensor | None, axis: Tensor | None) -> Tensor:
    named = axis.as_size() if axis else -2
    dim, time = wrapped_axis(named, x.rank), x.rank - 2
    if dim == x.rank - 1:
        raise Invalid("cannot transform its last axis, which holds real and imaginary parts")
    require_axes(aten, [named], x.rank)
    aten.require(less(dim, x.rank - 1), "the last axis cannot be transformed")

    possible = [n for n in range(time + 1) if equal(dim, n) is not False]
    valid = [n for n in possible if high(_length(op, x.size(n), given)) > 0] or possible[:1] or [0]
    for empty in sorted(set(possible) - set(valid)):
        aten.require(negation(equal(dim, empty)), "cannot transform 0 points")

    def along_one_of(first: int, *others: int) -> Tensor:
        """Compilers need a constant axis, so each that it can be gets a branch."""
        is_chosen = not others or equal(dim, first)
        return either(
            aten, is_chosen, lambda: _dft(op, x, given, first), lambda: along_one_of(*others)
        )

    return along_one_of(*valid)


def _length(op: ops.DFT, size: Size, given: Tensor | None) -> Size:
    if given:
        return given.as_size()
    return 2 * (size - 1) if op.inverse and op.onesided else size


def _dft(op: ops.DFT, x: Tensor, given: Tensor | None, dim: int) -> Tensor:
    aten, time = aten_of(x), x.rank - 2
    x = aten.transpose(x, dim, time)
    length = _checked_length(x, _length(op, x.size(time), given))
    x = fitted(x, length, time)
    if not op.inverse:
        y = _spectrum(x, length // 2 + 1 if op.onesided else length)
    elif op.onesided:
        # A bin below the middle counts twice: once for its mirror image, which is not given.
        twice = aten.unsqueeze(aten.iota(length) * 2, 1)
        doubled = aten.where((twice > 0) & (twice < length), x * 2, x)
        y = aten.slice(_inverse(aten.choose(twice > length, 0, doubled)), -1, 0, 1)
    else:
        y = _inverse(x)
    return aten.transpose(y, dim, time)


@lowers(ops.STFT, compute=Compute.FLOAT32)
def stft(
    aten: Aten, op: ops.STFT, x: Tensor, hop: Tensor, window: Tensor | None, given: Tensor | None
) -> Tensor:
    if x.sizes is not None and x.rank == 2:  # As torch.onnx writes a real signal.
        x = aten.unsqueeze(x, 2)
    x, window = aten.ranked(x, 3), window and aten.ranked(window, 1)
    length = window.size(0) if window else x.size(1)
    if given and not (window and isinstance(length, int)):
        length = given.as_size()
    length, step = _checked_length(x, length), hop.as_size()
    if high(step) < 1:
        raise Invalid(f"has a frame_step of {step}")
    aten.require(less(0, step), "the frame_step must be positive")
    count = maximum((x.size(1) - length) // bounded(step, 1) + 1, 0)
    places = aten.unsqueeze(aten.iota(count) * step, 1) + aten.iota(length)
    frames = aten.index_select(x, 1, aten.flatten(places))
    frames = frames.reshape([x.size(0), count, length, x.size(2)])
    if window:
        frames = frames * aten.unsqueeze(aten.with_shape(window, [length]), 1)
    return _spectrum(frames, length // 2 + 1 if op.onesided else length)


@lowers(ops.HannWindow, ops.HammingWindow, ops.BlackmanWindow)
def cosine_window(aten: Aten, op: OnnxOp, size: Tensor) -> Tensor:
    if high(length := size.as_size()) < 0:
        raise Invalid(f"has a size of {length}")
    period = length if op.attribute("periodic") else length - 1
    angles = aten.iota(as_length(aten, length), F64) * math.tau / period
    if isinstance(op, ops.BlackmanWindow):
        y = 0.42 - aten.cos(angles) * 0.5 + aten.cos(angles * 2) * 0.08
    else:
        level, swing = (op.alpha, op.beta) if isinstance(op, ops.HammingWindow) else (0.5, 0.5)
        y = level - aten.cos(angles) * swing
    return converted(y, result_dtype(op))


@lowers(ops.MelWeightMatrix, compute=Compute.STORED)
def mel_weight_matrix(aten: Aten, op: ops.MelWeightMatrix, *operands: Tensor) -> Tensor:
    bands, length, rate = (as_length(aten, x.as_size()) for x in operands[:3])
    # The mel scale is log(1 + f / 700), times a constant that cancels.
    lowest, highest = (aten.log1p(x.reshape([]).to(F64) / 700) for x in operands[3:])
    mels = aten.iota(bands + 2, F64) * ((highest - lowest) / (bands + 2)) + lowest
    edges = aten.floor(aten.expm1(mels) * 700 * (length + 1) / rate)
    left, peak, right = (
        aten.with_shape(aten.slice(edges, 0, i, bands + i), [bands]) for i in range(3)
    )
    bins = aten.unsqueeze(aten.iota(length // 2 + 1, F64), 1)
    slopes = aten.where(bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak))
    return converted(aten.choose(bins.eq(peak), 1, aten.relu(slopes)), result_dtype(op))
