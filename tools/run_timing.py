"""xdsl-onnx-run --time: how long a model takes to compile, and to be called."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

from xdsl.dialects.func import FuncOp

from ..checking.inputs.making import make_inputs
from ..checking.inputs.sizes import guesses
from ..dialects.diagnostics import Error
from ..dialects.functions import inputs_of
from ..interpreter.values import describe
from ..targets.protocol import Executable

_MOST_CALLS, _ENOUGH_SECONDS = 1000, 1.0


def timing_line(
    compile_: Callable[[], Executable], function: FuncOp, given: Mapping[str, Any], seed: int
) -> str:
    """The inputs of `function` that are not `given` are made up."""
    start = time.perf_counter()
    model = compile_()
    compiling = time.perf_counter() - start
    inputs, seconds = _accepted_inputs(model, function, given, seed), list[float]()
    while len(seconds) < _MOST_CALLS and sum(seconds) < _ENOUGH_SECONDS:
        start = time.perf_counter()
        model(inputs)
        seconds.append(time.perf_counter() - start)
    shown = ", ".join(map(describe, inputs)) or "no inputs"
    call = f"{_duration(statistics.median(seconds))} (the median of {len(seconds)})"
    return f"compiled in {_duration(compiling)}; a call on {shown} takes {call}"


def _accepted_inputs(
    model: Executable, function: FuncOp, given: Mapping[str, Any], seed: int
) -> list[Any]:
    errors: list[Error] = []
    ports = inputs_of(function)
    for guess in guesses(function, ports, seed):
        try:
            model(inputs := make_inputs(function, given, guess._replace(keeps_names=True), 0, seed))
            return inputs
        except Error as error:
            errors.append(error)
            if all(port.name in given for port in ports):
                break
    raise errors[0]


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.1f} {unit}"
