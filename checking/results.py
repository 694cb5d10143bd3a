"""What a check found, and how much of the model it reached."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects.captures import needed_values
from ..dialects.functions import outputs_of
from .comparing.diagnosis import Trial
from .comparing.lockstep import CannotRun, Comparison, Mismatch
from .graphs import is_constant, returned, upstream
from .nodes.alone import Finding
from .nodes.slices import Slice, lowered_slice

Verdict = Literal["agree", "rounding", "fault", "unchecked"]
_HARMLESS = 1e-2
"""An output's worst error, as a share of its largest value."""
_LEAST_ERROR = 1e-7


class Amplification(NamedTuple):
    """How rounding came to show in the outputs."""

    error: float
    """The worst of any output, as a share of its largest value."""
    node: Operation | None
    """Where the error grows most."""
    before: float
    after: float

    @property
    def is_harmless(self) -> bool:
        return self.error <= _HARMLESS


class Coverage(NamedTuple):
    nodes: list[Operation]
    ran: set[Operation]
    """Those that ran on both sides, in a whole run or alone."""
    compared: set[Operation]
    """Those whose own results were compared."""
    hardened: set[Operation]
    branches: list[tuple[Operation, int]]
    """Each branch and loop body, as its op and the number of its region."""
    taken: set[tuple[Operation, int]]
    functions: list[FuncOp]
    skipped: dict[FuncOp, str]
    """The functions that were not checked, and why."""


@dataclass
class Result:
    comparison: Comparison
    trials: list[Trial] = field(default_factory=list[Trial])
    """The last one has the fault, if a whole run has shown one."""
    odd_trials: list[Trial] = field(default_factory=list[Trial])
    """The runs on odd sizes."""
    obstacle: CannotRun | None = None
    """Why there is no trial, or why the candidate could not be run."""
    finding: Finding | None = None
    """A fault that showed only when a node ran alone."""
    alone: set[Operation] = field(default_factory=set[Operation])
    hardened: set[Operation] = field(default_factory=set[Operation])
    others: list[Result] = field(default_factory=list["Result"])
    """Of the module's other functions."""
    skipped: dict[FuncOp, str] = field(default_factory=dict[FuncOp, str])
    is_of_another_function: bool = False
    """Whether it stands in for the entry function's, because it has the fault."""

    @property
    def fault(self) -> Mismatch | None:
        if self.finding:
            return self.finding.mismatch
        return self.trials[-1].fault if self.trials else None

    @property
    def verdict(self) -> Verdict:
        if self.fault:
            return "fault"
        if self.obstacle:
            return "unchecked"
        return "rounding" if any(trial.outputs_differ for trial in self.trials) else "agree"

    @property
    def is_passing(self) -> bool:
        return self.verdict in ("agree", "rounding")

    @property
    def telling(self) -> Trial | None:
        """The trial that shows most."""

        def weight(trial: Trial) -> tuple[bool, float, float]:
            return bool(trial.fault), _output_error(trial), max(trial.ratios.values(), default=0)

        return max(self.trials, key=weight, default=None)

    def ops_of(self, mismatch: Mismatch) -> Slice:
        """Those that its node became."""
        if self.finding and self.finding.mismatch is mismatch:
            return self.finding.segment.candidate
        return lowered_slice(mismatch.op, self.comparison.alignment)

    def weak_outputs(self) -> dict[str, str]:
        """For the outputs that were weak on all inputs, why."""
        ports = outputs_of(self.comparison.reference.function)
        reasons = zip(*(trial.weaknesses for trial in self.trials))
        return {port.name: found[0] for port, found in zip(ports, reasons) if all(found)}

    def nan_outputs(self) -> dict[str, float]:
        """The outputs that hold NaN on ordinary inputs, with its share over all those runs."""
        ports = outputs_of(self.comparison.reference.function)
        shares = zip(*(trial.nan_shares for trial in self.trials if trial.nan_shares))
        return {port.name: sum(x) / len(x) for port, x in zip(ports, shares) if any(x)}

    def amplification(self) -> Amplification | None:
        if self.verdict != "rounding" or (trial := self.telling) is None:
            return None
        results = returned(self.comparison.reference.function)
        wrong = [value for value, output in zip(results, trial.outputs) if output.is_wrong]
        causes = {value.owner for value in upstream(wrong, lambda _: True)}
        worst = Amplification(_output_error(trial), None, 1, 1)
        handed: dict[object, float] = {}
        for op in self.comparison.reference.function.walk(region_first=True):
            before = max((handed.get(value.owner, 0) for value in needed_values(op)), default=0)
            handed[op] = after = trial.errors.get(op, before)
            before = max(before, _LEAST_ERROR)
            # One that rises from almost nothing to little is not what spoils the outputs.
            matters = op in causes and not op.regions and after >= min(worst.error, 1) / 100
            if matters and after / before > worst.after / worst.before:
                worst = worst._replace(node=op, before=before, after=after)
        return worst

    def coverage(self) -> Coverage:
        results = [self, *self.others]
        functions = [result.comparison.reference.function for result in results]
        functions += [function for function in self.skipped if function not in functions]
        nodes = [op for function in functions for op in _nodes(function)]
        trials = [x for result in results for x in (*result.trials, *result.odd_trials)]
        ran = {op for trial in trials for op in trial.ran}
        ran.update(op for result in results for op in result.alone)
        compared = {op for trial in trials for op in trial.ratios}
        compared.update(op for result in results for op in result.alone)
        hardened = {op for result in results for op in result.hardened}
        branches = [(op, index) for op in nodes for index in range(len(op.regions))]
        taken = {(op, index) for op, index in branches if _is_taken(op, index, ran)}
        among = set(nodes)
        return Coverage(
            nodes,
            ran & among,
            compared & among,
            hardened & among,
            branches,
            taken,
            functions,
            self.skipped,
        )


def _output_error(trial: Trial) -> float:
    return max((output.share for output in trial.outputs if output.is_wrong), default=0.0)


def _nodes(function: FuncOp) -> Iterator[Operation]:
    return (op for op in function.body.walk() if op.results and not is_constant(op))


def _is_taken(op: Operation, index: int, ran: set[Operation]) -> bool:
    inside = list(op.regions[index].block.ops)[:-1]
    return inside[-1] in ran if inside else op in ran
