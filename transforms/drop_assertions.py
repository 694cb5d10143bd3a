"""Remove the run-time checks of torch text, for a compiler that has no way to fail."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..dialects.torch.structural import RuntimeAssert
from ..lowering.dead_code import remove_unused


@dataclass(frozen=True)
class DropAssertions(ModulePass):
    """Remove each torch.runtime.assert and what only it needs, since TOSA and StableHLO have none.
    Input that ONNX forbids may then give values."""

    name = "torch-drop-assertions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for assertion in [inner for inner in op.walk() if isinstance(inner, RuntimeAssert)]:
            assertion.detach()
            assertion.erase()
        remove_unused(op.body.block, {x for x in op.walk() if not x.name.startswith("torch.")})
