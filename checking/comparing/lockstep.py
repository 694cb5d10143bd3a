"""Run two sides in step, comparing each pair of values as soon as both exist."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, OpResult, SSAValue

from ...dialects.diagnostics import Error
from ...dialects.specs import spec_of
from ...interpreter import Step
from ...interpreter.values import arrays_in, describe, has_type
from ..graphs import is_constant, is_random, returned
from .alignment import Alignment, Trust
from .rounding import step_allowances
from .sides import Limits, Run, Side, is_refusal
from .tolerance import Difference, Tolerance, compare, compare_types, failure

_MOST_PROBED = 20


class Mode(Enum):
    FREE = auto()
    """Each side goes on with its own values, so errors add up as they do for users."""
    FORCED = auto()
    """The candidate goes on with the reference's values, which replays each node alone."""
    FORCED_IF_CLOSE = auto()
    """As FORCED, but a value that differs is left, so a wrong pairing does no harm."""


class Transformation(NamedTuple):
    """How the candidate was made, so that a node can be put through it by itself."""

    transform: Callable[[ModuleOp], ModuleOp]
    pairs: Mapping[SSAValue, SSAValue] | None = None
    """If the candidate may have been made otherwise: what `transform` made of each value."""


class Comparison(NamedTuple):
    reference: Side
    candidate: Side
    alignment: Alignment
    tolerance: Tolerance = Tolerance()
    limits: Limits = Limits()
    transformation: Transformation | None = None


class Mismatch(NamedTuple):
    op: Operation
    """An op of the reference."""
    value: SSAValue | None
    """None if the candidate stopped there."""
    difference: Difference
    visit: int = 0
    """How often the op had run before."""


class CannotRun(Exception):
    def __init__(self, error: Error, is_reference: bool) -> None:
        self.error, self.is_reference = error, is_reference


@dataclass
class Outcome:
    expected: list[Any] = field(default_factory=list[Any])
    actual: list[Any] | None = None
    ratios: dict[Operation, float] = field(default_factory=dict[Operation, float])
    """The worst error of each compared op over its tolerance, in the order in which they ran."""
    errors: dict[Operation, float] = field(default_factory=dict[Operation, float])
    """The same, as a share of the result's largest value."""
    mismatches: dict[SSAValue, Mismatch] = field(default_factory=dict[SSAValue, Mismatch])
    crash: Mismatch | None = None
    stops_on_nothing: bool = False
    has_empty_values: bool = False
    compared: set[SSAValue] = field(default_factory=set[SSAValue])
    unshared: set[Operation] = field(default_factory=set[Operation])
    """The random ops whose draws could not be handed to the candidate."""
    shared: set[Operation] = field(default_factory=set[Operation])


class _Made(NamedTuple):
    step: Step
    value: OpResult
    visit: int
    time: int


