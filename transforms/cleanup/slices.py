"""Chains of ops that take tensors apart or join them."""

from __future__ import annotations

from typing import NamedTuple

from xdsl.ir import SSAValue

from ...dialects.onnx import OnnxOp, ops
from ...lowering.sizes import INT64_MAX, MAX_SIZE
from ..constructing import make_op
from ..facts import Facts
from ..values import array_of, producer
from .operands import integers, rebuilt


class _Range(NamedTuple):
    start: int
    end: int
    step: int


def slice_of_slice(op: ops.Slice, facts: Facts) -> OnnxOp | None:
    if (inner := producer(op.args[0], ops.Slice, single_use=True)) is None:
        return None
    x = inner.args[0]
    ranges, then = _ranges(inner, facts.rank(x)), _ranges(op, facts.rank(x))
    if ranges is None or then is None:
        return None
    shape = facts.shape(x)
    for axis, second in then.items():
        size = shape[axis] if shape else None
        both = second if axis not in ranges else _within(ranges[axis], second, size)
        if both is None:
            return None
        ranges[axis] = both
    starts, ends, steps = ([each[field] for each in ranges.values()] for field in range(3))
    return make_op(ops.Slice, x, starts, ends, list(ranges), None if set(steps) == {1} else steps)


def _ranges(op: ops.Slice, rank: int | None) -> dict[int, _Range] | None:
    """By axis, counted from the front."""
    starts, ends = integers(op, 1, "starts"), integers(op, 2, "ends")
    axes, steps = integers(op, 3, "axes"), integers(op, 4, "steps")
    if starts is None or ends is None or axes is None or steps is None:
        return None
    axes, steps = axes or list(range(len(starts))), steps or [1] * len(starts)
    axes = [axis + (rank or 0) if axis < 0 else axis for axis in axes]
    if not axes or min(axes) < 0 or (rank is not None and max(axes) >= rank) or 0 in steps:
        return None
    if not len(set(axes)) == len(axes) == len(starts) == len(ends) == len(steps):
        return None
    return dict(zip(axes, map(_Range, starts, ends, steps)))


def _within(first: _Range, second: _Range, size: object) -> _Range | None:
    """The range that `second` takes of `first`, if both go forward."""
    if min(first.step, second.step) < 0 or first.step * second.step > MAX_SIZE:
        return None
    if isinstance(size, int):
        taken = range(size)[slice(*first)][slice(*second)]
        return _Range(taken.start, taken.stop, taken.step)
    if min(first.start, second.start, second.end) < 0:
        return None
    start, end = (min(first.start + n * first.step, INT64_MAX) for n in second[:2])
    # An end that counts from the back is only the nearer one if the other is out of reach.
    if first.end < 0 and end < MAX_SIZE:
        return None
    return _Range(start, min(end, first.end), first.step * second.step)


def unsqueezed_gather(op: ops.Unsqueeze, facts: Facts) -> OnnxOp | None:
    """An index of rank 1 keeps the axis that one of rank 0 drops."""
    gather = producer(op.args[0], ops.Gather, single_use=True)
    if gather is None or (index := array_of(gather.args[1])) is None or index.ndim:
        return None
    axes, rank = integers(op, 1, "axes"), facts.rank(gather.args[0])
    if not rank or axes is None or [axis % rank for axis in axes] != [gather.axis % rank]:
        return None
    return rebuilt(gather, [gather.args[0], index.reshape(1)], like=op)


def concat_of_concat(op: ops.Concat, facts: Facts) -> OnnxOp | None:
    """Also drops the parts that have no length."""
    if _is_inner_link(op, facts):  # The last of a chain takes in all the others at once.
        return None
    parts, pending = list[SSAValue](), list(reversed(op.args))
    while pending:
        inner, shape = producer(part := pending.pop(), ops.Concat), facts.shape(part)
        if inner and _is_inner_link(inner, facts):
            pending += reversed(inner.args)
        elif not (shape and -len(shape) <= op.axis < len(shape) and shape[op.axis] == 0):
            parts.append(part)
    return rebuilt(op, parts) if parts and parts != list(op.args) else None


def _is_inner_link(op: ops.Concat, facts: Facts) -> bool:
    user = op.result.get_user_of_unique_use()
    return isinstance(user, ops.Concat) and _is_same_axis(op, user, facts)


def concat_of_split(op: ops.Concat, facts: Facts) -> SSAValue | None:
    split = producer(op.args[0], ops.Split)
    if split and list(split.results) == list(op.args) and _is_same_axis(split, op, facts):
        return split.args[0]
    return None


def _is_same_axis(first: ops.Concat | ops.Split, second: ops.Concat, facts: Facts) -> bool:
    return abs((first.axis or 0) - second.axis) in (0, facts.rank(second.result))


PATTERNS = (slice_of_slice, unsqueezed_gather, concat_of_split, concat_of_concat)
