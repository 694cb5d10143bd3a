"""Remove the ops that a rule built and nothing came to use."""

from __future__ import annotations

from collections.abc import Container

from xdsl.ir import Block, Operation


def remove_unused(block: Block, kept: Container[Operation] = ()) -> bool:
    """One sweep from the end. Says whether the block holds an op in `kept`."""
    holds_kept = False
    for op in reversed(block.ops):
        inner = [remove_unused(b, kept) for region in op.regions for b in region.blocks]
        if op in kept or any(inner):
            holds_kept = True
        elif op.results and all(result.first_use is None for result in op.results):
            block.detach_op(op).drop_all_references()
    return holds_kept
