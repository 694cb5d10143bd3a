"""The machine that runs either dialect, an op at a time."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextvars import copy_context
from typing import Any, NamedTuple, TypeVar

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region, SSAValue

from ..dialects.diagnostics import Diagnostic, Error, Invalid, Unsupported
from ..dialects.functions import entry_function, outputs_of
from ..dialects.specs import Spec
from ..support.collector import collector_paused
from ..support.limits import MAX_NESTING
from ..support.progress import track
from .holding import Holder
from .memory import MemoryGuard
from .overwriting import with_overwriting
from .planning import Plan, Task, plan_block, plan_op
from .resources import CURRENT, MAX_MEMORY, MAX_TRIPS, Resources
from .values import Inputs, arrays_in, describe, fresh, has_type, owner_of

_T = TypeVar("_T")
_LOOPS = ("onnx.Loop", "onnx.Scan", "onnx.SequenceMap", "torch.prim.Loop", "scf.for", "scf.while")
_BUFFERED_ELEMENTS = 256
"""NumPy copies an operand that broadcasts in runs shorter than this, which doubles the time."""


class Step(NamedTuple):
    """An op that has just run. Its values may be views, and must not be written to."""

    op: Operation
    operands: Sequence[Any]
    results: Sequence[Any]


Steps = Generator[Step, None, _T]


def run(
    module: ModuleOp,
    inputs: Inputs,
    *,
    max_memory: int = MAX_MEMORY,
    max_trips: int = MAX_TRIPS,
    seed: int = 0,
) -> list[Any]:
    """The outputs of the entry function. Inputs are a list, or a dict by name."""
    machine = Machine(Resources(max_memory, max_trips, seed), tracing=False, overwriting=True)
    return finish(machine.run_module(module, inputs))


def trace(
    module: ModuleOp,
    inputs: Inputs,
    *,
    max_memory: int = MAX_MEMORY,
    max_trips: int = MAX_TRIPS,
    seed: int = 0,
) -> Steps[list[Any]]:
    """`run`, yielding each op but terminators after the ops inside it. It returns the outputs."""
    return Machine(Resources(max_memory, max_trips, seed), tracing=True).run_module(module, inputs)


def evaluate(
    op: Operation,
    operands: Sequence[Any],
    captured: Mapping[SSAValue, Any] | None = None,
    *,
    max_memory: int = MAX_MEMORY,
    max_trips: int = MAX_TRIPS,
    seed: int = 0,
) -> list[Any]:
    """The results of one op. `captured` has a value for each of `captured_values(op)`."""
    machine = Machine(Resources(max_memory, max_trips, seed), tracing=False)
    try:
        task = plan_op(op)
    except (Invalid, Unsupported) as error:
        raise Error(Diagnostic.at(op, str(error))) from None
    # One SSA value may be given twice with different arrays, so operands go by position.
    slots = tuple(range(len(operands)))
    plan = Plan(
        slots, [task._replace(operands=slots + task.operands[len(slots) :])], task.results, []
    )
    machine.values.update((id(value), given) for value, given in (captured or {}).items())
    return finish(machine.run_plan(plan, operands, plan.tasks))


def finish(steps: Steps[_T]) -> _T:
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        return stop.value


class Machine:
    """One run. The checker overrides `plan` and `run_plan` to replace `values` midway."""

    def __init__(self, resources: Resources, tracing: bool, overwriting: bool = False) -> None:
        self.resources, self.tracing, self.overwriting = resources, tracing, overwriting
        self.memory = MemoryGuard(resources)
        self.values: dict[int, Any] = {}
        self.plans: dict[int, Plan] = {}
        self.calls = 0
        # Kernels run in a context of their own, so that interleaved traces do not share one.
        self.context = copy_context()
        self.context.run(np.seterr, all="ignore")
        self.context.run(np.setbufsize, _BUFFERED_ELEMENTS)
        self.context.run(CURRENT.set, resources)

    def run_module(self, module: ModuleOp, inputs: Inputs) -> Steps[list[Any]]:
        function = entry_function(_in_our_form(module))
        holder = Holder.of(function)
        return holder.outputs((yield from self.run_function(function, holder.arguments(inputs))))

    def run_function(self, function: FuncOp, arguments: Sequence[Any]) -> Steps[list[Any]]:
        taken = {id(owner_of(array)) for array in arrays_in(arguments)}
        plan = self.plan(function.body)
        tasks = track(plan.tasks, "running", lambda: len(plan.tasks))
        outputs = yield from self.run_plan(plan, arguments, tasks)
        for index, output in enumerate(outputs):
            try:
                self.resources.check_memory(sum(array.nbytes for array in arrays_in([output])))
            except Unsupported as error:
                raise Error(f"output {outputs_of(function)[index].name!r} {error}") from None
        return fresh(outputs, taken)

    def plan(self, region: Region) -> Plan:
        if id(region) not in self.plans:
            if len(region.blocks) != 1 or region.block.last_op is None:
                raise Error("only regions of one block can be run")
            with collector_paused():
                plan = plan_block(region.block)
                plan = with_overwriting(plan) if self.overwriting else plan
            for task in plan.tasks:
                try:
                    self.memory.check_declared(task)
                except Unsupported as error:
                    raise Error(Diagnostic.at(task.op, str(error))) from None
            self.plans[id(region)] = plan
        return self.plans[id(region)]

    def run_plan(
        self, plan: Plan, arguments: Sequence[Any], tasks: Iterable[Task]
    ) -> Steps[list[Any]]:
        values, memory, call = self.values, self.memory, self.context.run
        values.update(zip(plan.arguments, arguments, strict=True))
        for task in tasks:
            try:
                operands = [values[key] for key in task.operands]
                if memory.has_huge_view:
                    memory.check_operands(task, operands)
                if task.has_regions:
                    results = yield from self.run_regions(task, operands)
                else:
                    results = call(task.function, *operands)
                results = self.store(task, results)
            except Error:
                raise
            except Exception as error:  # Kernels leave it to NumPy to reject what does not fit.
                raise Error(Diagnostic.at(task.op, _reason(error))) from error
            for key in task.dead:
                del values[key]
            if self.tracing:
                yield Step(task.op, operands, results)
            del operands, results
        outputs = [values[key] for key in plan.results]
        for key in plan.dead:
            del values[key]
        return outputs

    def store(self, task: Task, made: Any) -> list[Any]:
        results = list(made[: len(task.results)]) if _is_several(made) else [made]
        if len(results) < len(task.results):
            raise Invalid(f"gives {len(results)} results, not {len(task.results)}")
        memory, specs = self.memory, task.specs
        for index, key in enumerate(task.results):
            value = results[index]
            if isinstance(results[index], np.generic):
                is_tensor = specs is None or specs[index] is not None
                value = results[index] = np.asarray(value) if is_tensor else value.item()
            if specs and (spec := specs[index]) and not _fits(task.op, value, spec):
                raise Invalid(f"gave {describe(value)}, but its type is {spec}")
            self.values[key] = value
            memory.headroom -= getattr(value, "nbytes", 0)
        if memory.headroom < 0:
            memory.count(self.values.values())
        return results if task.results else []

    def run_regions(self, task: Task, operands: Sequence[Any]) -> Steps[tuple[Any, ...]]:
        requests, results = task.function(*operands), None
        while True:
            try:
                region, arguments = self.context.run(requests.send, results)
            except StopIteration as stop:
                return tuple(stop.value)
            if task.op.name in _LOOPS:
                self.resources.check_trips(1)
                self.resources.trips += 1
            plan = self.plan(region)
            if len(arguments) != len(plan.arguments):
                raise Invalid(f"has {len(arguments)} values for {len(plan.arguments)} arguments")
            if task.op.regions:
                results = yield from self.run_plan(plan, arguments, plan.tasks)
            else:
                results = yield from self.run_callee(plan, arguments)

    def run_callee(self, plan: Plan, arguments: Sequence[Any]) -> Steps[list[Any]]:
        if self.calls >= MAX_NESTING:
            raise Unsupported(f"nests calls more than {MAX_NESTING} deep")
        callers, self.values = self.values, {}
        self.calls += 1
        results = yield from self.run_plan(plan, arguments, plan.tasks)
        self.values = callers
        self.calls -= 1
        return results


def _is_several(made: object) -> bool:
    return type(made) is tuple


def _fits(op: Operation, value: Any, spec: Spec) -> bool:
    # A loop that appends would otherwise check its whole list on each trip.
    return has_type(value[-1:] if op.name == "torch.aten.append.t" else value, spec)


def _reason(error: Exception) -> str:
    text = " ".join(str(error).split())
    text = text if len(text) <= 300 else text[:300] + "..."
    if isinstance(error, Invalid | Unsupported):
        return text
    return f"cannot be run on these values: {text or type(error).__name__}"


def _in_our_form(module: ModuleOp) -> ModuleOp:
    from ..dialects.onnx.torch_form import in_onnx_dialect

    return in_onnx_dialect(module)
