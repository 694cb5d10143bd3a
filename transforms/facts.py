"""What is known of a function's values, whatever its inputs are."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ..dialects.specs import Spec, without_shape
from ..lowering.builder import Value
from ..lowering.holding import stands_for
from .infer_shapes import Inference


class _TrueInference(Inference):
    """Trusts no stored shape, and goes on past an invalid op."""

    def report_warnings(self) -> None:
        pass

    def stand_ins(self, op: Operation) -> Sequence[Value | None] | None:
        if op.parent is self.function.body.block:
            self.errors.clear()
        return super().stand_ins(op)

    def kept_spec(self, result: SSAValue) -> Spec | None:
        return (spec := super().kept_spec(result)) and without_shape(spec)


def true_values(function: FuncOp) -> dict[SSAValue, Value]:
    """The builder's view of each value that inference reaches, unless another type holds it."""
    inference = _TrueInference(function)
    inference.lower_body()
    reached = inference.values.items()
    return {old: new for old, new in reached if isinstance(new, Value) and not stands_for(old.type)}
