"""Rotary position embeddings."""

from __future__ import annotations

from ....dialects.diagnostics import Invalid, Unsupported
from ....dialects.onnx.microsoft import ops
from ...values import Array
from ..common import positions, rounds_once
from ..registry import kernel


def rotated(x: Array, places: Array, cos: Array, sin: Array, interleaved: bool) -> Array:
    """`x` is [batch, head, time, width] and `places` [batch, time]. A pair is a complex number."""
    if places.size and not 0 <= places.min() <= places.max() < len(cos):
        raise Invalid(f"has a position outside its caches of {len(cos)} rows")
    pairs = cos.shape[1]
    if 2 * pairs > x.shape[3]:
        raise Invalid(f"cannot rotate {pairs} pairs in a head of size {x.shape[3]}")
    real = positions(pairs) * (2 if interleaved else 1)
    imaginary = real + (1 if interleaved else pairs)
    turned = (x[..., real] + 1j * x[..., imaginary]) * (cos[places] + 1j * sin[places])[:, None]
    y = x.copy()
    y[..., real], y[..., imaginary] = turned.real, turned.imag
    return y


@kernel(ops.RotaryEmbedding)
@rounds_once
def rotary_embedding(
    op: ops.RotaryEmbedding, x: Array, places: Array, cos: Array, sin: Array
) -> Array:
    if op.scale not in (None, 1):
        raise Unsupported("has a 'scale', whose meaning is not specified")
    if op.rotary_embedding_dim not in (None, 0, 2 * cos.shape[1]):
        raise Unsupported("needs caches with one column for each rotated pair")
    heads = x
    if x.ndim == 3:
        count = op.num_heads or x.shape[2] // (2 * cos.shape[1])
        heads = x.reshape(*x.shape[:2], count, x.shape[2] // count).swapaxes(1, 2)
    if places.ndim < 2:  # Where the sequence starts.
        places = places.reshape(1, 1) + positions(heads.shape[2])
    y = rotated(heads, places, cos, sin, op.interleaved == 1)
    return y.swapaxes(1, 2).reshape(x.shape) if x.ndim == 3 else y
