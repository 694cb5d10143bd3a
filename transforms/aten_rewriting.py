"""The builder of the lowering's rules, for a pass on the torch dialect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Block, Operation, SSAValue

from ..dialects import dtypes
from ..dialects.base import Op
from ..dialects.specs import TensorSpec, spec_of
from ..dialects.torch.aten import AtenOp
from ..dialects.torch.literals import ScalarConstant, TensorLiteral
from ..dialects.torch.structural import ListConstruct
from ..lowering.dead_code import remove_unused
from ..lowering.sizes import Flag, IntList, Real, Symbol
from ..lowering.torch.builder import Aten, Tensor
from .editing import may_be_changed

_RUNTIME_KINDS: dict[str, Any] = {
    "!torch.int": Symbol,
    "!torch.float": Real,
    "!torch.bool": Flag,
    "!torch.list<int>": IntList,
}


class AtenRewriter(Aten):
    """Builds torch ops that `replace` puts in place, given the `Tensor` that they compute."""

    def __init__(self) -> None:
        super().__init__(Block())
        self._seen: dict[SSAValue, Tensor] = {}

    def of(self, value: SSAValue) -> Any:
        """A value of the IR as a rule would get it: a `Tensor`, a number, a list or None."""
        owner, spec = value.owner, spec_of(value.type)
        if isinstance(owner, ScalarConstant):
            return owner.value
        if isinstance(owner, ListConstruct) and not may_be_changed(value):
            return [self.of(item) for item in owner.args]
        if isinstance(spec, TensorSpec) and spec.dtype:
            tensor = self._seen.setdefault(value, Tensor(self, spec.dtype, spec.shape, value))
            tensor.literal = owner.elements if isinstance(owner, TensorLiteral) else None
            return tensor
        kind = _RUNTIME_KINDS.get(str(value.type))
        return kind("", value) if kind else value

    def operands_of(self, op: AtenOp) -> list[Any]:
        """`of` each operand, with element types as the builder takes them."""
        given = [self.of(value) for value in op.args]
        kinds = [kind for _, kind in op.parameters]
        return [
            dtypes.BY_TORCH_CODE[x] if kind.startswith("ScalarType") and type(x) is int else x
            for x, kind in zip(given, kinds)
        ]

    def take(self, tensors: Sequence[Tensor]) -> tuple[list[SSAValue], list[Operation]]:
        """The values of `tensors`, and the ops that they need, out of the builder's block."""
        values = [self.operand(tensor) for tensor in tensors]
        user = Op(values)
        remove_unused(self.entry)
        user.drop_all_references()
        return values, [self.entry.detach_op(op) for op in self.entry.ops]
