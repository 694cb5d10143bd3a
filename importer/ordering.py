"""Put nodes in an order in which each value is made before it is used."""

from __future__ import annotations

from ..dialects.diagnostics import Error
from .protos import Node


def in_dependency_order(nodes: list[Node]) -> list[Node]:
    """Nodes that are in order already stay as they are."""
    producers: dict[str, Node] = {}
    for node in nodes:
        for name in filter(None, node.outputs):
            if name in producers:
                raise Error(f"node {node.name!r} ({node.op_type}): {name!r} is defined twice")
            producers[name] = node
    finished: dict[Node, None] = {}
    started: set[Node] = set()
    pending = nodes[::-1]
    while pending:
        node = pending[-1]
        needed = [p for name in node.reads if (p := producers.get(name)) and p not in finished]
        if not needed:
            finished[pending.pop()] = None
        elif node in started:
            raise Error(f"node {node.name!r} ({node.op_type}): depends on its own result")
        else:
            started.add(node)
            pending += needed[::-1]
    return list(finished)
