"""PyTorch's core ops that see a tensor as a run of elements, or that sum runs of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from torch.fx import Node

from ...dialects.diagnostics import Unsupported
from ...dialects.dtypes import I64
from ...lowering.sizes import Size, maximum, product
from ...lowering.torch.builder import Aten, Tensor
from .translations import translates

_SUM, _MEAN, _MAX = range(3)


def _in_example(size: Any) -> int:
    hint = size.node.hint if hasattr(size, "node") else size
    if not isinstance(hint, int):
        raise Unsupported("reads the memory of a tensor whose sizes depend on values")
    return hint


def storage_order(node: Node) -> list[int]:
    """The axes of a node's tensor from the outermost in memory, which it must fill exactly."""
    example: Any = node.meta["val"]
    sizes, strides = (
        [_in_example(n) for n in example.shape],
        [_in_example(n) for n in example.stride()],
    )
    order = sorted(range(len(sizes)), key=lambda axis: -strides[axis])
    filled = 1
    for axis in reversed(order):
        filled = filled * sizes[axis] if sizes[axis] == 1 or strides[axis] == filled else -1
    stored = _in_example(example.untyped_storage().nbytes()) // example.element_size()
    if filled != stored or _in_example(example.storage_offset()):
        raise Unsupported("reads the memory of a tensor that is only a part or a view of it")
    return order


SEE_LAYOUT = frozenset(("as_strided", "sym_stride.int", "sym_storage_offset", "resize"))
"""Their translations take the `storage_order` of their first operand before it."""


@translates("as_strided")
def as_strided(
    aten: Aten,
    order: Sequence[int],
    x: Tensor,
    shape: Sequence[Size],
    strides: Sequence[Size],
    offset: Size | None,
) -> Tensor:
    places = aten.from_sizes(0 if offset is None else offset)
    for size, stride in zip(shape, strides):
        places = aten.unsqueeze(places, -1) + aten.iota(size) * stride
    stored = x.permute(order).reshape([x.numel])
    return aten.index_select(stored, 0, places.reshape([product(shape)])).reshape(shape)


@translates("sym_stride.int")
def stride(aten: Aten, order: Sequence[int], x: Tensor, dim: int) -> Size:
    return product([maximum(x.size(axis), 1) for axis in order[order.index(x.axis(dim)) + 1 :]])


@translates("sym_storage_offset")
def storage_offset(aten: Aten, order: Sequence[int], x: Tensor) -> Size:
    return 0


@translates("resize")
def resize(aten: Aten, order: Sequence[int], x: Tensor, shape: Sequence[Size], _: object) -> Tensor:
    """New elements, which PyTorch leaves undefined, are zeros."""
    count = product(shape)
    stored = x.permute(order).reshape([x.numel])
    extended = aten.cat([stored, aten.zeros([maximum(count - x.numel, 0)], x.dtype)], 0)
    return aten.slice(extended, 0, 0, count).reshape(shape)


@translates("masked_scatter")
def masked_scatter(aten: Aten, x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    shape = aten.where(mask, x, x).shape
    chosen = aten.broadcast_to(mask, shape).reshape([product(shape)]).to(I64)
    # Place 0 is for the elements that stay, so that an empty source will do for an empty mask.
    supply = aten.cat([aten.zeros([1], x.dtype), source.reshape([source.numel])], 0)
    taken = aten.index_select(supply, 0, aten.cumsum(chosen, 0) * chosen)
    return aten.where(mask, taken.reshape(shape), x)


@translates("_embedding_bag _embedding_bag_forward_only")
def embedding_bag(
    aten: Aten, table: Tensor, indices: Tensor, offsets: Tensor, *settings: Any
) -> tuple[Tensor, None, None, None]:
    _, mode, _, weights, has_last_offset, padding = settings
    count, bags = indices.size(0), offsets.size(0) - int(has_last_offset)
    ones = aten.full(offsets.shape, 1, dtype=I64)
    starts = aten.scatter_reduce(aten.zeros([count + 1], I64), 0, offsets.to(I64), ones, "sum")
    bag = aten.slice(aten.cumsum(starts, 0), 0, 0, count) - 1
    if padding >= 0:  # One more bag takes what belongs to none.
        bag = aten.choose(indices.eq(padding), aten.scalar(bags, I64), bag)
    rows = aten.embedding(table, indices)
    if weights is not None:
        rows = rows * aten.unsqueeze(weights, 1)
    places = aten.broadcast_to(aten.unsqueeze(bag, 1), rows.shape)
    empty = aten.zeros([bags + 1, table.size(1)], table.dtype)
    how = "amax" if mode == _MAX else "sum"
    reduced = aten.scatter_reduce(empty, 0, places, rows, how, include_self=mode != _MAX)
    if mode == _MEAN:
        each = aten.full([count], 1, dtype=I64)
        sizes = aten.scatter_reduce(aten.zeros([bags + 1], I64), 0, bag, each, "sum")
        reduced = reduced / aten.unsqueeze(aten.clamp(sizes, 1), 1).to(table.dtype)
    return aten.slice(reduced, 0, 0, bags), None, None, None
