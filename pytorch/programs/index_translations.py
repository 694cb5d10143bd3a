"""PyTorch's general indexing, with the dialect's, which takes only the leading axes."""

from __future__ import annotations

from collections.abc import Sequence

from ...dialects.diagnostics import Unsupported
from ...dialects.dtypes import BOOL
from ...lowering.sizes import maximum, minimum
from ...lowering.torch.builder import Aten, Tensor
from .translations import translates


def _indexed_axes(aten: Aten, indices: Sequence[Tensor | None]) -> dict[int, Tensor]:
    """The integer indices by axis. A mask stands for its true positions."""
    flat: list[Tensor | None] = []
    for index in indices:
        if index is not None and index.dtype is BOOL:
            if not index.rank:
                raise Unsupported("has a mask of rank zero")
            flat += [aten.select(aten.nonzero(index), 1, axis) for axis in range(index.rank)]
        else:
            flat.append(index)
    return {axis: index for axis, index in enumerate(flat) if index is not None}


def _in_front(axes: Sequence[int], rank: int) -> list[int]:
    return [*axes, *(axis for axis in range(rank) if axis not in axes)]


def _inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _picked_axes(indexed: dict[int, Tensor]) -> range:
    """Where the indices' own axes go: in place of neighbouring axes, and otherwise in front."""
    first = min(indexed) if max(indexed) - min(indexed) < len(indexed) else 0
    return range(first, first + max(index.rank for index in indexed.values()))


@translates("index.Tensor _unsafe_index.Tensor")
def index(aten: Aten, x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    indexed = _indexed_axes(aten, indices)
    picked = aten.index(x.permute(_in_front([*indexed], x.rank)), [*indexed.values()])
    return picked.permute(_inverse(_in_front(_picked_axes(indexed), picked.rank)))


@translates("index_put _unsafe_index_put")
def index_put(
    aten: Aten, x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool
) -> Tensor:
    mask = indices[0]
    if len(indices) == 1 and mask and mask.dtype is BOOL and not (values.rank or accumulate):
        return aten.where(mask.reshape([*mask.shape, *[1] * (x.rank - mask.rank)]), values, x)
    indexed = _indexed_axes(aten, indices)
    order, picked = _in_front([*indexed], x.rank), _picked_axes(indexed)
    rank = x.rank - len(indexed) + len(picked)
    values = values.reshape([*[1] * rank, *values.shape][values.rank :])
    values = values.permute(_in_front(picked, rank))
    result = aten.index_put(x.permute(order), [*indexed.values()], values, accumulate)
    return result.permute(_inverse(order))


@translates("diagonal")
def diagonal(aten: Aten, x: Tensor, offset: int, rows: int, columns: int) -> Tensor:
    top, left = max(-offset, 0), max(offset, 0)
    steps = aten.iota(maximum(minimum(x.size(rows) - top, x.size(columns) - left), 0))
    matrices = x.permute(_in_front([x.axis(rows), x.axis(columns)], x.rank))
    return aten.index(matrices, [steps + top, steps + left]).permute([*range(1, x.rank - 1), 0])


@translates("unfold")
def unfold(aten: Aten, x: Tensor, dim: int, size: int, step: int) -> Tensor:
    axis = x.axis(dim)
    starts = aten.unsqueeze(aten.arange(0, x.size(axis) - size + 1, step), 1)
    windows = index(aten, x, [*[None] * axis, starts + aten.iota(size)])
    return windows.permute([*range(axis + 1), *range(axis + 2, x.rank + 1), axis + 1])
