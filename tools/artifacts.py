"""A library or .vmfb file that a command is given in the place of a model or of lowered text."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ArrayAttr
from xdsl.dialects.func import FuncOp

from ..dialects.functions import Port, port_attributes
from ..interpreter.values import Inputs
from ..support.files import Kind, note_input
from ..targets.artifacts import backend_of, load_compiled
from ..targets.description import TensorPort


class Artifact(NamedTuple):
    path: str
    call: Callable[[Inputs], list[Any]]
    inputs: list[Port]
    outputs: list[Port]

    def declaration(self) -> FuncOp:
        """An empty function with its inputs, for which values can be made up."""
        names = ArrayAttr([port_attributes(port.name, port.dim_names) for port in self.inputs])
        return FuncOp("model", ([port.type for port in self.inputs], []), arg_attrs=names)


def load_as_asked(
    parser: ArgumentParser, args: Namespace, path: str, also_refused: Sequence[str]
) -> Artifact:
    """Sets `args.backend`. Flags that only a compiler could obey are refused."""
    backend = backend_of(path)
    if args.backend not in (backend, parser.get_default("backend")):
        parser.error(f"{path} is compiled already, so --backend {args.backend} cannot run it")
    for name in ("device", "iree_flag", *also_refused):
        if getattr(args, name):
            parser.error(f"{path} is compiled already, so it takes no --{name.replace('_', '-')}")
    args.backend = backend
    model = load_compiled(
        path, args.threads, weights=args.weights, seed=args.seed, seconds=args.iree_seconds
    )
    for file in filter(None, (path, getattr(model, "weights", None))):
        note_input(file, Kind.COMPILED)
    return Artifact(path, model, list(map(_port, model.inputs)), list(map(_port, model.outputs)))


def _port(port: Port | TensorPort) -> Port:
    return port.as_port() if isinstance(port, TensorPort) else port
