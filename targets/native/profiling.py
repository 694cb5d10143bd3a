"""The time, operations and bytes of each kernel, from a build that reports when each one runs."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from threading import get_ident

from xdsl.dialects.builtin import ModuleOp, NameLoc
from xdsl.dialects.func import CallOp, FuncOp

from ...dialects.diagnostics import nested_locations
from ...interpreter.values import Inputs
from ...lowering.linalg.builder.types import INDEX_TYPE
from ...lowering.loops.buffers.kernels import Kernel
from ...lowering.loops.buffers.symbols import Symbols
from ...lowering.loops.passes import bufferized, optimizations
from ...lowering.loops.program.expressions import Expr, constant, parts
from ...lowering.loops.program.indices import ZERO, product
from ...lowering.loops.writing.emitter import Emitter
from . import codegen
from .machine import Machine
from .pipeline import translate
from .runtime.session import Session
from .schedules.outlining import Outliner

_HOOK = "xdsl_onnx.profile"
_START = -1
_Event = tuple[int, int, int, int, int]
"""The time and thread, then the kernel's number or `_START`, its operations and its bytes."""
_HOOK_TYPE = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)


@dataclass
class KernelProfile:
    """Over one call of the model, in which it may run many times."""

    nodes: list[str]
    function: str
    seconds: float = 0
    operations: int = 0
    bytes: int = 0


class _Instrumenter(Outliner):
    def __init__(self, symbols: Symbols, machine: Machine, kernels: list[KernelProfile]) -> None:
        super().__init__(symbols, machine)
        symbols.added.append(FuncOp.external(_HOOK, [INDEX_TYPE] * 3, []))
        self._kernels = kernels

    def call(self, b: Emitter, kernel: Kernel) -> str:
        ending = b.values((constant(len(self._kernels)), _operations(kernel), _bytes(kernel)))
        b.add(CallOp(_HOOK, b.values((constant(_START), ZERO, ZERO)), []))
        function = super().call(b, kernel)
        b.add(CallOp(_HOOK, ending, []))
        names = [x.desc.data for x in nested_locations(b.location) if isinstance(x, NameLoc)]
        self._kernels.append(KernelProfile(list(dict.fromkeys(names)), function))
        return function


def _trips(loops: list[Expr]) -> Expr:
    """A loop whose extent varies counts as one trip."""
    extents = (x.args[0] for x in loops if x.op == "loop")
    return product(x for x in extents if all(y.op == "variable" for y in x.free))


def _operations(kernel: Kernel) -> Expr:
    """Those of reductions, and one for each element. Of two versions, the first counts."""
    each, value = constant(1), kernel.value
    for node in parts(value.args[1] if value.op == "if" else value):
        if node.op == "reduce":
            each += _trips(list(node.args[2:])) * (2 if node.args[1].op[:9] == "arith.mul" else 1)
    return each * _trips(list(kernel.loops))


def _bytes(kernel: Kernel) -> Expr:
    """Each element that is read or written, once."""
    total = _trips(list(kernel.loops)) * kernel.target.dtype.itemsize
    loads = {x.args[0]: x for x in parts(kernel.value) if x.op == "load"}
    for source, node in loads.items():
        total += product(source.args).min(_trips(sorted(node.free))) * source.dtype.itemsize
    return total


def profile(
    linalg: ModuleOp, inputs: Inputs, threads: int | None, seed: int = 0, seconds: float = 1.0
) -> list[KernelProfile]:
    """Calls the model for about `seconds`, and gives the least time that each kernel took."""
    machine, kernels = Machine.host(), list[KernelProfile]()
    writer = partial(_Instrumenter, machine=machine, kernels=kernels)
    translated = translate(
        bufferized(linalg, optimizations(machine.byte_products), writer, in_strips=True), machine
    )
    events: list[_Event] = []
    hook = _HOOK_TYPE(lambda *event: events.append((time.perf_counter_ns(), get_ident(), *event)))
    address = ctypes.cast(hook, ctypes.c_void_p).value or 0
    session = Session(codegen.load(translated, machine, {_HOOK: address}), threads, seed)
    session(inputs)
    least, end = _summed(events, kernels), time.perf_counter() + seconds
    while time.perf_counter() < end:
        events.clear()
        session(inputs)
        least = [
            min(pair, key=lambda x: x.seconds) for pair in zip(least, _summed(events, kernels))
        ]
    return [kernel for kernel in least if kernel.seconds]


def _summed(events: Sequence[_Event], kernels: Sequence[KernelProfile]) -> list[KernelProfile]:
    totals, started = [*map(replace, kernels)], dict[int, int]()
    for now, thread, number, operations, size in events:
        if number == _START:
            started[thread] = now
        else:
            totals[number].seconds += (now - started[thread]) / 1e9
            totals[number].operations += operations
            totals[number].bytes += size
    return totals
