"""The NumPy interpreter as a target."""

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ..dialects.functions import entry_function
from ..dialects.onnx.torch_form import adopt_torch_form
from ..interpreter.machine import Machine, finish
from ..interpreter.planning import Plan
from ..interpreter.resources import Resources
from ..support.collector import collector_paused
from .protocol import Executable, Options, Target


class Interpreter(Target):
    title = "the interpreter"
    stages = (None, "torch", "linalg")
    plain = False  # It is how the default text is checked.

    def compile(self, module: ModuleOp, options: Options) -> Executable:
        with collector_paused():
            adopt_torch_form(own := module.clone())
        return _Interpreted(own, options)


class _Interpreted(Executable):
    def __init__(self, module: ModuleOp, options: Options) -> None:
        self._function, self._options = entry_function(module), options
        self._plans: dict[int, Plan] = {}
        super().__init__(self._function)

    def run(self, arguments: list[Any]) -> list[Any]:
        options = self._options
        resources = Resources(options.max_memory, options.max_trips, options.seed)
        machine = Machine(resources, tracing=False, overwriting=True)
        machine.plans = self._plans
        return finish(machine.run_function(self._function, arguments))
