"""A sequence that is built only to be read."""

from __future__ import annotations

from xdsl.ir import SSAValue

from ...dialects.onnx import OnnxOp, ops
from ..constructing import make_op
from ..facts import Facts
from ..values import producer
from .operands import scalar_of


def known_item(op: ops.SequenceAt, facts: Facts) -> SSAValue | None:
    built, position = producer(op.args[0], ops.SequenceConstruct), scalar_of(op.args[1])
    if built is None or position is None or not -len(built.args) <= position < len(built.args):
        return None
    return built.args[int(position)]


def known_parts(op: ops.ConcatFromSequence, facts: Facts) -> OnnxOp | None:
    built = producer(op.args[0], ops.SequenceConstruct)
    return make_op(ops.Concat, *built.args, axis=op.axis) if built and not op.new_axis else None


PATTERNS = (known_item, known_parts)
