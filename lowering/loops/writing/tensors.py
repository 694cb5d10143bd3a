"""Steps as linalg on tensors again."""

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import TensorType, UnrankedTensorType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ....dialects.attributes import integer
from ...linalg.builder.emitter import segments
from ...linalg.builder.types import INDEX_TYPE
from ..program.expressions import Expr
from ..program.indices import ONE
from ..program.steps import Assemble, Body, Compute, Let, Opaque, Update
from .emitter import Emitter
from .functions import FunctionWriter
from .generics import write_generic
from .types import integers, slice_properties, static_sizes, tensor_type


class TensorWriter(FunctionWriter):
    dialect = "tensor"

    def converted(self, type_: Attribute) -> Attribute:
        return type_

    def literal(self, b: Emitter, node: Expr) -> Operation:
        value = node.attr.attribute()
        op = b.create("arith.constant", (), [tensor_type(node)], {"value": value})
        op.location = node.attr.location
        return op

    def with_element_type(self, type_: Any, element: Attribute) -> Attribute:
        if isinstance(type_, UnrankedTensorType):
            return UnrankedTensorType(element)
        return TensorType(element, type_.get_shape())

    def steps(self, body: Body, holder: Opaque | None) -> None:
        b = self.b
        for step in body.steps:
            b.location = step.location
            if isinstance(step, Let):
                self.let(step)
            elif isinstance(step, Opaque):
                self.opaque(step, b.values(step.operands))
            elif isinstance(step, Compute):
                (empty,) = b.emit(
                    "tensor.empty", b.dynamic(step.result.args), [tensor_type(step.result)]
                )
                b.bind(step.result, write_generic(b, empty, step.loops, step.value))
            elif isinstance(step, Update):
                b.bind(step.result, self._update(step))
            else:
                b.bind(step.result, self._concat(step) if step.fill is None else self._pad(step))

    def _typed(self, tensor: Expr) -> SSAValue:
        return self.cast(self.b.value(tensor), tensor_type(tensor))

    def _concat(self, step: Assemble) -> SSAValue:
        operands, types = [*map(self._typed, step.parts)], [tensor_type(step.result)]
        return self.b.emit("tensor.concat", operands, types, {"dim": integer(step.axis)})[0]

    def _pad(self, step: Assemble) -> SSAValue:
        assert step.fill is not None
        b, (part,), (lows,) = self.b, step.parts, step.offsets
        highs = [high for _, high in step.widths]
        block = Block(arg_types=[INDEX_TYPE] * len(lows))
        block.add_op(b.create("tensor.yield", [b.value(step.fill)]))
        before, after = b.dynamic(lows), b.dynamic(highs)
        properties = {
            "static_low": integers(static_sizes(lows)),
            "static_high": integers(static_sizes(highs)),
            **segments(1, len(before), len(after)),
        }
        operands = [self._typed(part), *before, *after]
        return b.emit("tensor.pad", operands, [tensor_type(step.result)], properties, [block])[0]

    def _update(self, step: Update) -> SSAValue:
        b, target = self.b, self._typed(step.target)
        if step.source.op != "tensor":
            operands = [b.value(step.source), target, *b.values(step.offsets)]
            return b.emit("tensor.insert", operands, [target.type])[0]
        sizes = step.source.args
        starts, lengths = b.dynamic(step.offsets), b.dynamic(sizes)
        properties = slice_properties(step.offsets, sizes, [ONE] * len(sizes))
        properties |= segments(1, 1, len(starts), len(lengths), 0)
        operands = [self._typed(step.source), target, *starts, *lengths]
        return b.emit("tensor.insert_slice", operands, [target.type], properties)[0]
