"""The time, operations and bytes of each kernel, from a build that reports when each one runs."""

from __future__ import annotations

import ctypes
import time
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp, NameLoc, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp

from ...dialects.diagnostics import nested_locations
from ...interpreter.values import Inputs
from ...lowering.linalg.builder.types import INDEX_TYPE
from ...lowering.loops.buffers.kernels import Kernel
from ...lowering.loops.buffers.symbols import Symbols
from ...lowering.loops.passes import OPTIMIZATIONS, bufferized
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
_HOOK_TYPE = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)


@dataclass
class KernelProfile:
    """Over one call of the model, in which it may run many times."""

    nodes: list[str]
    function: str = ""
    seconds: float = 0
    operations: int = 0
    bytes: int = 0


@dataclass
class _Instrumenter:
    machine: Machine
    kernels: list[KernelProfile] = field(default_factory=list[KernelProfile])

    def writer(self, symbols: Symbols) -> _Instrumenter:
        symbols.added.append(FuncOp.external(_HOOK, [INDEX_TYPE] * 3, []))
        self._write = Outliner(symbols, self.machine)
        return self

    def __call__(self, b: Emitter, kernel: Kernel) -> None:
        names = [x.desc.data for x in nested_locations(b.location) if isinstance(x, NameLoc)]
        ending = b.values((constant(len(self.kernels)), _operations(kernel), _bytes(kernel)))
        b.emit(
            "func.call",
            b.values((constant(_START), ZERO, ZERO)),
            (),
            {"callee": SymbolRefAttr(_HOOK)},
        )
        self._write(b, kernel)
        end = b.add(CallOp(_HOOK, ending, []))
        call = next(
            op
            for op in reversed(end.parent.ops if end.parent else ())
            if isinstance(op, CallOp) and op is not end
        )
        self.kernels.append(KernelProfile(names, call.callee.string_value()))


def _trips(loops: list[Expr]) -> Expr:
    """A loop whose extent varies counts as one trip."""
    extents = (x.args[0] for x in loops if x.op == "loop")
    return product(x for x in extents if all(y.op == "variable" for y in x.free))


def _operations(kernel: Kernel) -> Expr:
    """Those of reductions, and one for each element."""
    each = constant(1)
    for node in parts(kernel.value):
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
    machine = Machine.host()
    instrumenter = _Instrumenter(machine)
    translated = translate(
        bufferized(linalg, OPTIMIZATIONS, instrumenter.writer, in_strips=True), machine
    )
    events: list[tuple[int, int, int, int]] = []
    hook = _HOOK_TYPE(lambda *event: events.append((time.perf_counter_ns(), *event)))
    address = ctypes.cast(hook, ctypes.c_void_p).value or 0
    session = Session(codegen.load(translated, machine, {_HOOK: address}), threads, seed)
    kernels, end = instrumenter.kernels, 0.0
    while not end or time.perf_counter() < end:
        events.clear()
        session(inputs)
        end = end or time.perf_counter() + seconds
        calls = [KernelProfile([]) for _ in kernels]
        for (started, *_), (ended, number, operations, size) in zip(events[::2], events[1::2]):
            calls[number].seconds += (ended - started) / 1e9
            calls[number].operations += operations
            calls[number].bytes += size
        for kernel, call in zip(kernels, calls):
            if not kernel.seconds or call.seconds < kernel.seconds:
                kernel.seconds, kernel.operations, kernel.bytes = (
                    call.seconds,
                    call.operations,
                    call.bytes,
                )
    return [kernel for kernel in kernels if kernel.seconds]
