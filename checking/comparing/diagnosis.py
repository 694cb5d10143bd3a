"""Compare two sides on one set of inputs, and tell a fault from amplified rounding."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects import dtypes
from ...dialects.captures import needed_values
from ...dialects.diagnostics import Error
from ...dialects.functions import outputs_of
from ...interpreter.values import arrays_in
from ...targets.protocol import Crashed
from ..graphs import is_random, returned, upstream
from .alignment import Trust
from .lockstep import CannotRun, Comparison, Lockstep, Mismatch, Mode, Outcome
from .sides import Run, Side, finish
from .tolerance import SAME, Difference, Tolerance, as_numbers, compare, failure, without_repeats


@dataclass
class Trial:
    """What one set of inputs showed."""

    inputs: Sequence[Any]
    outputs: list[Difference]
    weaknesses: list[str | None]
    """For each output, why its agreeing proves little."""
    ratios: dict[Operation, float]
    divergence: Mismatch | None
    """The first value to differ when each side runs by itself."""
    shared_draws: int
    fault: Mismatch | None = None
    is_located: bool = True
    """False if the fault is only known to be at its op or somewhere before."""
    doubt: Mismatch | None = None
    """A value that differs from its guessed counterpart, though all outputs agree."""
    stops_on_nothing: bool = False
    """Whether the candidate stopped where the reference made an empty tensor."""
    has_empty_values: bool = False
    errors: dict[Operation, float] = field(default_factory=dict[Operation, float])
    """Each compared op's largest error, as a share of its largest value."""
    differing: set[SSAValue] = field(default_factory=set[SSAValue])
    """The values that are not what was guessed to be their counterparts."""
    ran: set[Operation] = field(default_factory=set[Operation])
    elements: int = 0
    work: int = 0
    compiled_outputs: Sequence[Any] | None = None
    is_compilers: bool = False
    """Whether only the compiled program differs."""
    nan_shares: Sequence[float] = ()
    """For each output, the share of its elements that are NaN in the reference."""

    @property
    def outputs_differ(self) -> bool:
        return any(output.is_wrong for output in self.outputs)


def diagnose(comparison: Comparison, inputs: Sequence[Any], task: str = "checking") -> Trial:
    """Raises `CannotRun`."""
    lockstep = Lockstep(comparison, Mode.FREE, inputs)
    free = lockstep.run(task)
    stepped = _compare_outputs(comparison, free)
    whole, outputs = _compare_whole_runs(comparison, inputs, free)
    weaknesses = [_weakness(value, comparison.tolerance) for value in free.expected]
    for index in _undetermined(comparison, free):
        if stepped[index].is_wrong and free.actual is not None:
            stepped[index] = SAME
            weaknesses[index] = "follows from random numbers and was not compared"
    first = next(iter(free.mismatches.values()), free.crash)
    trial = Trial(inputs, whole or stepped, weaknesses, free.ratios, first, len(free.shared))
    trial.nan_shares = list(map(_nan_share, free.expected))
    trial.stops_on_nothing = free.stops_on_nothing and not free.mismatches
    trial.has_empty_values, trial.errors = free.has_empty_values, free.errors
    trial.differing, trial.ran = set(free.mismatches), set(lockstep.visits)
    trial.elements, trial.work = lockstep.reference.elements, lockstep.reference.work
    trial.compiled_outputs = outputs if comparison.candidate.is_compiled else None
    if trial.outputs_differ or first:
        _replay(comparison, trial)
    if trial.outputs_differ and not trial.fault and not any(x.is_wrong for x in stepped):
        # Only a run of the whole differs, so the fault is in how the model was read or handed on.
        index = next(i for i, output in enumerate(trial.outputs) if output.is_wrong)
        trial.fault, trial.is_located = _at_output(comparison, index, trial.outputs[index]), False
    return trial


def diagnose_compiled(comparison: Comparison, sets: Sequence[Sequence[Any]]) -> Iterator[Trial]:
    """Compare only outputs, for each set of inputs that the lowered text does not reject."""
    side, engine = Side(comparison.reference.function), comparison.candidate.engine
    assert engine and engine.run_whole
    for inputs in sets:
        try:
            actual = engine.run_whole(inputs)
        except Crashed:
            raise
        except Error as error:
            if _takes(comparison, inputs):
                stop = failure(f"it stops on valid inputs: {error.diagnostics[0].message}")
                trial = Trial(inputs, [stop] * len(returned(side.function)), [], {}, None, 0)
                trial.fault = Mismatch(side.function, None, stop)
                yield replace(trial, is_located=False, is_compilers=True)
            continue
        expected = finish(Run(side, comparison.limits).steps(inputs))
        differences = _compare_lists(actual, expected, comparison.tolerance)
        yield Trial(inputs, differences, [], {}, None, 0, compiled_outputs=actual)


def _takes(comparison: Comparison, inputs: Sequence[Any]) -> bool:
    """Whether the candidate runs on the interpreter."""
    side = Side(comparison.candidate.function)
    stored = list(map(side.stored, inputs, side.function.args))
    try:
        finish(Run(side, comparison.limits).steps(stored))
    except Error:
        return False
    return True


