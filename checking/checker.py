"""Check a candidate against its reference on several sets of inputs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ..dialects.diagnostics import Error
from ..dialects.functions import inputs_of, outputs_of
from ..interpreter.values import describe
from ..support.limits import SAMPLES
from .diagnosis import Trial, diagnose
from .input_sizes import Guess, guesses
from .inputs import make_inputs
from .lockstep import CannotRun, Comparison
from .sides import is_refusal

Verdict = Literal["agree", "rounding", "fault", "unchecked"]
_MOST_REFUSALS = 2
_MOST_IDLE_TRIALS = 6


@dataclass
class Result:
    comparison: Comparison
    trials: list[Trial] = field(default_factory=list[Trial])
    """The last one has the fault, if there is one."""
    obstacle: CannotRun | None = None
    """Why there is no trial, or why the candidate could not be run."""

    @property
    def verdict(self) -> Verdict:
        if self.trials and self.trials[-1].fault:
            return "fault"
        if self.obstacle:
            return "unchecked"
        return "rounding" if any(trial.outputs_differ for trial in self.trials) else "agree"

    @property
    def telling(self) -> Trial | None:
        """The trial that shows most."""

        def weight(trial: Trial) -> tuple[bool, bool, float]:
            return bool(trial.fault), trial.outputs_differ, max(trial.ratios.values(), default=0)

        return max(self.trials, key=weight, default=None)

    def weak_outputs(self) -> dict[str, str]:
        """For the outputs that were weak on all inputs, why."""
        ports = outputs_of(self.comparison.reference.function)
        reasons = zip(*(trial.weaknesses for trial in self.trials))
        return {port.name: found[0] for port, found in zip(ports, reasons) if all(found)}


def check(comparison: Comparison, given: Mapping[str, Any] = {}, samples: int = SAMPLES) -> Result:
    """Inputs that are not `given` are made up, in other sizes if the reference rejects them."""
    function, seed = comparison.reference.function, comparison.limits.seed
    ports, result = inputs_of(function), Result(comparison)
    is_fixed = all(port.name in given for port in ports)
    idle: list[Trial] = []
    rejected: list[CannotRun] = []
    tried: set[tuple[object, ...]] = set()
    for guess in guesses(function, ports, seed):
        while len(result.trials) < (1 if is_fixed else samples):
            sample = len(result.trials)
            try:
                inputs = _inputs(comparison, given, guess, sample)
                if (key := (sample, guess.tameness, *map(describe, inputs))) in tried:
                    break
                tried.add(key)
                trial = diagnose(comparison, inputs)
            except CannotRun as obstacle:
                if not obstacle.is_reference:
                    result.obstacle = obstacle
                    return result
                rejected.append(obstacle)
                break
            if not is_fixed and _is_idle(trial) and (trial.fault or len(idle) < _MOST_IDLE_TRIALS):
                idle.append(trial)
                break
            result.trials.append(trial)
            if trial.fault:
                return result
        else:
            return result
        if is_fixed or sum(is_refusal(each.error) for each in rejected) >= _MOST_REFUSALS:
            break
    # Sizes that were merely too small must not be what the lowering is blamed for.
    result.trials = result.trials or [x for x in idle if not (x.fault and rejected)][:1]
    result.obstacle = None if result.trials else rejected[0]
    return result


def _inputs(
    comparison: Comparison, given: Mapping[str, Any], guess: Guess, sample: int
) -> list[Any]:
    try:
        function, seed = comparison.reference.function, comparison.limits.seed
        return make_inputs(function, given, guess, sample, seed)
    except Error as error:
        raise CannotRun(error, is_reference=True) from None


def _is_idle(trial: Trial) -> bool:
    """Inputs that are too small leave nothing to compare, or no room for a window."""
    if trial.fault:
        return trial.stops_on_nothing
    return bool(trial.weaknesses) and all(x == "is empty" for x in trial.weaknesses)
