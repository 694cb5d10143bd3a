"""The upgrades of operators whose spelling or meaning changed, and what they build with."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from xdsl.ir import SSAValue

from ...dialects.attributes import integer
from ...dialects.diagnostics import Unsupported
from ...dialects.onnx import OPERATORS, OnnxOp
from ...dialects.onnx.base import OPSET, encode_attributes
from ...dialects.onnx.fields import with_absent_values
from ...dialects.onnx.schema import Key, Schema, schema_of
from ...dialects.specs import tensor_spec
from ..constructing import make_op
from ..values import Operand, constant, value_of

_F = TypeVar("_F", bound=Callable[..., Any])
_IDLE_ATTRIBUTES = ("consumed_inputs", "output_sequence")


class Step(NamedTuple):
    """Makes ops at the opset in which an operator changed."""

    opset: int
    goal: int
    """The opset at which the conversion ends."""

    def make(self, kind: type[OnnxOp], *operands: Any, **attributes: Any) -> SSAValue:
        return make_op(kind, *operands, opset=self.opset, **attributes).result

    def remake(
        self,
        op: OnnxOp,
        operands: Sequence[Operand | None] | None = None,
        kind: type[OnnxOp] | None = None,
        **changed: Any,
    ) -> OnnxOp:
        """`op` with the attributes that this opset has. One that is changed to None is removed."""
        kind = kind or OPERATORS[op.op_type]
        schema = schema_of(kind.op_type, self.opset)
        gone = op.schema.attributes.keys() - schema.attributes.keys() | changed.keys()
        attributes = {name: x for name, x in op.attributes.items() if name not in gone}
        attributes |= encode_attributes(schema, old_defaults(op, schema) | changed)
        given = op.args if operands is None else operands
        values = with_absent_values([None if x is None else value_of(x) for x in given])
        return kind(values, op.result_types, attributes | {OPSET: integer(self.opset)})


Upgrade = Callable[[Any, Step], Any]
"""Takes an op from before the step's opset, and gives what `replace` takes, or None to leave it."""

_UPGRADES: dict[Key, dict[int, Upgrade]] = {}


def upgrade(*operators: type[OnnxOp], to: int) -> Callable[[_F], _F]:
    def register(function: _F) -> _F:
        for operator in operators:
            _UPGRADES.setdefault((operator.domain, operator.op_type), {})[to] = function
        return function

    return register


def upgrades_of(op: OnnxOp, start: int, goal: int) -> list[tuple[Step, Upgrade]]:
    """In order, those on the way from `start` to `goal`."""
    known = _UPGRADES.get(op.key, {})
    return [(Step(to, goal), known[to]) for to in sorted(known) if start < to <= goal]


def old_defaults(op: OnnxOp, schema: Schema) -> dict[str, Any]:
    """The attributes that `op` leaves out, and whose default is another in `schema`."""
    return {
        name: old.default
        for name, old in op.schema.attributes.items()
        if name not in op.attributes
        and name in schema.attributes
        and old.default != schema.attributes[name].default
    }


def move_unchanged(op: OnnxOp, opset: int) -> None:
    """In place, for an op that needs no upgrade on the way."""
    schema = schema_of(op.op_type, opset)
    op.attributes |= encode_attributes(schema, old_defaults(op, schema))
    for name in _IDLE_ATTRIBUTES:
        if name not in schema.attributes:
            op.attributes.pop(name, None)
    op.attributes[OPSET] = integer(opset)


def listed(op: OnnxOp, name: str) -> SSAValue | None:
    """An attribute as an int64 operand. An empty list is left out."""
    numbers = op.attribute(name)
    return None if numbers in (None, []) else constant(numbers, np.int64)


def shape_of(value: SSAValue) -> tuple[int | None, ...] | None:
    return tensor_spec(value.type).shape


def rank_of(value: SSAValue) -> int:
    if (shape := shape_of(value)) is None:
        raise Unsupported("needs the ranks of its operands (--onnx-infer-shapes finds them)")
    return len(shape)
