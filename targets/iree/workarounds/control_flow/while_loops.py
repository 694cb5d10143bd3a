"""Write a loop so that torch-mlir lowers it rightly.

It makes a loop that starts with the constant `true` a for loop, which ignores the body's
condition. It makes any other a while loop, which ignores the trip count and has no trip number.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue, SSAValues

from .....dialects.dtypes import BOOL, I64, DType
from .....dialects.specs import TensorSpec, tensor_spec, torch_type
from .....dialects.torch import ATEN_OPS, structural
from .....dialects.torch_types import BOOL as FLAG
from .....dialects.torch_types import INT
from .....lowering.sizes import INT64_MAX
from .....transforms.editing import constant_of, insert_before

_CASTS = ("torch.tensor_static_info_cast", "tensor.cast")


def aten_before(anchor: Operation, key: str, type_: Attribute, *operands: object) -> SSAValue:
    """Add an aten op, whose operands may be Python constants."""
    values = [insert_before(anchor, operand) for operand in operands]
    op = ATEN_OPS[key](values, [type_], None, (), anchor.location)
    return insert_before(anchor, op)


def has_dynamic_size(type_: Attribute) -> bool:
    return None in (tensor_spec(type_).shape or ())


def adapt_loop(loop: structural.Loop) -> None:
    """Unless it can be a for loop, let it count its own trips and start with a computed value."""
    (trips, start, *initial), block = loop.args, loop.regions[0].block
    trip, end = block.args[0], block.last_op
    assert end is not None
    go_on, is_bounded = end.operands[0], constant_of(trips) != INT64_MAX
    is_for_loop = constant_of(start) is True and constant_of(go_on) is True
    loses_sizes = _has_dynamic_region(loop) or hands_on_dynamic_tensor(block, end.operands[1:])
    if (is_for_loop and not loses_sizes) or _counts_itself(loop, end):
        return
    if is_bounded or not _is_read_from_tensor(start):
        limit = aten_before(
            loop, "prim.NumToTensor.Scalar", _scalar(I64), _limit(loop, trips, start)
        )
        has_trips = aten_before(loop, "gt.Scalar", _scalar(BOOL), limit, 0)
        loop.operands[1] = start = aten_before(loop, "Bool.Tensor", FLAG, has_trips)
    if not is_bounded and trip.first_use is None:
        return
    trip.replace_all_uses_with(counter := block.insert_arg(INT, len(block.args)))
    following = aten_before(end, "add.int", INT, counter, 1)
    if is_bounded:
        go_on = aten_before(end, "lt.int", FLAG, following, _limit(end, trips, go_on))
    end.operands = [go_on, *end.operands[1:], following]
    loop.operands = [trips, start, *initial, insert_before(loop, 0)]
    loop.results = SSAValues([*loop.results, OpResult(INT, loop, len(loop.results))])


def _counts_itself(loop: structural.Loop, end: Operation) -> bool:
    """Whether this has been done already."""
    (trips, start, *_), test = loop.args, end.operands[0].owner
    if loop.regions[0].block.args[0].first_use or not _is_read_from_tensor(start):
        return False
    if not isinstance(test, ATEN_OPS["lt.int"]) or test.args[0] is not end.operands[-1]:
        return False
    limit = test.args[1]
    return trips in (limit.owner.args if isinstance(limit.owner, ATEN_OPS["mul.int"]) else [limit])


def _has_dynamic_region(loop: structural.Loop) -> bool:
    """Inside a for loop, IREE loses the run-time sizes of what a branch or another loop gives."""
    nested = (op for op in loop.regions[0].walk() if op.regions)
    return any(has_dynamic_size(type_) for op in nested for type_ in op.result_types)


def hands_on_dynamic_tensor(body: Block, yielded: Sequence[SSAValue]) -> bool:
    """A for loop also loses the sizes of one that it yields in a new place without computing it."""
    for own, value in zip(body.args[1:], yielded):
        source = value
        while isinstance(source, OpResult) and source.op.name in _CASTS:
            source = source.op.operands[0]
        is_computed = isinstance(source, OpResult) and source.op.parent is body
        if has_dynamic_size(value.type) and not is_computed and source is not own:
            return True
    return False


def _is_read_from_tensor(flag: SSAValue) -> bool:
    """torch-mlir may fold any other to the constant `true`."""
    return isinstance(flag.owner, ATEN_OPS["Bool.Tensor"])


def _scalar(dtype: DType) -> Attribute:
    return torch_type(TensorSpec(dtype, ()))


def _limit(anchor: Operation, trips: SSAValue, condition: SSAValue) -> SSAValue:
    """The trip count, or 0 if the condition is false."""
    if constant_of(condition) is True:
        return trips
    factor = aten_before(anchor, "Int.bool", INT, condition)
    return aten_before(anchor, "mul.int", INT, trips, factor)
