"""Hard values for the inputs of a whole function."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from ...dialects.diagnostics import Error
from ..comparing.lockstep import Comparison
from ..comparing.open_cases import is_open
from ..comparing.sides import Run, Side
from ..inputs.probes import Prober, boundaries_of

WORK_BUDGET = 20_000_000
"""For all runs on hard values, in elements computed."""
WORK_OF_A_PROBE = 20_000


def hard_inputs(
    comparison: Comparison, inputs: Sequence[Any], varying: Collection[SSAValue]
) -> Iterator[list[Any]]:
    """Hard inputs for the whole function, on which ONNX defines every value."""
    function: FuncOp = comparison.reference.function
    ops = list(function.body.walk())
    boundaries = boundaries_of([function, comparison.candidate.function])
    free = [[argument] for argument in function.args if argument in varying]
    recorded = dict[SSAValue, Any](zip(function.args, inputs))
    limits = comparison.limits._replace(max_trips=min(comparison.limits.max_trips, 1000))
    side, work = Side(function), 0
    for probe in Prober(ops, free, recorded, boundaries, limits.seed).probes():
        made = [probe.values[argument] for argument in function.args]
        run = Run(side, limits)
        with suppress(Error):
            if not any(is_open(step, varying) for step in run.steps(made)):
                yield made
        if (work := work + run.work + WORK_OF_A_PROBE) > WORK_BUDGET:
            return
