"""A copy of a model whose nodes are named by number, so that any later op leads back to its own."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import UNKNOWN_LOC, ModuleOp, NameLoc
from xdsl.ir import Operation

from ..dialects.attributes import name_location
from ..dialects.diagnostics import nested_locations


def numbered_copy(module: ModuleOp, nodes: Sequence[Operation]) -> ModuleOp:
    """The model's own names may be missing or repeated."""
    copy, numbers = module.clone(), {op: number for number, op in enumerate(nodes)}
    for op, twin in zip(module.walk(), copy.walk(), strict=True):
        twin.attributes.pop("onnx_node_name", None)
        twin.location = name_location(str(numbers[op])) if op in numbers else UNKNOWN_LOC
    return copy


def numbers_of(op: Operation) -> list[int]:
    """The nodes that `op` came from, which are several if they were fused."""
    names = (x.desc.data for x in nested_locations(op.location) if isinstance(x, NameLoc))
    return [int(name) for name in dict.fromkeys(names) if name.isdecimal()]


def without_number(message: str) -> str:
    """A message about such a copy, without the number, which means nothing to a reader."""
    return message.partition("' ")[2] if message.startswith("node '") else message
