"""Ops that give the same elements another shape: constant targets, and chains."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from xdsl.ir import SSAValue

from ...dialects.onnx import OnnxOp, ops
from ...lowering.sizes import Size, low, same
from ..constructing import make_op
from ..facts import Facts, all_same
from ..values import array_of, producer
from .operands import rebuilt
from .transposes import permutation

_Reshaping = ops.Reshape | ops.Flatten | ops.Squeeze | ops.Unsqueeze | ops.Transpose


def constant_target(op: ops.Reshape, facts: Facts) -> OnnxOp | None:
    """A 0 copies a size and a -1 takes the rest, so most shapes need no arithmetic."""
    x, target = op.args
    return _with_constant_target(op, x, facts) if array_of(target) is None else None


def chain(op: _Reshaping, facts: Facts) -> SSAValue | OnnxOp | None:
    inner = producer(op.args[0], OnnxOp)
    if inner is None or not (_keeps_order(op, facts) and _keeps_order(inner, facts)):
        return None
    x = inner.args[0]
    if facts.have_one_shape(x, op.result):
        return x
    if isinstance(op, ops.Reshape) and _copies_no_size(op, facts):
        return rebuilt(op, [x, op.args[1]])
    if not producer(inner.result, OnnxOp, single_use=True):
        return None
    return _by_axes_of_one(op, x, facts) or _with_constant_target(op, x, facts)


def constant_expansion(op: ops.Expand, facts: Facts) -> OnnxOp | None:
    """A 1 in the shape keeps the operand's size."""
    x, target = op.args
    source, result = facts.shape(x), facts.shape(op.result)
    if source is None or result is None or array_of(target) is not None:
        return None
    padded = [*[1] * (len(result) - len(source)), *source]
    sizes = [1 if same(old, new) else new for old, new in zip(padded, result)]
    is_constant = all(isinstance(size, int) for size in sizes)
    return rebuilt(op, [x, np.array(sizes, np.int64)]) if is_constant else None


def _keeps_order(op: OnnxOp, facts: Facts) -> bool:
    if not isinstance(op, ops.Transpose):
        return isinstance(op, _Reshaping)
    shape, order = facts.shape(op.args[0]), permutation(op, facts)
    if shape is None or order is None:
        return False
    moved = [axis for axis in order if shape[axis] != 1]
    return moved == sorted(moved)


def _target_of(op: OnnxOp, facts: Facts) -> Sequence[Size] | None:
    if not isinstance(op, ops.Reshape):
        return None
    known = array_of(op.args[1])
    return facts.items(op.args[1]) if known is None else [int(size) for size in known.flat]


def _copies_no_size(op: ops.Reshape, facts: Facts) -> bool:
    if op.allowzero:
        return True
    target = _target_of(op, facts)
    return target is not None and all(size == -1 or low(size) > 0 for size in target)


def _with_constant_target(op: OnnxOp, x: SSAValue, facts: Facts) -> OnnxOp | None:
    source, result = facts.shape(x) or (), facts.shape(op.result)
    if result is None:
        return None
    given = _target_of(op, facts) or [0] * len(result)
    target: list[int] = []
    for axis, size in enumerate(result):
        if isinstance(size, int) and size > 0:
            target.append(size)
        elif axis < len(source) and same(size, source[axis]):
            target.append(0)
        # The rest is only defined if no other size is 0, which a -1 that was there says too.
        elif given[axis] == -1 or all(low(n) > 0 for n in (*result[:axis], *result[axis + 1 :])):
            target.append(-1)
        else:
            return None
    return make_op(ops.Reshape, x, np.array(target, np.int64)) if target.count(-1) < 2 else None


def _by_axes_of_one(op: OnnxOp, x: SSAValue, facts: Facts) -> OnnxOp | None:
    source, result = facts.shape(x), facts.shape(op.result)
    if source is None or result is None:
        return None
    kind = ops.Unsqueeze if len(result) > len(source) else ops.Squeeze
    axes = _added_ones(*sorted((source, result), key=len))
    return make_op(kind, x, axes) if axes else None


def _added_ones(short: Sequence[Size], long: Sequence[Size]) -> list[int] | None:
    """The axes of `long` without which it is `short`, if they all have size 1."""
    added: list[int] = []
    for axis, size in enumerate(long):
        place = axis - len(added)
        if size == 1 and not (place < len(short) and short[place] == 1):
            added.append(axis)
    rest = [size for axis, size in enumerate(long) if axis not in added]
    return added if all_same(rest, short) else None


PATTERNS = (chain, constant_target, constant_expansion)