class Lockstep:
    """The reference leads. A value is held only until its counterpart has been made."""

    def __init__(self, comparison: Comparison, mode: Mode, inputs: Sequence[Any]) -> None:
        reference, candidate, self.alignment, self.tolerance, limits, _ = comparison
        self.mode, self.inputs, self.outcome = mode, inputs, Outcome()
        self.sources: dict[int, list[SSAValue]] = defaultdict(list)
        for source, target in self.alignment.values.items():
            if isinstance(source, OpResult):
                self.sources[id(target)].append(source)
        self.waiting: dict[SSAValue, deque[_Made]] = defaultdict(deque)
        self.ahead: dict[SSAValue, deque[Any]] = defaultdict(deque)
        self.identical: set[SSAValue] = set()
        """Values that both sides go on with bit for bit."""
        self.visits = Counter[Operation]()
        self.clock = 0
        self.times: dict[SSAValue, int] = {}
        """When the reference made each value that differs. The candidate may make it later."""
        self.reference = Run(reference, limits)
        self.candidate = Run(candidate, limits, self._candidate_entered)
        self.candidate_steps = self.candidate.steps(
            list(map(candidate.stored, inputs, candidate.function.args))
        )
        self.is_candidate_running = True
        self.refusal: Error | None = None

    def run(self, task: str = "replay") -> Outcome:
        steps = self.reference.steps(self.inputs, task)
        last: Operation = self.reference.side.function
        try:
            while True:
                step = next(steps)
                last = step.op
                self._reference_made(step)
        except StopIteration as stop:
            self.outcome.expected = stop.value
        except Error as error:
            raise CannotRun(error, is_reference=True) from None
        while self.is_candidate_running:
            self._advance_candidate(last)
        if self.refusal and (self.mode is not Mode.FORCED or not self.outcome.mismatches):
            raise CannotRun(self.refusal, is_reference=False)
        found = self.outcome.mismatches
        self.outcome.mismatches = {x: found[x] for x in sorted(found, key=self.times.__getitem__)}
        return self.outcome

    def _reference_made(self, step: Step) -> None:
        op, alignment = step.op, self.alignment
        if op.operands and not all(x.size for x in arrays_in(step.results)):
            self.outcome.has_empty_values = True
        visit = self.visits[op]
        self.visits[op], self.clock = visit + 1, self.clock + 1
        for value in op.results:
            made = _Made(step, value, visit, self.clock)
            if value in alignment.values:
                if ahead := self.ahead.get(value):
                    self._judge(made, ahead.popleft())
                elif self.is_candidate_running:
                    self.waiting[value].append(made)
            elif value in alignment.folded:
                self._judge_folded(made)
        for value in op.results:
            while value in alignment.pacing and self.waiting[value] and self.is_candidate_running:
                self._advance_candidate(op)
                if self.outcome.crash:
                    self.outcome.stops_on_nothing = not all(x.size for x in arrays_in(step.results))
        if op not in self.outcome.shared and is_random(op, step.operands):
            self.outcome.unshared.add(op)

    def _advance_candidate(self, node: Operation) -> None:
        try:
            step = next(self.candidate_steps)
        except StopIteration as stop:
            sources = returned(self.reference.side.function)
            self.outcome.actual = list(map(self.candidate.side.restored, stop.value, sources))
            self.is_candidate_running = False
        except Error as error:
            self.is_candidate_running = False
            if is_refusal(error):
                self.refusal = error
            else:
                stop = stop_of(self.candidate, error)
                self.outcome.crash = Mismatch(node, None, stop, max(self.visits[node] - 1, 0))
        else:
            for target, actual in zip(step.op.results, step.results):
                if id(target) in self.sources:
                    self.candidate.replace(target, self._candidate_made(id(target), actual))

    def _candidate_entered(self, keys: Sequence[int], values: Sequence[Any]) -> None:
        for key, actual in zip(keys, values):
            if key in self.sources:
                self._candidate_made(key, actual)

    def _candidate_made(self, key: int, actual: Any) -> Any:
        """The value that the candidate is to go on with."""
        is_replaced = False
        for source in self.sources[key]:
            if not (waiting := self.waiting.get(source)):
                self.ahead[source].append(actual)
                continue
            step, value, *_ = made = waiting.popleft()
            agrees, draws = self._judge(made, actual), is_random(step.op, step.operands)
            replaces = self.mode is Mode.FORCED or (
                agrees and (draws or self.mode is Mode.FORCED_IF_CLOSE)
            )
            if replaces and not is_replaced:
                actual, is_replaced = step.results[value.index], True
                self.identical.add(source)
                if draws:
                    self.outcome.shared.add(step.op)
                    self.outcome.unshared.discard(step.op)
        return actual

    def _judge_folded(self, made: _Made) -> None:
        """A constant cannot be replaced, so in a replay the reference takes it over instead."""
        constant = self.alignment.folded[made.value].to_array()
        if self.alignment.trust is Trust.EXACT:
            agrees = self._judge(made, constant)
        else:  # The constant is from our own lowering, which is not on trial.
            agrees = self.mode is not Mode.FREE and not self._difference(made, constant).is_wrong
        if agrees and self.mode is not Mode.FREE:
            self.reference.replace(made.value, constant)
            self.identical.add(made.value)

    def _judge(self, made: _Made, actual: Any) -> bool:
        step, value, visit, time = made
        difference, outcome = self._difference(made, actual), self.outcome
        if not difference.is_wrong and (target := self.alignment.values.get(value)):
            difference = _false_type(value, target, actual) or difference
        outcome.compared.add(value)
        outcome.ratios[step.op] = max(difference.ratio, outcome.ratios.get(step.op, 0.0))
        outcome.errors[step.op] = max(difference.share, outcome.errors.get(step.op, 0.0))
        if difference.is_wrong and value not in outcome.mismatches:
            outcome.mismatches[value] = Mismatch(step.op, value, difference, visit)
            self.times[value] = time
        if actual is step.results[value.index]:
            self.identical.add(value)
        return not difference.is_wrong

    def _difference(self, made: _Made, actual: Any) -> Difference:
        step, index = made.step, made.value.index
        expected = step.results[index]
        if is_random(step.op, step.operands):
            return compare_types(actual, expected)
        difference = compare(actual, expected, self.tolerance)
        is_probed = self.mode is not Mode.FREE and difference.is_wrong and difference.worst
        if not is_probed or step.op.regions or len(self.outcome.mismatches) >= _MOST_PROBED:
            return difference
        drifted = [operand for operand in step.op.operands if not self._is_identical(operand)]
        is_rough = bool(self.reference.side.engine)
        for allowed in step_allowances(step, drifted, is_rough) if all(expected.strides) else ():
            if not (
                lenient := compare(actual, expected, self.tolerance, allowed[index], True)
            ).is_wrong:
                return lenient
        return difference

    def _is_identical(self, value: SSAValue) -> bool:
        return value in self.identical or isinstance(value.owner, Block) or is_constant(value.owner)


def stop_of(run: Run, error: Error) -> Difference:
    reason = " ".join(str(error.__cause__).split())[:300]
    return failure(f"stops at {run.current.name if run.current else 'the start'}: {reason}")


def _false_type(source: SSAValue, target: SSAValue, value: Any) -> Difference | None:
    """The interpreter lets onnx ops have stale types, but a pass must not make a true one false."""
    if not isinstance(target.owner, Operation) or not target.owner.name.startswith("onnx."):
        return None
    before, after = spec_of(source.type), spec_of(target.type)
    if before and after and has_type(value, before) and not has_type(value, after):
        return failure(f"is {describe(value)}, but is declared as {after}")
    return None
