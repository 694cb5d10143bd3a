"""Rotary position embeddings."""

from __future__ import annotations

from .....dialects.diagnostics import Unsupported
from .....dialects.onnx import ops as onnx
from .....dialects.onnx.microsoft import ops
from ....sizes import equal
from ...builder import Aten, Tensor, aten_of
from ..registry import lower_as, lowers
from ..widening import Compute


def rotated(
    x: Tensor, places: Tensor, cos: Tensor, sin: Tensor, interleaved: bool, heads: int | None = None
) -> Tensor:
    """Each column of the caches turns one pair. The rest of a head stays as it is."""
    if not isinstance(pairs := aten_of(x).ranked(cos, 2).size(1), int):
        raise Unsupported("needs a 'cos_cache' whose width is known")
    return lower_as(
        aten_of(x),
        onnx.RotaryEmbedding,
        x,
        cos,
        sin,
        places,
        interleaved=interleaved,
        num_heads=heads,
        rotary_embedding_dim=2 * pairs,
    )


@lowers(ops.RotaryEmbedding, compute=Compute.STORED)
def rotary_embedding(
    aten: Aten, op: ops.RotaryEmbedding, x: Tensor, places: Tensor, cos: Tensor, sin: Tensor
) -> Tensor:
    if op.scale not in (None, 1):
        raise Unsupported("has a 'scale', whose meaning is not specified")
    turned = 2 * aten.ranked(cos, 2).size(1)
    if op.rotary_embedding_dim:
        if equal(turned, op.rotary_embedding_dim) is False:
            raise Unsupported("needs caches with one column for each rotated pair")
        turned = op.rotary_embedding_dim
        cos, sin = (aten.with_shape(cache, [None, turned // 2]) for cache in (cos, sin))
    batch, time = x.size(0), x.size(-2)
    if places.rank < 2:  # Where the sequence starts.
        places = aten.unsqueeze(aten.iota(time) + places.reshape([]), 0)
    else:
        places = aten.with_shape(places, [batch if places.size(0) != 1 else 1, time])
    if x.rank == 4 or op.num_heads:
        return rotated(x, places, cos, sin, op.interleaved == 1, op.num_heads)
    heads = aten.transpose(x.reshape([batch, time, x.size(2) // turned, turned]), 1, 2)
    y = rotated(heads, places, cos, sin, op.interleaved == 1)
    return aten.transpose(y, 1, 2).reshape(x.shape)
