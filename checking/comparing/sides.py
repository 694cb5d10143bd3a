"""One side of a comparison: a function, and a run of it that can be watched and corrected."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region, SSAValue

from ...dialects import dtypes
from ...dialects.diagnostics import Error, Invalid, Unsupported
from ...interpreter.holding import Holder
from ...interpreter.machine import Machine, Step, Steps
from ...interpreter.planning import Plan, Task, plan_op
from ...interpreter.resources import MAX_MEMORY, MAX_TRIPS, Resources
from ...interpreter.values import is_array, is_list
from ...support.progress import track
from ..arithmetic import dtype_of

Kernel = Callable[..., Any]
OnEntry = Callable[[Sequence[int], Sequence[Any]], None]
STEP_WORK = 1500
"""Running an op takes as long as so many elements do."""


class Limits(NamedTuple):
    max_memory: int = MAX_MEMORY
    max_trips: int = MAX_TRIPS
    seed: int = 0


class Engine(NamedTuple):
    """Another runtime to compute with."""

    name: str
    kernel_for: Callable[[Operation], Kernel | None]
    """What computes one op on NumPy arrays. With None, the interpreter's kernel stays."""
    run_whole: Callable[[Sequence[Any]], list[Any]] | None
    """The outputs as users of that runtime get them."""
    compile: Callable[[FuncOp], Callable[[Sequence[Any]], list[Any]]] | None = None
    """For a runtime that has no kernels: what runs a changed copy of the function whole."""
    widens: bool = False
    """Whether its kernels give wider types than the ops declare."""
    is_artifact: bool = False
    """Whether `run_whole` is a file that was compiled earlier."""


@dataclass
class Side:
    function: FuncOp
    engine: Engine | None = None
    plans: dict[int, Plan] = field(default_factory=dict[int, Plan])
    """Kept from one run to the next."""

    @cached_property
    def holder(self) -> Holder:
        """It converts the element types that a lowered function stores in others."""
        return Holder.of(self.function)

    def stored(self, value: Any, place: SSAValue) -> Any:
        """A value of the reference, in the element type that this side has for it at `place`."""
        if is_list(value):
            return [self.stored(item, place) for item in value]
        own = dtypes.from_numpy(value.dtype) if is_array(value) else None
        is_stored = own and own.storage is not own and own.storage is dtype_of(place)
        return self.holder.stored(value, own) if own and is_stored else value

    def restored(self, value: Any, source: SSAValue) -> Any:
        """A value of this side, in the element type of the reference's `source`."""
        if is_list(value):
            return [self.restored(item, source) for item in value]
        own = dtype_of(source)
        is_stored = (
            own and own.storage is not own and is_array(value) and value.dtype == own.storage.numpy
        )
        return self.holder.restored(value, own) if own and is_stored else value

    @property
    def is_compiled(self) -> bool:
        return self.engine is not None and self.engine.compile is not None

    def adapted(self, task: Task) -> Task:
        """`task` as this side's engine runs it."""
        if self.engine is None:
            return task
        kernel = None if task.has_regions else self.engine.kernel_for(task.op)
        specs = None if self.engine.widens else task.specs
        return task._replace(function=kernel or task.function, specs=specs)


class Run(Machine):
    """`on_entry` is told each block's arguments, by the `id` of their SSA values."""

    def __init__(
        self, side: Side, limits: Limits, on_entry: OnEntry = lambda keys, values: None
    ) -> None:
        super().__init__(Resources(*limits), tracing=True)
        self.side, self.plans, self.on_entry = side, side.plans, on_entry
        self.current: Operation | None = None
        self.elements = 0
        """Of all the results so far, but for constants."""
        self.work = 0
        """A measure of the time so far, in elements, that is the same on any machine."""

    def store(self, task: Task, made: Any) -> list[Any]:
        results = super().store(task, made)
        elements = sum([getattr(result, "size", 0) for result in results])
        if task.operands:
            self.elements += elements
        self.work += elements + STEP_WORK if task.operands else elements // 8
        return results

    def steps(self, inputs: Sequence[Any], progress: str | None = None) -> Steps[list[Any]]:
        plan = self.plan(self.side.function.body)
        tasks = track(plan.tasks, progress, plan.tasks.__len__) if progress else plan.tasks
        return (yield from self.run_plan(plan, inputs, tasks))

    def replace(self, value: SSAValue, array: Any) -> None:
        """Have the ops still to come see `array` as `value`."""
        if id(value) in self.values:
            self.values[id(value)] = array

    def plan(self, region: Region) -> Plan:
        is_new = id(region) not in self.plans
        plan = super().plan(region)
        if is_new and self.side.engine:
            plan.tasks[:] = map(self.side.adapted, plan.tasks)
        return plan

    def run_plan(
        self, plan: Plan, arguments: Sequence[Any], tasks: Iterable[Task]
    ) -> Steps[list[Any]]:
        self.on_entry(plan.arguments, arguments)
        outer = self.current
        results = yield from super().run_plan(plan, arguments, self._noting(tasks))
        self.current = outer
        return results

    def _noting(self, tasks: Iterable[Task]) -> Iterator[Task]:
        for task in tasks:
            self.current = task.op
            yield task


class RunnableOps:
    """Some ops of a side, which run where they stand."""

    def __init__(
        self,
        side: Side,
        ops: Sequence[Operation],
        given: Sequence[SSAValue],
        results: Sequence[SSAValue],
    ) -> None:
        """Raises `Error` if an op has no kernel."""
        self.side, self.given = side, given
        try:
            tasks = [side.adapted(plan_op(op)) for op in ops]
        except (Invalid, Unsupported) as error:
            raise Error(str(error)) from None
        self.plan = Plan(tuple(map(id, given)), tasks, tuple(map(id, results)), [])

    def run(
        self, run: Run, values: Sequence[Any], see: Callable[[Step], None] = lambda step: None
    ) -> list[Any]:
        return finish(run.run_plan(self.plan, values, self.plan.tasks), see)


def finish(steps: Steps[list[Any]], see: Callable[[Step], None] = lambda step: None) -> list[Any]:
    try:
        while True:
            see(next(steps))
    except StopIteration as stop:
        return stop.value


def is_refusal(error: Error) -> bool:
    """Whether a run stopped for want of a kernel or at a limit, rather than on its values."""
    return error.__cause__ is None or isinstance(error.__cause__, Unsupported | MemoryError)
