"""Check a candidate against its reference: whole on several sets of inputs, then node by node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

from xdsl.ir import Operation, SSAValue

from ..dialects.diagnostics import Error
from ..dialects.functions import inputs_of
from ..dialects.onnx import Custom
from ..interpreter.values import arrays_in, describe
from ..support.limits import SAMPLES
from .comparing.alignment import Trust
from .comparing.diagnosis import Trial, diagnose, diagnose_compiled
from .comparing.lockstep import CannotRun, Comparison
from .comparing.sides import Side, is_refusal
from .graphs import is_constant, returned
from .inputs.making import make_inputs
from .inputs.odd_sizes import odd_shapes
from .inputs.sizes import Guess, guesses
from .nodes.alone import NodeChecker
from .nodes.compiled import FaultLocator
from .nodes.hard_inputs import hard_inputs
from .nodes.segments import varying_values
from .results import Result

_MOST_REFUSALS = 2
_MOST_IDLE_TRIALS = 6
_WORK_FOR_SIZES = 12_000_000
"""Elements that the runs on odd sizes may come to, besides the first."""
_TOO_MUCH_WORK = 1_000_000_000
"""Of a run that takes too long to be repeated on odd sizes."""
_MOST_COMPILED_HARD_RUNS = 24


def check(
    comparison: Comparison,
    given: Mapping[str, Any] = {},
    samples: int = SAMPLES,
    is_hard: bool = True,
) -> Result:
    """Inputs that are not `given` are made up. Without `is_hard`, they are all ordinary."""
    checker = _Checker(comparison, given)
    result, guess = checker.result, checker.run_ordinary(samples)
    is_hard = is_hard and not checker.is_fixed
    if result.is_passing and is_hard and guess and result.trials[0].work < _TOO_MUCH_WORK:
        checker.run_odd_sizes(guess)
    if result.is_passing:
        checker.run_alone(is_hard)
    if result.is_passing and is_hard and result.trials[0].compiled_outputs is not None:
        checker.run_compiled()
    return result


class _Checker:
    def __init__(self, comparison: Comparison, given: Mapping[str, Any]) -> None:
        self.comparison, self.given, self.result = comparison, given, Result(comparison)
        self.function = comparison.reference.function
        self.ports = inputs_of(self.function)
        self.is_fixed = all(port.name in given for port in self.ports)

    @cached_property
    def varying(self) -> set[SSAValue]:
        fixed = [x for port, x in zip(self.ports, self.function.args) if port.name in self.given]
        return varying_values(self.function, fixed)

    def run_ordinary(self, samples: int) -> Guess | None:
        """Sizes are guessed until the reference takes them. Gives the guess that worked."""
        result, idle = self.result, list[Trial]()
        rejected: list[CannotRun] = []
        tried: set[tuple[object, ...]] = set()
        for guess in guesses(self.function, self.ports, self.comparison.limits.seed):
            while len(result.trials) < (1 if self.is_fixed else samples):
                sample = len(result.trials)
                try:
                    inputs = self._inputs(guess, sample)
                    if (key := (sample, guess.tameness, *map(describe, inputs))) in tried:
                        break
                    tried.add(key)
                    trial = self._located(diagnose(self.comparison, inputs, f"run {sample + 1}"))
                except CannotRun as obstacle:
                    if not obstacle.is_reference:
                        result.obstacle = obstacle
                        return None
                    rejected.append(obstacle)
                    break
                has_room = trial.fault or len(idle) < _MOST_IDLE_TRIALS
                if not self.is_fixed and _is_idle(trial) and has_room:
                    idle.append(trial)
                    break
                result.trials.append(trial)
                if trial.fault:
                    return guess
            else:
                return guess
            if self.is_fixed or sum(is_refusal(each.error) for each in rejected) >= _MOST_REFUSALS:
                break
        # Sizes that were merely too small must not be what the lowering is blamed for.
        result.trials = result.trials or [x for x in idle if not (x.fault and rejected)][:1]
        result.obstacle = None if result.trials else rejected[0]
        return None

    def _inputs(self, guess: Guess, sample: int) -> list[Any]:
        guess = guess._replace(keeps_names=self.comparison.candidate.is_compiled)
        try:
            return make_inputs(
                self.function, self.given, guess, sample, self.comparison.limits.seed
            )
        except Error as error:
            raise CannotRun(error, is_reference=True) from None

    def _located(self, trial: Trial) -> Trial:
        """A compiled program's outputs may differ where the interpreter's do not."""
        is_explained = not trial.outputs_differ or (trial.fault and trial.is_located)
        if is_explained or trial.compiled_outputs is None:
            return trial
        try:
            fault = self._locator.fault(trial.inputs, trial.compiled_outputs)
        except Error:
            return trial
        is_located = fault is None or fault.op is not self.function
        return replace(
            trial, fault=fault, divergence=fault, is_located=is_located, is_compilers=True
        )

    @cached_property
    def _locator(self) -> FaultLocator:
        return FaultLocator(self.comparison, self._pairs(), self.varying)

    def run_odd_sizes(self, guess: Guess) -> None:
        first, result = self.result.trials[0], self.result
        arrays = [next(arrays_in([value]), None) for value in first.inputs]
        shapes = tuple(() if array is None else array.shape for array in arrays)
        functions = [self.function, self.comparison.candidate.function]
        comparison, work = self.comparison, 0
        if comparison.candidate.is_compiled:  # It is given them all at once, later.
            comparison = comparison._replace(candidate=Side(functions[1]))
        for sample, odd in enumerate(
            odd_shapes(self.ports, shapes, self.given, first.elements, functions)
        ):
            try:
                inputs = self._inputs(guess._replace(shapes=odd), sample)
                trial = diagnose(comparison, inputs, "odd sizes")
            except CannotRun:
                continue
            if _has_no_meaning(trial):
                continue
            (result.trials if trial.fault else result.odd_trials).append(trial)
            if trial.fault or (work := work + max(trial.work, first.work)) > _WORK_FOR_SIZES:
                return

    def run_alone(self, is_hard: bool) -> None:
        result = self.result
        if not all(op.name.startswith(_KNOWN) for op in self.function.body.walk()):
            return
        alone = NodeChecker(self.comparison, self._pairs(), self.varying, is_hard)
        for trial in (*result.trials, *result.odd_trials):
            if not (result.finding or trial.ran.isdisjoint(alone.pending)):
                result.finding = alone.run(trial.inputs)
        result.alone, result.hardened = alone.checked, alone.hardened

    def run_compiled(self) -> None:
        """A compiled program cannot run a node alone, so it gets hard inputs for the whole."""
        result = self.result
        hard = hard_inputs(self.comparison, result.trials[0].inputs, self.varying)
        sets = [trial.inputs for trial in result.odd_trials if not trial.has_empty_values]
        sets += islice(hard, _MOST_COMPILED_HARD_RUNS)
        for trial in map(self._located, diagnose_compiled(self.comparison, sets) if sets else ()):
            if trial.fault:
                result.trials.append(trial)
                return

    def _pairs(self) -> dict[SSAValue, SSAValue]:
        """A guess that a run has shown to be wrong is left out. The outputs need no guess."""
        alignment = self.comparison.alignment
        pairs = {x: y for x, y in alignment.values.items() if not is_constant(x.owner)}
        if alignment.trust is Trust.EXACT:
            return dict(self._outputs()) | pairs
        for trial in (*self.result.trials, *self.result.odd_trials):
            for value in trial.differing:
                pairs.pop(value, None)
        return pairs | dict(self._outputs())

    def _outputs(self) -> Iterator[tuple[SSAValue, SSAValue]]:
        theirs = returned(self.comparison.candidate.function)
        for source, target in zip(returned(self.function), theirs):
            is_fixed = is_constant(source.owner)
            if isinstance(source.owner, Operation) and not is_fixed:
                yield source, target


_KNOWN = ("onnx.", "torch.", "func.")
"""The dialects whose arithmetic is known."""


def _has_no_meaning(trial: Trial) -> bool:
    """Whether odd sizes may have been invalid, although the reference took them.

    They may be too small for the model, or be broadcast by a kernel whose shapes we cannot vet.
    """
    if trial.fault is None or trial.fault.difference.worst:
        return False
    return trial.has_empty_values or isinstance(trial.fault.op, Custom)


def _is_idle(trial: Trial) -> bool:
    """Inputs that are too small leave nothing to compare, or no room for a window."""
    if trial.fault:
        return trial.stops_on_nothing
    return bool(trial.weaknesses) and all(x == "is empty" for x in trial.weaknesses)
