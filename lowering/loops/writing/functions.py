"""What writing a function on tensors and on buffers have in common: blocks and control flow."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import UnrealizedConversionCastOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ...linalg.builder.types import INDEX_TYPE, scalar_type
from ..program.expressions import Expr, constant
from ..program.steps import Body, Let, Opaque
from .emitter import Emitter


class FunctionWriter(ABC):
    dialect: str
    """The one that has the `dim` and `cast` ops."""

    def __init__(self, function: FuncOp) -> None:
        self._function = function
        self._entry = Block(arg_types=[*map(self.converted, function.function_type.inputs)])
        self.b = Emitter(self._entry, self.literal)

    @abstractmethod
    def converted(self, type_: Attribute) -> Attribute:
        """What becomes of a type."""

    @abstractmethod
    def literal(self, b: Emitter, node: Expr) -> Operation:
        """The op that gives a constant tensor."""

    @abstractmethod
    def with_element_type(self, type_: Attribute, element: Attribute) -> Attribute: ...

    @abstractmethod
    def steps(self, body: Body, holder: Opaque | None) -> None:
        """Write a block of `holder`, or else of the function."""

    def write(self, body: Body) -> FuncOp:
        for old, new in zip(self._function.body.block.args, self._entry.args):
            new.name_hint = old.name_hint
        self.define(body.arguments, self._entry.args)
        self.steps(body, None)
        self.b.finish()
        outputs = [*map(self.converted, self._function.function_type.outputs)]
        return like(self._function, self._entry.arg_types, outputs, Region(self._entry))

    def define(self, nodes: Iterable[Expr], values: Iterable[SSAValue]) -> None:
        """Arguments or results, with the sizes that are new."""
        b = self.b
        for node, value in zip(nodes, values):
            if node.op == "tensor":
                value = self._with_elements(value, scalar_type(node.dtype))
            b.bind(node, value)
            for axis, size in enumerate(node.args):
                if size.op == "variable" and not b.is_bound(size):
                    operands = [value, b.value(constant(axis))]
                    b.bind_if_used(size, b.create(f"{self.dialect}.dim", operands, [INDEX_TYPE]))

    def _with_elements(self, value: SSAValue, element: Attribute) -> SSAValue:
        """As the other of a signless and an unsigned type."""
        if (wanted := self.with_element_type(value.type, element)) == value.type:
            return value
        return self.b.add(UnrealizedConversionCastOp.get([value], [wanted])).results[0]

    def cast(self, value: SSAValue, type_: Attribute) -> SSAValue:
        if value.type != type_:
            value = self._with_elements(value, getattr(type_, "element_type"))  # noqa: B009
        if value.type == type_:
            return value
        return self.b.emit(f"{self.dialect}.cast", [value], [type_])[0]

    def let(self, step: Let) -> None:
        value = self.b.value(step.value)
        if step.result is not None:
            self.b.bind(step.result, value)

    def opaque(self, step: Opaque, operands: Sequence[SSAValue]) -> None:
        op = step.op
        operands = [*map(self.cast, operands, map(self.converted, op.operand_types))]
        regions = [Region() for _ in op.regions]
        for region, old, body in zip(regions, op.regions, step.regions):
            if old.first_block is not None:
                region.add_block(Block(arg_types=[*map(self.converted, old.block.arg_types)]))
                with self.b.inside(region.block):
                    self.define(body.arguments, region.block.args)
                    self.steps(body, step)
        made = op.create(
            operands=operands,
            result_types=[*map(self.converted, op.result_types)],
            properties=op.properties,
            attributes=op.attributes,
            regions=regions,
            location=op.location,
        )
        self.define(step.results, self.b.add(made).results)


def like(
    function: FuncOp, inputs: Sequence[Attribute], outputs: Sequence[Attribute], body: Region
) -> FuncOp:
    """A function with the same name and attributes."""
    result = FuncOp(
        function.sym_name.data,
        (inputs, outputs),
        body,
        function.sym_visibility,
        arg_attrs=function.arg_attrs if len(inputs) == len(function.function_type.inputs) else None,
        res_attrs=function.res_attrs if outputs else None,
    )
    result.attributes, result.location = dict(function.attributes), function.location
    return result
