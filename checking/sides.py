"""One side of a comparison: a function, and a run of it that can be watched and corrected."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, Region, SSAValue

from ..dialects.diagnostics import Error, Unsupported
from ..interpreter.machine import Machine, Steps
from ..interpreter.planning import Plan, Task
from ..interpreter.resources import MAX_MEMORY, MAX_TRIPS, Resources
from ..support.progress import track

Kernel = Callable[..., Any]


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


@dataclass
class Side:
    function: FuncOp
    engine: Engine | None = None
    plans: dict[int, Plan] = field(default_factory=dict[int, Plan])
    """Kept from one run to the next."""


class Run(Machine):
    """`on_entry` is told each block's arguments, by the `id` of their SSA values."""

    def __init__(
        self, side: Side, limits: Limits, on_entry: Callable[[Sequence[int], Sequence[Any]], None]
    ) -> None:
        super().__init__(Resources(*limits), tracing=True)
        self.side, self.plans, self.on_entry = side, side.plans, on_entry
        self.current: Operation | None = None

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
        if is_new and (engine := self.side.engine):
            for index, task in enumerate(plan.tasks):
                if not task.has_regions and (kernel := engine.kernel_for(task.op)):
                    plan.tasks[index] = task._replace(function=kernel)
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


def is_refusal(error: Error) -> bool:
    """Whether a run stopped for want of a kernel or at a limit, rather than on its values."""
    return error.__cause__ is None or isinstance(error.__cause__, Unsupported | MemoryError)
