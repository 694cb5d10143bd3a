"""Ops that give back an operand."""

from __future__ import annotations

import numpy as np
from xdsl.ir import SSAValue

from ...dialects.onnx import OnnxOp, ops
from ...lowering.sizes import same
from ..facts import Facts
from ..values import array_of, element_type, producer
from .operands import in_either_order, integers, operand, rebuilt, scalar_of

_Moves = ops.Reshape | ops.Flatten | ops.Squeeze | ops.Unsqueeze | ops.Expand | ops.Tile
_Arithmetic = ops.Add | ops.Sub | ops.Mul | ops.Div | ops.Pow | ops.And | ops.Or
_Comparison = ops.Equal | ops.Less | ops.Greater | ops.LessOrEqual | ops.GreaterOrEqual
_KeepsZeros = ops.Add | ops.Sub | ops.Mul | ops.MatMul | ops.Transpose
"""The sign of a zero operand decides no more than the sign of a zero result."""
_BlindToZeros = ops.Softmax | ops.Exp | ops.Sigmoid | ops.Abs | ops.Shape
_FARTHEST_USE = 4
# Not 0.0 for Add, since that would change -0.0.
_NEUTRAL = {"Add": -0.0, "Sub": 0.0, "Mul": 1, "Div": 1, "Pow": 1, "And": 1, "Or": 0}


def same_shape(op: _Moves, facts: Facts) -> SSAValue | None:
    return op.args[0] if facts.have_one_shape(op.args[0], op.result) else None


def whole_slice(op: ops.Slice, facts: Facts) -> SSAValue | None:
    steps = integers(op, 4, "steps")
    is_forward = steps is not None and min(steps, default=1) > 0
    return op.args[0] if is_forward and facts.have_one_shape(op.args[0], op.result) else None


def only_part(
    op: ops.Concat | ops.Split | ops.Sum | ops.Mean | ops.Min | ops.Max, facts: Facts
) -> SSAValue | None:
    parts = op.results if isinstance(op, ops.Split) else op.args
    return op.args[0] if len(parts) == 1 else None


def dropout_in_inference(op: ops.Dropout, facts: Facts) -> SSAValue | None:
    training = operand(op, 2)
    is_off = training is None or scalar_of(training) is False
    return op.args[0] if is_off and all(x.first_use is None for x in op.results[1:]) else None


def neutral_operand(op: _Arithmetic, facts: Facts) -> SSAValue | None:
    for x, other in in_either_order(op):
        array = array_of(other)
        if array is None or not _is_all(array, _NEUTRAL[op.op_type]):
            continue
        if array.ndim == 0 or facts.have_one_shape(x, op.result):
            return x
    return None


def _is_all(array: np.ndarray, number: float) -> bool:
    wanted = np.array(number).astype(array.dtype)
    if array.size == 0 or array.flat[0] != wanted:  # Most constants are weights, and large.
        return False
    return bool(np.all(array == wanted) and np.all(np.signbit(array) == np.signbit(wanted)))


def added_zero(op: ops.Add, facts: Facts) -> SSAValue | None:
    """It turns -0.0 into 0.0, which a division, for one, would show."""
    for x, other in in_either_order(op):
        if scalar_of(other) == 0 and facts.have_one_shape(x, op.result):
            return x if _sign_of_zero_is_lost(op.result, _FARTHEST_USE) else None
    return None


def _sign_of_zero_is_lost(value: SSAValue, steps: int) -> bool:
    for user in (use.operation for use in value.uses):
        if isinstance(user, _BlindToZeros | _Comparison):
            continue
        is_passed_on = steps > 0 and isinstance(user, _KeepsZeros | _Moves)
        if not is_passed_on or not _sign_of_zero_is_lost(user.results[0], steps - 1):
            return False
    return True


def known_choice(op: ops.Where, facts: Facts) -> SSAValue | None:
    condition, then, otherwise = op.args
    if (known := array_of(condition)) is None or known.any() != known.all():
        return None
    chosen = then if known.all() else otherwise
    return chosen if facts.have_one_shape(chosen, op.result) else None


def negated_choice(op: ops.Where, facts: Facts) -> OnnxOp | None:
    condition, then, otherwise = op.args
    negation = producer(condition, ops.Not)
    return negation and rebuilt(op, [negation.args[0], otherwise, then])


def undone(op: ops.Not | ops.Neg, facts: Facts) -> SSAValue | None:
    inner = producer(op.args[0], type(op))
    return inner and inner.args[0]


def done_already(op: ops.Relu | ops.Abs | ops.Floor | ops.Ceil, facts: Facts) -> SSAValue | None:
    return op.args[0] if producer(op.args[0], type(op)) else None


def needless_expand(op: _Arithmetic | _Comparison | ops.Where, facts: Facts) -> OnnxOp | None:
    """The op would broadcast the operand that far anyway."""
    for index, value in enumerate(op.args):
        if (expand := producer(value, ops.Expand)) is None or element_type(value) is None:
            continue
        operands = [*op.args[:index], expand.args[0], *op.args[index + 1 :]]
        shapes = [shape for shape in map(facts.shape, operands) if shape is not None]
        if (expanded := facts.shape(value)) is None or len(shapes) < len(operands):
            continue
        if all(
            any(len(shape) >= -axis and same(shape[axis], expanded[axis]) for shape in shapes)
            for axis in range(-len(expanded), 0)
        ):
            return rebuilt(op, operands)
    return None


PATTERNS = (
    same_shape,
    whole_slice,
    only_part,
    dropout_in_inference,
    neutral_operand,
    added_zero,
    known_choice,
    negated_choice,
    undone,
    done_already,
    needless_expand,
)
