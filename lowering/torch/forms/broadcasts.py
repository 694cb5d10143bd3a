"""IREE takes a size that only run time knows to be one that never stretches. So we stretch it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from ...sizes import IntList, Size, Symbol, equal, less, low, may_stretch, select
from ...type_rules import TYPE_RULES
from ...type_rules.elementwise import broadcast_operands
from ...type_rules.registry import broadcast
from ..builder import Aten, Tensor
from ..builder.aten import Form


def stretched(x: Tensor, shape: Sequence[Size], skipped: int = 0) -> Tensor:
    """`x` with the sizes of `shape` where its own may turn out to be 1, but for the last axes."""
    aten = x.aten
    for axis, wanted in zip(reversed(range(x.rank - skipped)), reversed(shape)):
        size = x.size(axis)
        if isinstance(size, Symbol) and may_stretch(size, wanted):
            aten.require(equal((size - 1) * (size - wanted), 0), "sizes that broadcast must agree")
            x = aten.index_select(x, axis, aten.clamp(aten.iota(wanted), None, size - 1))
    return x


def elementwise(key: str, aten: Aten, *operands: Any) -> Tensor | None:
    shapes = [x.sizes for x in operands if isinstance(x, Tensor)]
    ranked = [shape for shape in shapes if shape is not None]
    if len(shapes) < 2 or len(ranked) < len(shapes):
        return None
    shape = broadcast(*ranked)
    fitted = [stretched(x, shape) if isinstance(x, Tensor) else x for x in operands]
    return None if all(a is b for a, b in zip(fitted, operands)) else aten.call(key, *fitted)


def broadcast_to(aten: Aten, x: Tensor, shape: Sequence[Size] | IntList) -> Tensor | None:
    if x.sizes is None or isinstance(shape, IntList):
        return None
    own = [*shape[: len(shape) - x.rank], *x.shape]
    wanted = [
        new if low(new) >= 0 else select(less(new, 0), old, new) for new, old in zip(shape, own)
    ]
    return aten.plain("broadcast_to", stretched(x, wanted), wanted)


def matmul(aten: Aten, a: Tensor, b: Tensor) -> Tensor | None:
    if a.sizes is None or b.sizes is None or min(a.rank, b.rank) < 3:
        return None
    batch = broadcast(a.shape[:-2], b.shape[:-2])
    left, right = stretched(a, batch, 2), stretched(b, batch, 2)
    return None if left is a and right is b else left @ right


_BROADCASTING = [key for key, rule in TYPE_RULES.items() if rule.shape is broadcast_operands]
STRETCHING: dict[str, Form] = {
    **{key: partial(elementwise, key) for key in (*_BROADCASTING, "complex")},
    "broadcast_to": broadcast_to,
    "matmul": matmul,
}
"""With these, none of their ops is left to stretch a run-time size."""
