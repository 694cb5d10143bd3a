"""What the regions of an op use from round it."""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue


def captured_values(op: Operation) -> list[SSAValue]:
    """The values from outside `op` that its regions use."""
    defined: set[int] = set()
    used: dict[int, SSAValue] = {}
    for region in op.regions:
        for block in region.blocks:
            defined.update(map(id, block.args))
            for inner in block.ops:
                defined.update(map(id, inner.results))
                used.update((id(v), v) for v in (*inner.operands, *captured_values(inner)))
    return [value for key, value in used.items() if key not in defined]


def needed_values(op: Operation) -> list[SSAValue]:
    """Its operands, and what its regions capture."""
    return [*op.operands, *captured_values(op)] if op.regions else list(op.operands)
