"""A `GraphModule` that is saved as its graph.

PyTorch saves the generated source, and traces it again to load it. That fails on a branch, a
length or an assertion, and quietly changes `x is None`.
"""

# pyright: reportPrivateUsage=false, reportUnknownMemberType=false

from __future__ import annotations

import traceback
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.node import map_aggregate

from .fx.checkpoints import migrated

ORIGIN = "xdsl_onnx_origin"
"""The key in a node's `meta` of how a message about its op begins."""


@dataclass(frozen=True)
class _Result:
    """Of the node with this name."""

    name: str


@dataclass(frozen=True)
class _Overload:
    name: str


class LoweredModule(GraphModule):
    _version = 2
    """Saved with a `state_dict`. Raise it in a release whose lowering adds other constants."""

    def _load_from_state_dict(
        self, state_dict: Any, prefix: str, local_metadata: Any, *rest: Any, **named: Any
    ) -> None:
        if local_metadata.get("version") != self._version:
            keys = [key for key in state_dict if key.startswith(prefix)]
            saved = {key.removeprefix(prefix): state_dict.pop(key) for key in keys}
            for key, value in migrated(saved, self.state_dict(keep_vars=True)).items():
                state_dict[prefix + key] = value
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *rest, **named)

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: value for name, value in vars(self).items() if name != "_graph"}
        nodes = [
            (n.name, n.op, map_aggregate((n.target, n.args, n.kwargs), _saved), n.meta.get(ORIGIN))
            for n in self.graph.nodes
        ]
        return _restored_module, (state, nodes)


def origin_of(error: BaseException) -> str:
    """How a message begins about the op at which an `fx.Interpreter`, as export's, met `error`."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        node = frame.f_locals.get("n") if frame.f_code.co_name == "run_node" else None
        while isinstance(node, Node) and node.op != "output":
            if ORIGIN in node.meta:
                return node.meta[ORIGIN]
            node = node.next  # What prepares an op's operands comes just before it.
    return origin_of(error.__cause__) if error.__cause__ else ""


def _saved(item: Any) -> Any:
    if isinstance(item, Node):
        return _Result(item.name)
    is_overload = issubclass(item.__class__, torch._ops.OpOverload)
    return _Overload(str(item)) if is_overload else item


def _restored_module(state: dict[str, Any], saved_nodes: list[Any]) -> LoweredModule:
    graph, nodes = Graph(), dict[str, Node]()

    def restored(item: Any) -> Any:
        if isinstance(item, _Result):
            return nodes[item.name]
        return attrgetter(item.name)(torch.ops) if isinstance(item, _Overload) else item

    for name, kind, call, origin in saved_nodes:
        target, args, kwargs = map_aggregate(call, restored)
        nodes[name] = graph.create_node(kind, target, args, kwargs, name)
        if origin is not None:
            nodes[name].meta[ORIGIN] = origin
    module = LoweredModule(torch.nn.Module(), Graph())
    vars(module).update(state)
    module.graph = graph
    return module
