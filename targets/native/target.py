"""Compile linalg to machine code for this CPU, and run it in this process."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from ...support.collector import collector_paused, release_garbage
from ..protocol import Executable, Options, Target
from . import codegen
from .machine import Machine
from .pipeline import translate
from .runtime.session import Session
from .shipment import Shipment
from .translated import Translated

_WORTH_COLLECTING = 1 << 20
"""In bytes of weights. The stages before the last hold copies of them."""


class Native(Target):
    title = "native code"
    stages = ("linalg",)

    def compile(self, module: ModuleOp, options: Options) -> Executable:
        machine = Machine.host()
        with collector_paused():
            translated = translate(module, machine)
            compiled = Compiled(translated, machine, options)
            if translated.weights.nbytes > _WORTH_COLLECTING:
                release_garbage()
        return compiled


class Compiled(Session, Executable):
    def __init__(self, translated: Translated, machine: Machine, options: Options) -> None:
        super().__init__(codegen.load(translated, machine), options.threads, options.seed)
        self.inputs, self.outputs = translated.inputs, translated.outputs
        self._translated, self._machine = translated, machine

    def save(
        self,
        path: str | PathLike[str],
        *,
        weights: str | PathLike[str] | None = None,
        link: Sequence[str | PathLike[str]] = (),
    ) -> None:
        """As a .so or .o file with its header. The keywords are `xdsl-onnx-compile`'s flags."""
        plan = Shipment(Path(path), self._machine, Path(weights) if weights else None, link)
        plan.write(self._translated)
