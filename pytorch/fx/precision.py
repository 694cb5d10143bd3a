"""What lets `module.half()` work.

It converts the weights, but not the casts and new tensors whose type the model spells out. Those
keep their type, so that sizes and positions stay exact, until they meet a value that has changed.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from torch.fx import Graph, Node
from xdsl.ir import Operation, SSAValue

from ...dialects.dtypes import DType
from ...dialects.specs import OptionalSpec, SequenceSpec, spec_of, tensor_spec
from ...dialects.torch import structural
from ...dialects.torch.aten import AtenOp
from ...dialects.torch.literals import ScalarConstant, TensorLiteral
from .. import fx_runtime

_LARGEST_HALF = 65504.0
_STORED_NUMBERS = ("min", "max", "value", "fill_value")
"""The parameters that PyTorch converts to the tensor's type, and refuses if they overflow."""


class Source(IntEnum):
    """Where a float's type comes from. Of the operands of an op, the highest decides."""

    BUFFER = 0
    SPELLED_OUT = 1
    UNKNOWN = 2
    WEIGHT_OR_INPUT = 3


def float_type(value: SSAValue) -> DType | None:
    """Only the types that `module.to` is used to convert between."""
    dtype = tensor_spec(value.type).dtype
    return dtype if dtype and dtype.is_float and dtype.bits >= 16 else None


def read_within_range(graph: Graph, op: TensorLiteral, node: Node) -> Node:
    """A mask's lowest number would become an infinity, and then give NaN."""
    if float_type(op.result) is None:
        return node
    values = op.elements.to_array()
    if values.itemsize < 4 or not values.size:
        return node
    largest = max(-float(np.min(values)), float(np.max(values)))
    is_at_risk = 1e30 < largest < math.inf
    return graph.call_method("nan_to_num", (node,)) if is_at_risk else node


class Precisions:
    def __init__(self) -> None:
        self.sources: dict[SSAValue, Source] = {}

    def source(self, value: SSAValue) -> Source:
        while isinstance(cast := value.owner, structural.Cast):
            value = cast.args[0]
        return self.sources.get(value, Source.UNKNOWN)

    def agreed(
        self, graph: Graph, op: Operation, values: Sequence[SSAValue], operands: Sequence[Any]
    ) -> list[Any]:
        """`operands`, with the floats that are declared alike also alike at run time."""
        floats = [pair for pair in _items(values, operands) if float_type(pair[0])]
        leaders: dict[DType | None, tuple[Source, Node]] = {}
        for value, node in sorted(floats, key=lambda pair: self.source(pair[0])):
            leaders[float_type(value)] = self.source(value), node
        changed: dict[Node, Node] = {}
        for value, node in floats:
            source, leader = leaders[float_type(value)]
            both_follow = (self.source(value), source) == (Source.BUFFER, Source.WEIGHT_OR_INPUT)
            if self.source(value) < source and not both_follow and node not in changed:
                changed[node] = graph.call_function(fx_runtime.typed_like, (node, leader))
        for result in op.results:
            inherited, _ = leaders.get(float_type(result), (Source.SPELLED_OUT, None))
            self.sources[result] = Source.SPELLED_OUT if _names_its_type(op) else inherited
            if not floats and _takes_a_list(op):
                self.sources[result] = Source.UNKNOWN
        return [_replaced(operand, changed) for operand in operands]

    def with_numbers_in_range(self, graph: Graph, op: AtenOp, operands: list[Any]) -> list[Any]:
        if not op.args or not float_type(op.args[0]) or _names_its_type(op):
            return operands
        if self.source(op.args[0]) is Source.SPELLED_OUT:
            return operands
        return [
            in_range_of(graph, operand, operands[0]) if name in _STORED_NUMBERS else operand
            for (name, _), operand in zip(op.parameters, operands)
        ]


def in_range_of(graph: Graph, operand: Any, x: Node) -> Any:
    """A number that overflows a half is brought into the range of the type that `x` then has."""
    overflows = isinstance(operand, float) and _LARGEST_HALF < abs(operand) < math.inf
    return graph.call_function(fx_runtime.in_range_of, (operand, x)) if overflows else operand


def _items(values: Sequence[SSAValue], operands: Sequence[Any]) -> list[tuple[SSAValue, Any]]:
    """Each value with its node, and in place of a list that is written out, its items."""
    items: list[tuple[SSAValue, Any]] = []
    for value, operand in zip(values, operands):
        if isinstance(listed := value.owner, structural.ListConstruct):
            items += zip(listed.args, operand)
        else:
            items.append((value, operand))
    return items


def _replaced(operand: Any, changed: dict[Node, Node]) -> Any:
    if isinstance(operand, list):
        return [_replaced(item, changed) for item in operand]  # pyright: ignore[reportUnknownVariableType]
    return changed.get(operand, operand) if isinstance(operand, Node) else operand


def _takes_a_list(op: Operation) -> bool:
    specs = (spec_of(value.type) for value in op.operands)
    contents = (spec.element if isinstance(spec, OptionalSpec) else spec for spec in specs)
    return any(isinstance(spec, SequenceSpec) for spec in contents)


def _names_its_type(op: Operation) -> bool:
    return isinstance(op, AtenOp) and any(
        kind.startswith("ScalarType")
        and isinstance(constant := value.owner, ScalarConstant)
        and constant.value is not None
        for (_, kind), value in zip(op.parameters, op.args)
    )
