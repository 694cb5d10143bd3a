"""Check a model against compiled code that was saved."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ..dialects.diagnostics import Error
from ..dialects.functions import Port, entry_function, inputs_of, outputs_of
from ..dialects.specs import TensorSpec, compatible, spec_of, storage_spec
from ..transforms.defaults import keep_inputs
from ..transforms.specialize import specialize
from .comparing.sides import Engine
from .graphs import root_of
from .models import Settings


def take_signature(module: ModuleOp, inputs: Sequence[Port], outputs: Sequence[Port]) -> None:
    """Gives `module` the inputs and sizes that the compiled code has, or raises `Error`."""
    keep_inputs(module, [port.name for port in inputs])
    function = entry_function(module)
    ours = inputs_of(function)
    _require_names("inputs", ours, inputs)
    _require_names("outputs", outputs_of(function), outputs)
    shapes: dict[str, Sequence[int | None]] = {}
    for port, theirs in zip(ours, inputs):
        own, spec = spec_of(port.type), spec_of(theirs.type)
        assert isinstance(spec, TensorSpec) and spec.shape is not None
        if own is None or not compatible(storage_spec(own), spec):
            raise Error(f"the compiled model takes {spec} as input {port.name!r}, not {own}")
        if spec != storage_spec(own):
            shapes[port.name] = spec.shape
    specialize(module, shapes, {}, {})


def running_artifact(
    settings: Settings, title: str, artifact: Callable[[Sequence[Any]], list[Any]]
) -> Settings:
    """Every output comes from `artifact`. The backend compiles again only to find a faulty node."""
    backend = settings.backend
    assert backend is not None

    def engine(function: FuncOp) -> Engine:
        root = root_of(function)
        is_entry = isinstance(root, ModuleOp) and entry_function(root) is function
        fresh = backend(function)
        saved = fresh._replace(name=title, run_whole=artifact, is_artifact=True)
        return saved if is_entry else fresh

    return settings._replace(backend=engine)


def _require_names(kind: str, wanted: Sequence[Port], found: Sequence[Port]) -> None:
    if _names(wanted) != _names(found):
        raise Error(f"the compiled model's {kind} are {_names(found)}, not {_names(wanted)}")


def _names(ports: Sequence[Port]) -> str:
    return ", ".join(repr(port.name) for port in ports) or "none"
