"""Ops of other dialects, which stay as they are. Their values are plain `SSAValue`s."""

from __future__ import annotations

from collections.abc import Callable, Iterable, MutableMapping, Sequence
from typing import Any

from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects.diagnostics import Unsupported
from ...dialects.torch_c import FromBuiltinTensor, ToBuiltinTensor
from ..copying import copy_of, has_ops_to_lower
from ..shape_rules import Shape, merged, result_shapes
from .builder import Linalg, Tensor
from .signatures import entering, leaving, with_element_type_of


class ForeignOps:
    def __init__(
        self,
        b: Linalg,
        values: MutableMapping[SSAValue, Any],
        lower: Callable[[Iterable[Operation]], None],
    ) -> None:
        self.b, self.values, self._lower = b, values, lower
        self.kept: set[Operation] = set()
        """The copies, which may have effects even where their results are not used."""
        self._shapes: dict[SSAValue, Shape | None] = {}
        """Of the builtin tensors of the function that is being lowered."""

    def results(self, op: Operation) -> Sequence[Any]:
        b = self.b
        if isinstance(op, FromBuiltinTensor):
            value = entering(b, self._operand(op.args[0]), op.result.type)
            if (shape := self._shape(op.args[0])) is None:
                self._shapes[op.args[0]] = value.shape
                return [value]
            shape = merged(value.shape, shape)
            b.require_shape(value, shape, "an op must give the shape that its shape rule says")
            return [value.with_shape(shape)]
        if isinstance(op, ToBuiltinTensor):
            self._shapes[op.result] = self._shape(op.args[0])
            return [with_element_type_of(b, self._operand(op.args[0]), op.result.type)]
        if any(x.type.name.startswith("torch.") for x in (*op.operands, *op.results)):
            raise Unsupported("is not lowered to linalg")
        is_onnx = op.name.startswith("onnx.")
        if is_onnx and not all(isinstance(self.values[x], SSAValue) for x in op.operands):
            raise Unsupported("is not lowered to linalg: --onnx-to-linalg starts from ONNX")
        if not is_onnx and has_ops_to_lower(op):
            copy = op.clone_without_regions({x: self._operand(x) for x in op.operands})
            for old, new in zip(op.regions, copy.regions):
                self._rebuild(old, new)
            self.kept.add(copy)
        else:
            self.kept.update((copy := copy_of(op, self._operand)).walk())
        copy.location = op.location
        b.block.add_op(copy)
        self._shapes.update(zip(op.results, result_shapes(op, [*map(self._shape, op.operands)])))
        return copy.results

    def _shape(self, source: SSAValue) -> Shape | None:
        value = self.values[source]
        return value.shape if isinstance(value, Tensor) else self._shapes.get(source)

    def _operand(self, value: SSAValue) -> SSAValue:
        return leaving(self.b, self.values[value], value.type, exact=True)

    def _rebuild(self, source: Region, target: Region) -> None:
        for old in source.blocks:
            target.add_block(block := Block(arg_types=old.arg_types))
            self.values.update(zip(old.args, block.args))
            with self.b.inside(block):
                self._lower(old.ops)
