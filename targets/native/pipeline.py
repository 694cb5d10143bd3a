"""From linalg, or any later stage, to LLVM IR."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...dialects.functions import entry_function, inputs_of, outputs_of, strings_of
from ...lowering.loops.passes import bufferized, has_tensors, optimizations, write_kernels
from ...support.collector import collector_paused
from .expansion.rewriting import expand
from .machine import Machine
from .schedules.outlining import Outliner
from .translated import Translated
from .translation.modules import to_llvm


def scheduled(module: ModuleOp, machine: Machine) -> ModuleOp:
    """A new module, in which each kernel is a function of vector code."""
    outliner = partial(Outliner, machine=machine)
    if has_tensors(module):
        return bufferized(module, optimizations(machine.byte_products), outliner, in_strips=True)
    write_kernels(module := module.clone(), outliner)
    return module


def translate(module: ModuleOp, machine: Machine) -> Translated:
    function = entry_function(module)
    module = cast(ModuleOp, function.parent_op())  # It may be a nested one.
    with collector_paused():
        expand(loops := scheduled(module, machine), machine)
        ir, weights = to_llvm(loops)
    return Translated(ir, weights, inputs_of(function), outputs_of(function), strings_of(function))


@dataclass(frozen=True)
class _ForMachine(ModulePass):
    cpu: str | None = None

    @property
    def machine(self) -> Machine:
        return Machine.named(cpu=self.cpu)


@dataclass(frozen=True)
class Schedule(_ForMachine):
    """Replace each linalg op on memrefs with a call of a tiled, vectorized and parallel kernel.
    cpu=znver3 makes them for another machine than this one."""

    name = "native-schedule"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        write_kernels(op, partial(Outliner, machine=self.machine))


@dataclass(frozen=True)
class ExpandMath(_ForMachine):
    """Replace elementary functions, and casts of small floats, with plain arithmetic."""

    name = "native-expand-math"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        expand(op, self.machine)
