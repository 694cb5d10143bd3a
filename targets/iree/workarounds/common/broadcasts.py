"""IREE assumes that a run-time size is never a 1 that broadcasts, so a gather does that first."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from .....lowering.sizes import IntList, Size, Symbol, equal, may_broadcast, meaning_of
from .....lowering.torch.builder import Aten, Tensor, aten_of
from .....lowering.torch.builder.aten import Decomposition
from .....lowering.torch.decompositions import ELEMENTWISE, broadcast_target
from .....lowering.type_rules.registry import broadcast


def explicitly_broadcast(x: Tensor, shape: Sequence[Size], skipped: int = 0) -> Tensor:
    """`x` with the sizes of `shape` where its own may turn out to be 1, but for the last axes.

    Any other size is asserted to be the one of `shape`.
    """
    aten = aten_of(x)
    for axis, wanted in zip(reversed(range(x.rank - skipped)), reversed(shape)):
        size = x.size(axis)
        if isinstance(size, Symbol) and may_broadcast(size, wanted):
            aten.require(equal((size - 1) * (size - wanted), 0), "sizes that broadcast must agree")
            x = aten.index_select(x, axis, aten.clamp(aten.iota(wanted), None, size - 1))
        elif size != 1 and not _was_asserted(aten, size, wanted):
            aten.require(equal(size, wanted), "sizes that broadcast must agree")
    return x


def _was_asserted(aten: Aten, size: Size, wanted: Size) -> bool:
    """An assertion on a carried size can make IREE lose it, so `named_size` comes before loops."""
    return aten.block is not aten.entry and meaning_of(size).assumed == meaning_of(wanted).assumed


def named_size(aten: Aten, name: str, size: Size, first: Size) -> None:
    """For each named size of the inputs of a function with branches or loops."""
    if isinstance(size, Symbol) or isinstance(first, Symbol):
        aten.require(equal(size, first), f"the sizes named {name!r} must agree")


def elementwise(key: str, aten: Aten, *operands: Any) -> Tensor | None:
    shapes = [x.sizes for x in operands if isinstance(x, Tensor)]
    ranked = [shape for shape in shapes if shape is not None]
    if len(shapes) < 2 or len(ranked) < len(shapes):
        return None
    shape = broadcast(*ranked)
    fitted = [explicitly_broadcast(x, shape) if isinstance(x, Tensor) else x for x in operands]
    return None if all(a is b for a, b in zip(fitted, operands)) else aten.call(key, *fitted)


def broadcast_to(aten: Aten, x: Tensor, shape: Sequence[Size] | IntList) -> Tensor | None:
    if x.sizes is None or isinstance(shape, IntList):
        return None
    wanted = broadcast_target(x, shape)
    return aten.plain("broadcast_to", explicitly_broadcast(x, wanted), wanted)


def matmul(aten: Aten, a: Tensor, b: Tensor) -> Tensor | None:
    if a.sizes is None or b.sizes is None or min(a.rank, b.rank) < 3:
        return None
    batch = broadcast(a.shape[:-2], b.shape[:-2])
    left, right = explicitly_broadcast(a, batch, 2), explicitly_broadcast(b, batch, 2)
    return None if left is a and right is b else left @ right


EXPLICIT_BROADCASTS: dict[str, Decomposition] = {
    **{key: partial(elementwise, key) for key in ELEMENTWISE},
    "broadcast_to": broadcast_to,
    "matmul": matmul,
    "named_size": named_size,
}
"""With these, none of their ops is left to broadcast a run-time size."""
