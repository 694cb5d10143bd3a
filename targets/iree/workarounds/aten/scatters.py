"""Indexing by tensors, along one flat axis: torch-mlir needs static sizes to combine several."""

from __future__ import annotations

from collections.abc import Sequence

from .....dialects.dtypes import BOOL, I64
from .....lowering.sizes import bounded, is_static, maximum, product
from .....lowering.torch.builder import Aten, Tensor
from .....lowering.torch.rules.elements import from_front
from .registry import decomposes, have_ranks


def _flat_index(x: Tensor, indices: Sequence[Tensor]) -> Tensor:
    """Into the leading axes of `x`, once they are merged."""
    flat, *rest = (from_front(index, size) for index, size in zip(indices, x.shape))
    for index, size in zip(rest, x.shape[1:]):
        flat = flat * size + index
    return flat


@decomposes("index.Tensor")
def index(aten: Aten, x: Tensor, indices: Sequence[Tensor]) -> Tensor | None:
    if not have_ranks(x, *indices) or all(is_static(t.shape) for t in (x, *indices)):
        return None
    flat, depth = _flat_index(x, indices), len(indices)
    rows = aten.index_select(aten.flatten(x, 0, depth - 1), 0, aten.flatten(flat))
    return rows.reshape([*flat.shape, *x.shape[depth:]])


@decomposes("index_put")
def index_put(
    aten: Aten, x: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool
) -> Tensor | None:
    tensors = (x, values, *indices)
    if accumulate or not have_ranks(*tensors) or all(is_static(t.shape) for t in tensors):
        return None
    flat, rest = _flat_index(x, indices), x.shape[len(indices) :]
    table = x.reshape([product(x.shape[: len(indices)]), product(rest)])
    shape = [flat.numel, product(rest)]
    rows = aten.broadcast_to(values, [*flat.shape, *rest]).reshape(shape)
    places = aten.broadcast_to(flat.reshape([flat.numel, 1]), shape)
    return aten.scatter(table, 0, places, rows).reshape(x.shape)


@decomposes("nonzero")
def nonzero(aten: Aten, x: Tensor) -> Tensor | None:
    """Each element that counts writes its position to the next place; the others to a spare."""
    if not x.sizes:
        return None
    counts = aten.flatten(x.to(BOOL)).to(I64)
    size, found = x.numel, bounded(aten.sum(counts, [0]).as_size(), 0)
    places = aten.choose(counts.eq(0), size, aten.cumsum(counts, 0) - 1)
    written = aten.scatter(aten.zeros([size + 1], I64), 0, places, aten.iota(size))
    flat = aten.with_shape(aten.slice(written, 0, 0, found), [found])
    coordinates: list[Tensor] = []
    for length in reversed(x.shape[1:]):
        coordinates.insert(0, flat % maximum(length, 1))
        flat = flat // maximum(length, 1)
    return aten.stack([flat, *coordinates], 1)
