"""Undo the default text's work-arounds for IREE, where they would slow PyTorch or its gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.nn import functional
from xdsl.ir import Block, SSAValue

from ...dialects.dtypes import BOOL, F32, I64
from ...dialects.specs import TensorSpec, torch_type
from ...dialects.torch.aten import AtenOp
from ...dialects.torch.literals import TensorLiteral
from ...lowering.torch.builder import Aten, Tensor
from ...targets.iree.workarounds.angles import without_whole_turns
from ...transforms.editing import constant_of
from .patterns import Bound, Rule, Values
from .precision import in_range_of

_PERIODIC = ("sin", "cos", "tan")


def keeping_nan(key: str, x: Any, *rest: Any) -> tuple[Any, ...]:
    """The work-around for IREE. PyTorch's own op keeps a NaN."""
    return "where.self", ("isnan", x), x, (key, x, *rest)


def _alone(key: str, function: Callable[..., Any], *names: str) -> Rule:
    def emit(graph: Graph, values: Values) -> Node:
        operands = (in_range_of(graph, values[name], values["x"]) for name in names)
        return graph.call_function(function, tuple(operands))

    return Rule(keeping_nan(key, *names), emit)


def _unchanged(_: Graph, values: Values) -> Node:
    return values["x"]


def _is_reduced_angle(bound: Bound) -> bool:
    size, users = bound["size"].owner, [use.operation for use in bound["result"].uses]
    is_of_x = isinstance(size, AtenOp) and size.key == "abs" and size.args[0] is bound["x"]
    return is_of_x and all(isinstance(op, AtenOp) and op.key in _PERIODIC for op in users)


def _reduced_angle() -> tuple[Any, ...]:
    """The ops of IREE's work-around, whose integers would stop a gradient."""
    aten = Aten(Block(arg_types=[torch_type(spec := TensorSpec(F32, (2,)))]))

    def pattern(value: SSAValue) -> Any:
        if isinstance(op := value.owner, TensorLiteral):
            return op.elements.to_array().ravel().tolist()
        if not isinstance(op, AtenOp):
            return "x" if op is aten.entry else constant_of(value)
        parts = (op.key, *map(pattern, op.args))
        return "size" if parts == ("abs", "x") else parts  # Others may use it too.

    x = Tensor(aten, F32, spec.shape, aten.entry.args[0])
    return pattern(aten.operand(without_whole_turns(aten, x)))


UNDOING = (
    Rule(_reduced_angle(), _unchanged, _is_reduced_angle, (BOOL, I64)),
    _alone("clamp", torch.clamp, "x", "low", "high"),
    _alone("maximum", torch.maximum, "x", "y"),
    _alone("minimum", torch.minimum, "x", "y"),
    _alone("hardsigmoid", functional.hardsigmoid, "x"),
)
