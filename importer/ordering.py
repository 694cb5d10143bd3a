"""Put nodes in an order in which each value is made before it is used."""

from __future__ import annotations

from ..dialects.diagnostics import Error
from .protos import Node


def _is_in_order(nodes: list[Node], producers: dict[str, Node]) -> bool:
    to_come = set(producers)
    for node in nodes:
        if not to_come.isdisjoint(node.reads):
            return False
        to_come.difference_update(node.outputs)
    return True


def in_dependency_order(nodes: list[Node]) -> list[Node]:
    """Nodes that are in order already stay as they are."""
    producers: dict[str, Node] = {}
    for node in nodes:
        for name in filter(None, node.outputs):
            if name in producers:
                raise Error(f"node {node.name!r} ({node.op_type}): {name!r} is defined twice")
            producers[name] = node
    if _is_in_order(nodes, producers):
        return nodes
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
