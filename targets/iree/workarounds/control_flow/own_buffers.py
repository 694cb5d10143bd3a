"""Give a tensor a buffer of its own where paths meet, if IREE might read it from the wrong place.

IREE 3.14 packs the tensors that one run of ops gives into one buffer. If an earlier one has a
run-time size that is no multiple of 64 bytes, its range analysis has no value for the offset of
a later one. Where a branch or loop joins that with another path, it takes the other path's offset.

A copy that is alone in a branch is not packed. The branch's condition always holds, and the copy
appends nothing, but IREE must not be able to tell either, or it would remove them.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue

from .....dialects import torch_types
from .....dialects.specs import TensorSpec, spec_of, tensor_spec
from .....dialects.torch import ATEN_OPS, structural
from .....dialects.torch_types import BOOL, INT
from .....lowering.sizes import MAX_SIZE
from .....transforms.editing import constant_of, insert_before
from .while_loops import aten_before, has_dynamic_size

_ALIGNMENT = 64
_ENDS_A_RUN = ("torch.runtime.assert", "torch.aten.item", "torch.aten.Bool.Tensor", "func.call")


def give_own_buffers(function: FuncOp, parents: list[Operation]) -> None:
    """`parents` are the function's branches and loops."""
    misaligned: dict[Block, list[SSAValue]] = {}
    edges: list[tuple[Operation, int]] = []
    for op in (edge for parent in parents for edge in _edges(parent)):
        for index, value in enumerate(op.operands):
            if (source := _computed_source(value)) is None or source.op.parent is None:
                continue
            if (block := source.op.parent) not in misaligned:
                misaligned[block] = _misaligned_results(block)
            if _may_follow_another(source, misaligned[block]):
                edges.append((op, index))
    sized = _dynamic_input(function)
    for number, (op, index) in enumerate(edges):
        op.operands[index] = _copied(op, op.operands[index], sized, number)


def _edges(parent: Operation) -> Iterator[Operation]:
    """The ops whose operands are joined with those of another path."""
    if isinstance(parent, structural.Loop):
        yield parent
    if not _is_a_copy(parent):
        yield from (end for region in parent.regions if (end := region.block.last_op))


def _is_a_copy(parent: Operation) -> bool:
    """Whether an earlier run of this pass made it."""
    test = parent.operands[0].owner
    quotient = test.args[0].owner if isinstance(test, ATEN_OPS["eq.int"]) else None
    if not isinstance(quotient, ATEN_OPS["floordiv.int"]):
        return False
    return isinstance(divisor := constant_of(quotient.args[1]), int) and divisor >= MAX_SIZE


def _without_casts(value: SSAValue) -> SSAValue:
    while isinstance(value.owner, structural.StaticInfoCast):
        value = value.owner.args[0]
    return value


def _computed_source(value: SSAValue) -> OpResult | None:
    """Arguments, tensors of static size, and what branches and loops give have sound offsets."""
    source = _without_casts(value)
    if not isinstance(source, OpResult) or source.op.regions:
        return None
    is_ranked = tensor_spec(value.type).shape is not None
    return source if is_ranked and has_dynamic_size(source.type) else None


def _is_misaligned(value: SSAValue) -> bool:
    spec = tensor_spec(value.type)
    if spec.dtype is None or not has_dynamic_size(value.type):
        return False
    static = math.prod(size for size in spec.shape or () if size is not None)
    return static * spec.dtype.itemsize % _ALIGNMENT != 0


def _misaligned_results(block: Block) -> list[SSAValue]:
    """Those that may be packed. A block that is one run gives only what it yields."""
    end = block.last_op
    assert end is not None
    if any(op.regions or op.name in _ENDS_A_RUN for op in block.ops):
        candidates: list[SSAValue] = [result for op in block.walk() for result in op.results]
    else:
        yielded = map(_without_casts, end.operands)
        candidates = [x for x in yielded if isinstance(x, OpResult) and x.op.parent is block]
    return [value for value in candidates if _is_misaligned(value)]


def _may_follow_another(source: SSAValue, misaligned: list[SSAValue]) -> bool:
    return any(other is not source for other in misaligned)


def _dynamic_input(function: FuncOp) -> SSAValue | None:
    """A tensor with a size of which IREE knows nothing."""
    return next((x for x in function.body.block.args if has_dynamic_size(x.type)), None)


def _dynamic_axis(value: SSAValue) -> int:
    spec = spec_of(value.type)
    assert isinstance(spec, TensorSpec) and spec.shape is not None
    return spec.shape.index(None)


def _copied(anchor: Operation, value: SSAValue, sized: SSAValue | None, number: int) -> SSAValue:
    """`number` differs for each copy, since IREE merges neighbouring branches on one condition."""
    x = _without_casts(value)
    sized, axis = sized or x, _dynamic_axis(x)
    size = aten_before(anchor, "size.int", INT, sized, _dynamic_axis(sized))
    zero = aten_before(anchor, "floordiv.int", INT, size, MAX_SIZE + number)
    always = aten_before(anchor, "eq.int", BOOL, zero, 0)
    ends = [structural.IfYield([x], location=anchor.location) for _ in range(2)]
    regions = [Region(Block([end])) for end in ends]
    nothing = aten_before(ends[0], "slice.Tensor", x.type, x, axis, 0, zero, 1)
    parts = structural.ListConstruct([x, nothing], [torch_types.ListType(torch_types.ANY_TENSOR)])
    ends[0].operands[0] = aten_before(ends[0], "cat", x.type, parts, axis)
    copy = insert_before(anchor, structural.If([always], [x.type], None, regions, anchor.location))
    if x.type == value.type:
        return copy
    return insert_before(anchor, structural.StaticInfoCast([copy], [value.type]))
