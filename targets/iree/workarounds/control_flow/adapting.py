"""Rewrite the branches and loops that torch-mlir or IREE would get wrong."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from .....dialects.torch import structural


def adapt_control_flow(module: ModuleOp) -> None:
    for op in module.body.ops:
        if isinstance(op, ModuleOp):
            adapt_control_flow(op)
        elif isinstance(op, FuncOp) and (parents := list(_branches_and_loops(op))):
            from .own_buffers import give_own_buffers
            from .while_loops import adapt_loop

            give_own_buffers(op, parents)
            for parent in parents:
                if isinstance(parent, structural.Loop):
                    adapt_loop(parent)


def _branches_and_loops(outer: Operation) -> Iterator[Operation]:
    for block in (block for region in outer.regions for block in region.blocks):
        for op in block.ops:
            if op.regions:
                yield from _branches_and_loops(op)
            if isinstance(op, structural.If | structural.Loop):
                yield op
