"""Transposes that move nothing, and chains of them."""

from __future__ import annotations

from xdsl.ir import SSAValue

from ...dialects.onnx import OnnxOp, ops
from ..constructing import make_op
from ..facts import Facts
from ..values import producer
from .operands import rebuilt

_BY_ELEMENT = (
    *(ops.Relu, ops.LeakyRelu, ops.Elu, ops.Sigmoid, ops.Tanh, ops.Gelu, ops.Softplus),
    *(ops.HardSigmoid, ops.HardSwish, ops.Clip, ops.Cast, ops.Not, ops.Neg, ops.Abs),
    *(ops.Exp, ops.Log, ops.Sqrt, ops.Erf),
)
"""Each element of the result follows from that of the first operand alone."""


def permutation(op: ops.Transpose, facts: Facts) -> list[int] | None:
    """None if it is not known, or not valid."""
    rank = facts.rank(op.args[0])
    if not op.perm:
        return None if rank is None else list(reversed(range(rank)))
    is_valid = sorted(op.perm) == list(range(len(op.perm))) and rank in (None, len(op.perm))
    return op.perm if is_valid else None


def moves_nothing(op: ops.Transpose, facts: Facts) -> SSAValue | None:
    order = permutation(op, facts)
    return op.args[0] if order is not None and order == sorted(order) else None


def transpose_of_transpose(op: ops.Transpose, facts: Facts) -> OnnxOp | None:
    inner = producer(op.args[0], ops.Transpose)
    order = inner and _composed(inner, op, facts)
    return rebuilt(op, inner.args, perm=order) if inner and order else None


def transposes_round_an_op(op: ops.Transpose, facts: Facts) -> OnnxOp | None:
    between = producer(op.args[0], OnnxOp, single_use=True)
    if not isinstance(between, _BY_ELEMENT):
        return None
    inner = producer(between.args[0], ops.Transpose, single_use=True)
    if inner is None or not (order := _composed(inner, op, facts)):
        return None
    moved = make_op(ops.Transpose, inner.args[0], perm=order)
    return rebuilt(between, [moved, *between.args[1:]], like=op)


def _composed(first: ops.Transpose, second: ops.Transpose, facts: Facts) -> list[int] | None:
    inner, outer = permutation(first, facts), permutation(second, facts)
    if inner is None or outer is None or len(inner) != len(outer):
        return None
    return [inner[axis] for axis in outer]


PATTERNS = (moves_nothing, transpose_of_transpose, transposes_round_an_op)
