"""A partial conversion on the way to linalg, where what stays is an onnx op on builtin tensors."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute, Operation, Region, SSAValue

from ...dialects.attributes import integer
from ...dialects.diagnostics import Unsupported
from ...dialects.onnx import Custom, NoValue, OnnxOp
from ...dialects.onnx.base import OPSET, STORED_TYPES
from ...dialects.specs import NONE_TYPE, TensorSpec, is_absent, onnx_type, spec_of
from ...dialects.torch_c import FromBuiltinTensor
from ..copying import copy_of
from .foreign import builtin_of
from .partial import Lowered, PartialConversion


class BuiltinConversion(PartialConversion):
    def _keep(self, op: OnnxOp, rehearsed: Lowered | None) -> Lowered:
        """An op's subgraphs stay whole."""
        if not op.regions:
            return super()._keep(op, rehearsed)
        copy = self._add(copy_of(op, self._builtin_operand), op)
        self.kept.update(copy.walk())
        return [self._wrapped(new, new.type) for new in copy.results]

    def _builtin_operand(self, source: SSAValue) -> SSAValue:
        return self._builtin(self._exact_operand(source))

    def _builtin(self, ssa: SSAValue) -> SSAValue:
        if is_absent(ssa.type):
            return self.aten.shared(NoValue, [], NONE_TYPE)
        return builtin_of(self.aten, ssa) if ssa.type.name.startswith("torch.") else ssa

    def _append(
        self,
        op: OnnxOp,
        operands: Sequence[SSAValue],
        types: Sequence[Attribute],
        regions: Sequence[Region] = (),
    ) -> Sequence[SSAValue]:
        copy = type(op)(
            [*map(self._builtin, operands)], [*map(_builtin_type, types)], op.attributes
        )
        return [
            result if is_absent(type_) else self.aten.shared(FromBuiltinTensor, [result], type_)
            for result, type_ in zip(self._add(copy, op).results, types)
        ]

    def _add(self, copy: Operation, op: OnnxOp) -> Operation:
        """The lowered function has no opset, so each op says its own."""
        copy.attributes.pop(STORED_TYPES, None)
        if not isinstance(op, Custom):
            copy.attributes[OPSET] = integer(op.opset)
        return self.aten.append(copy)


def _builtin_type(type_: Attribute) -> Attribute:
    if is_absent(type_):
        return NONE_TYPE
    if not isinstance(spec := spec_of(type_), TensorSpec):
        raise Unsupported(f"gives a {spec}, which linalg has no form for")
    return onnx_type(spec)
