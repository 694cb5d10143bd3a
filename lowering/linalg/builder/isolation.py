"""Keep a tensor of dynamic size in a buffer of its own where it enters or leaves a region.

IREE packs the results of neighbouring ops in one buffer, at offsets that it has no range for if a
size might overflow. Where such an offset meets 0 at a loop or branch, it folds both to 0, and reads
the neighbour. Tensors of static size come first in a buffer, at known offsets, and are safe.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from xdsl.ir import Block, Operation, SSAValue

from ...sizes import Flag, Size, Symbol, equal
from .elements import Element
from .structured import Linalg
from .values import Tensor, replaced

_VIEWS = ("tensor.cast", "tensor.bitcast", "tensor.collapse_shape", "tensor.expand_shape")


def _starts_a_buffer(value: SSAValue) -> bool:
    """Whether it is an argument, or comes from a region, which it left by way of `isolated`."""
    while isinstance(owner := value.owner, Operation):
        if owner.name not in _VIEWS:
            return owner.name.startswith("scf.")
        value = owner.operands[0]
    return True


def isolated(b: Linalg, x: Tensor, declared: Sequence[Size | None]) -> SSAValue:
    """The value of `x` with the type of `declared`, made alone in a branch if that is needed."""
    axis = next((axis for axis, size in enumerate(x.shape) if isinstance(size, Symbol)), None)
    if axis is None or x.is_empty or _starts_a_buffer(x.ssa):
        return x.typed(declared)
    size = x.shape[axis]

    def copied(i: list[Element]) -> Element:
        """A plain copy would be folded away."""
        return x[replaced(i, axis, i[axis].min(size - 1))]

    copy = partial(b.generate, x.shape, copied)
    if isinstance(condition := equal(size, 0), Flag):
        builds = partial(Tensor.empty, b, x.shape, x.dtype), copy
    else:  # Any condition will do that only run time knows.
        condition, builds = equal(size % 3, 0), (copy, copy)
    flag, blocks, _ = b.condition(condition), [Block(), Block()], b.dynamic(x.shape)
    for block, build in zip(blocks, builds):
        with b.inside(block):
            b.emit("scf.yield", [build().ssa])
    result = b.value("scf.if", [flag], x.ssa.type, blocks=blocks)
    return Tensor(b, x.dtype, x.shape, result).typed(declared)
