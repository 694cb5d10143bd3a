"""Keep a tensor of dynamic size in a buffer of its own where it enters or leaves a region.

IREE packs the results of neighbouring ops in one buffer, at offsets that it has no range for if a
size might overflow. Where such an offset meets 0 at a loop or branch, it folds both to 0, and reads
the neighbour. Tensors of static size come first in a buffer, at known offsets, and are safe.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.ir import Block, Operation, SSAValue

from .....lowering.linalg.builder.structured import Linalg
from .....lowering.linalg.builder.values import Tensor, replaced
from .....lowering.sizes import MAX_SIZE, Size, Symbol

_VIEWS = ("tensor.cast", "tensor.bitcast", "tensor.collapse_shape", "tensor.expand_shape")


def _starts_a_buffer(b: Linalg, value: SSAValue) -> bool:
    """Whether it is an input, or has entered or left a region, and so has been `isolated`."""
    while isinstance(owner := value.owner, Operation):
        if owner.name not in _VIEWS:
            return owner.name.startswith("scf.")
        value = owner.operands[0]
    return not (b.is_called and owner is b.entry)


def isolated(
    b: Linalg, x: Tensor, declared: Sequence[Size | None], count: Iterator[int]
) -> SSAValue:
    """The value of `x` with the type of `declared`, made alone in a branch if that is needed."""
    axis = next((axis for axis, size in enumerate(x.shape) if isinstance(size, Symbol)), None)
    if axis is None or x.is_empty or _starts_a_buffer(b, x.ssa):
        return x.typed(declared)
    size = x.shape[axis]
    # It always holds, but IREE cannot tell. Branches on one condition would be merged.
    bound = b.index(MAX_SIZE + next(count))
    always = b.compare(
        "slt", b.index(size if b.input_size is None else b.input_size), bound, floats=False
    )
    blocks, _ = [Block(), Block()], b.dynamic(x.shape)
    with b.inside(blocks[0]):  # A plain copy would be folded away.
        copy = b.generate(x.shape, lambda i: x[replaced(i, axis, i[axis].min(size - 1))])
        b.emit("scf.yield", [copy.ssa])
    blocks[1].add_op(b.create("scf.yield", [x.ssa]))
    result = b.value("scf.if", [always], x.ssa.type, blocks=blocks)
    return Tensor(b, x.dtype, x.shape, result).typed(declared)
