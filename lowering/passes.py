"""What the passes from one dialect to the next have in common."""

from __future__ import annotations

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ..dialects.constants import Elements

Origins = dict[SSAValue, SSAValue | Elements]
"""For values of the earlier dialect, the value or the constant that each became."""


def called_functions(module: ModuleOp) -> set[str]:
    if sum(isinstance(op, FuncOp) for op in module.body.ops) < 2:
        return set()
    return {op.callee.string_value() for op in module.walk() if isinstance(op, CallOp)}


class LoweringPass(ModulePass):
    """A pass that builds the module anew, and can say what each value became."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.convert(op, None)

    def convert(self, module: ModuleOp, origins: Origins | None) -> None:
        converted = self.converted(module, origins)
        module.body.detach_block(0)
        converted.body.move_blocks(module.body)
        module.attributes = converted.attributes

    def converted(self, module: ModuleOp, origins: Origins | None) -> ModuleOp:
        raise NotImplementedError
