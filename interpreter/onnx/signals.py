"""Fourier transforms and their windows. A last axis holds the real and any imaginary part."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp, ops
from ..resources import reserve
from ..values import Array
from .common import axis_in, dtype_for, positions, rounds_once
from .registry import kernel


def _as_complex(x: Array) -> Array:
    if x.shape[-1] not in (1, 2):
        raise Invalid(f"needs a last axis of 1 (real) or 2 (complex), not {x.shape[-1]}")
    real = x[..., 0].astype(np.complex128)
    return real if x.shape[-1] == 1 else real + 1j * x[..., 1]


def _spectrum(x: Array, length: int, axis: int, onesided: int, inverse: int = 0) -> Array:
    reserve((*x.shape[:axis], length, *x.shape[axis + 1 :]), 16)
    if inverse and onesided:
        return np.fft.irfft(x, length, axis)[..., None]
    y = (np.fft.ifft if inverse else np.fft.fft)(x, length, axis)
    y = y.take(np.arange(length // 2 + 1), axis) if onesided else y
    return np.stack([y.real, y.imag], -1)


@kernel(ops.DFT)
@rounds_once
def dft(op: ops.DFT, x: Array, length: Array | None = None, axis: Array | None = None) -> Array:
    given = op.attribute("axis") if op.version < 20 else -2 if axis is None else axis.item()
    if (dim := axis_in(given, x.ndim)) == x.ndim - 1:
        raise Invalid("transforms the axis of the real and imaginary parts")
    default = 2 * (x.shape[dim] - 1) if op.inverse and op.onesided else x.shape[dim]
    size = default if length is None else length.item()
    return _spectrum(_as_complex(x), size, dim, op.onesided, op.inverse)


@kernel(ops.STFT)
@rounds_once
def stft(
    op: ops.STFT, x: Array, step: Array, window: Array | None = None, length: Array | None = None
) -> Array:
    if step.item() < 1:
        raise Invalid(f"has a frame_step of {step.item()}")
    x = x[..., None] if x.ndim == 2 else x  # As torch.onnx writes a real signal.
    size = length.item() if length is not None else x.shape[1] if window is None else len(window)
    frames = sliding_window_view(_as_complex(x), size, 1)[:, :: step.item()]
    reserve(frames.shape, 16)
    return _spectrum(frames if window is None else frames * window, size, 2, op.onesided)


@kernel(ops.BlackmanWindow, ops.HammingWindow, ops.HannWindow)
def cosine_window(op: OnnxOp, size: Array) -> Array:
    if isinstance(op, ops.HammingWindow):
        terms = (25 / 46, -21 / 46) if op.version < 29 else (op.alpha, -op.beta)
    else:
        terms = (0.5, -0.5) if isinstance(op, ops.HannWindow) else (0.42, -0.5, 0.08)
    if (count := size.item()) < 0:
        raise Invalid(f"has a size of {count}")
    reserve([count], 8)
    angles: Array = (
        2 * np.pi * positions(count) / (count if op.attribute("periodic") else count - 1)
    )
    window = np.sum([weight * np.cos(k * angles) for k, weight in enumerate(terms)], 0)
    return window.astype(dtype_for(op.attribute("output_datatype")))
