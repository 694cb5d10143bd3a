"""xdsl-onnx-run --time and --profile: how long a model, and each of its kernels, takes."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ..checking.inputs.making import make_inputs
from ..checking.inputs.sizes import guesses
from ..dialects.diagnostics import Error
from ..dialects.functions import inputs_of
from ..interpreter.values import Inputs, describe
from ..targets.protocol import Executable, Options

_MOST_CALLS, _ENOUGH_SECONDS = 1000, 1.0


def timing_line(
    compile_: Callable[[], Executable], function: FuncOp, given: Mapping[str, Any], seed: int
) -> str:
    """The inputs of `function` that are not `given` are made up."""
    start = time.perf_counter()
    model = compile_()
    compiling = _duration(time.perf_counter() - start)
    return f"compiled in {compiling}; {call_time(model, function, given, seed)}"


def call_time(
    model: Callable[[Inputs], object], function: FuncOp, given: Mapping[str, Any], seed: int
) -> str:
    inputs, seconds = _accepted_inputs(model, function, given, seed), list[float]()
    while len(seconds) < _MOST_CALLS and sum(seconds) < _ENOUGH_SECONDS:
        start = time.perf_counter()
        model(inputs)
        seconds.append(time.perf_counter() - start)
    shown = ", ".join(map(describe, inputs)) or "no inputs"
    call = f"{_duration(statistics.median(seconds))} (the median of {len(seconds)})"
    return f"a call on {shown} takes {call}"


def _accepted_inputs(
    model: Callable[[Inputs], object], function: FuncOp, given: Mapping[str, Any], seed: int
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


def profile_lines(
    linalg: ModuleOp, function: FuncOp, given: Mapping[str, Any], options: Options
) -> Iterator[str]:
    """A row for each kernel, the slowest first."""
    from ..targets.native.machine import Machine
    from ..targets.native.peaks import peak_bytes, peak_operations
    from ..targets.native.profiling import profile

    def measure(inputs: Inputs) -> None:
        kernels[:] = profile(linalg, inputs, options.threads or 1, options.seed)

    kernels: list[Any] = []
    shown = ", ".join(map(describe, _accepted_inputs(measure, function, given, options.seed)))
    total, machine = sum(kernel.seconds for kernel in kernels), Machine.host()
    yield f"{len(kernels)} kernels take {_duration(total)} on {shown or 'no inputs'}"
    peaks = f"{peak_operations(machine) / 1e9:.0f} GFLOP/s, and {peak_bytes() / 1e9:.0f} GB/s"
    yield f"one core of this {machine.cpu} reaches {peaks} from main memory"
    yield f"{'time':>10} {'share':>6} {'GFLOP/s':>8} {'GB/s':>6}  {'kernel':<16} nodes"
    for x in sorted(kernels, key=lambda kernel: -kernel.seconds):
        rates = f"{x.operations / x.seconds / 1e9:8.1f} {x.bytes / x.seconds / 1e9:6.1f}"
        nodes = " ".join(name if name.isprintable() else repr(name) for name in x.nodes)
        share = f"{_duration(x.seconds):>10} {x.seconds / total:6.1%}"
        yield f"{share} {rates}  {x.function:<16} {nodes}"