def _replay(comparison: Comparison, trial: Trial) -> None:
    trust = comparison.alignment.trust
    if trust is not Trust.EXACT and not trial.outputs_differ:
        if trust is Trust.LIKELY:
            # A change that is undone later would show a second time, where it is undone.
            forced = Lockstep(comparison, Mode.FORCED, trial.inputs).run()
            wrong = list(forced.mismatches.values())
            if len({mismatch.op for mismatch in wrong}) == 1 and not forced.crash:
                trial.fault = wrong[0]
            trial.doubt = None if trial.fault else next(iter(wrong), None)
        return
    _find_fault(comparison, Mode.FORCED if trust is Trust.EXACT else Mode.FORCED_IF_CLOSE, trial)


def _find_fault(comparison: Comparison, mode: Mode, trial: Trial) -> None:
    replay = Lockstep(comparison, mode, trial.inputs).run()
    outputs, results = _compare_outputs(comparison, replay), returned(comparison.reference.function)
    undetermined = _undetermined(comparison, replay)
    wrong = [i for i, output in enumerate(outputs) if output.is_wrong and i not in undetermined]
    mismatches, trial.differing = list(replay.mismatches.values()), set(replay.mismatches)
    if mode is Mode.FORCED_IF_CLOSE or replay.unshared:  # Only what leads to the symptom counts.
        symptoms = needed_values(replay.crash.op) if replay.crash else [results[i] for i in wrong]
        causes = upstream(symptoms, lambda x: x in replay.mismatches or x not in replay.compared)
        mismatches = [mismatch for mismatch in mismatches if mismatch.value in causes]
    trial.fault = next(iter(mismatches), replay.crash)
    if trial.fault is None and wrong:
        trial.fault = _at_output(comparison, wrong[0], outputs[wrong[0]])


def _at_output(comparison: Comparison, index: int, difference: Difference) -> Mismatch:
    """It is at the function if the value is right or no op's, but another is returned."""
    function = comparison.reference.function
    value, name = returned(function)[index], outputs_of(function)[index].name
    is_paired = value in comparison.alignment.values or value in comparison.alignment.folded
    if isinstance(value.owner, Operation) and not is_paired:
        return Mismatch(value.owner, value, difference)
    return Mismatch(function, None, failure(f"output {name!r}: {difference}"))


def _compare_outputs(comparison: Comparison, outcome: Outcome) -> list[Difference]:
    return _compare_lists(outcome.actual, outcome.expected, comparison.tolerance)


def _compare_lists(
    actual: Sequence[Any] | None, expected: Sequence[Any], tolerance: Tolerance
) -> list[Difference]:
    if actual is None:
        return [failure("was not computed")] * len(expected)
    return [compare(one, other, tolerance) for one, other in zip(actual, expected, strict=True)]


def _compare_whole_runs(
    comparison: Comparison, inputs: Sequence[Any], free: Outcome
) -> tuple[list[Difference] | None, list[Any] | None]:
    """Another runtime is also given the whole program, unless that would draw its own numbers.

    Gives the differences and the candidate's outputs.
    """
    sides, values = comparison[:2], [free.expected, free.actual]
    runners = [side.engine and side.engine.run_whole for side in sides]
    if not any(runners) or free.actual is None or free.shared or free.unshared:
        return None, None
    for index, run_whole in enumerate(runners):
        try:
            values[index] = run_whole(inputs) if run_whole else values[index]
        except Error as error:
            raise CannotRun(error, is_reference=index == 0) from None
    return _compare_lists(values[1], values[0] or [], comparison.tolerance), values[1]


def _undetermined(comparison: Comparison, outcome: Outcome) -> list[int]:
    """The outputs that follow from numbers which each side drew for itself."""
    if not outcome.unshared:
        return []
    return [
        index
        for index, result in enumerate(returned(comparison.reference.function))
        if any(
            x.owner in outcome.unshared or _calls_random(x.owner, outcome)
            for x in upstream([result], lambda _: True)
        )
    ]


def _calls_random(op: object, outcome: Outcome) -> bool:
    is_call = isinstance(op, Operation) and op.name == "func.call"
    return is_call and any(is_random(drawn) for drawn in outcome.unshared)


def _nan_share(value: Any) -> float:
    arrays = [without_repeats(x)[0] for x in arrays_in([value]) if x.dtype.kind != "O"]
    count = sum(int(np.count_nonzero(array != array)) for array in arrays)
    return count and count / sum(array.size for array in arrays)


def _weakness(value: Any, tolerance: Tolerance) -> str | None:
    found = [_weakness_of(array, tolerance) for array in arrays_in([value])]
    return found[0] if found and all(found) else None


def _weakness_of(array: Any, tolerance: Tolerance) -> str | None:
    if not array.size:
        return "is empty"
    dtype, several = dtypes.from_numpy(array.dtype), array.size > 1
    (array,) = without_repeats(array)
    if dtype.kind in ("float", "complex"):
        magnitude = np.abs(as_numbers(array))
        if (lost := float(np.mean(~np.isfinite(magnitude)))) > 0.9:
            return f"is {'all' if lost == 1 else 'nearly all'} NaN or infinite"
        largest, atol = magnitude.max(), tolerance.bounds(dtype)[1]
        if largest <= 100 * atol and np.mean(magnitude <= atol) > 0.9:
            return f"is {'all' if largest <= atol else 'nearly all'} within the tolerance of zero"
    if several and not compare(array, np.full_like(array, array.flat[0]), tolerance).is_wrong:
        return "is constant"
    return None
