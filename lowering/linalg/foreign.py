"""Ops of other dialects, which stay as they are. Their values are plain `SSAValue`s."""

from __future__ import annotations

from collections.abc import Callable, Iterable, MutableMapping, Sequence
from typing import Any

from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects.diagnostics import Unsupported
from ...dialects.iree import FromBuiltinTensor, ToBuiltinTensor
from ..copying import copy_of, has_ops_to_lower
from .builder import Linalg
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

    def results(self, op: Operation) -> Sequence[Any]:
        b = self.b
        if isinstance(op, FromBuiltinTensor):
            return [entering(b, self._operand(op.args[0]), op.result.type)]
        if isinstance(op, ToBuiltinTensor):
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
        return copy.results

    def _operand(self, value: SSAValue) -> SSAValue:
        return leaving(self.b, self.values[value], value.type, exact=True)

    def _rebuild(self, source: Region, target: Region) -> None:
        for old in source.blocks:
            target.add_block(block := Block(arg_types=old.arg_types))
            self.values.update(zip(old.args, block.args))
            with self.b.inside(block):
                self._lower(old.ops)
