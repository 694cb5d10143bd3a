"""How many digits a changed model keeps, at each output and each layer."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, cast

import ml_dtypes
import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from ..dialects import dtypes
from ..dialects.diagnostics import Error
from ..dialects.functions import Port, inputs_of, outputs_of
from ..dialects.specs import tensor_spec
from ..interpreter import Step
from ..interpreter.values import Array, arrays_in, describe, is_array
from .comparing.layer_pairs import LayerPair, layer_pairs
from .comparing.sides import Limits, Run, Side, finish, is_refusal
from .comparing.tolerance import as_numbers
from .inputs.making import make_inputs
from .inputs.sizes import guesses
from .ports import misplaced_name

Runner = Callable[[Sequence[Any]], list[Any]]
_MOST_GUESSES = 24


@dataclass
class Closeness:
    """Sums over all the elements that were compared, in every run."""

    signal: float = 0.0
    energy: float = 0.0
    product: float = 0.0
    noise: float = 0.0
    largest_error: float = 0.0
    elements: int = 0
    lost: int = 0
    """Elements that are a NaN or an infinity on one side, and something else on the other."""

    def add(self, expected: Array, actual: Array) -> None:
        ours, theirs = (_as_reals(array) for array in (expected, actual))
        is_finite = np.isfinite(ours) & np.isfinite(theirs)
        is_same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        self.lost += int(np.count_nonzero(~is_finite & ~is_same))
        ours, theirs = ours[is_finite], theirs[is_finite]
        with np.errstate(over="ignore"):
            error = theirs - ours
            self.signal += float(ours @ ours)
            self.energy += float(theirs @ theirs)
            self.product += float(ours @ theirs)
            self.noise += float(error @ error)
        self.largest_error = max(self.largest_error, float(np.abs(error).max(initial=0)))
        self.elements += is_finite.size

    @property
    def cosine(self) -> float:
        if self.lost or not self.noise:
            return math.nan if self.lost else 1.0
        return self.product / (math.sqrt(self.signal) * math.sqrt(self.energy) or math.inf)

    @property
    def snr(self) -> float:
        """The signal-to-noise ratio in decibels, of which 20 are one decimal digit."""
        if self.lost or (self.noise and not self.signal):
            return -math.inf
        return 10 * (math.log10(self.signal) - math.log10(self.noise)) if self.noise else math.inf


def _as_reals(array: Array) -> Array:
    numbers = np.ravel(as_numbers(array))
    is_complex = numbers.dtype.kind == "c"
    return numbers.astype(np.complex128 if is_complex else np.float64).view(np.float64)


@dataclass(eq=False)
class LayerAccuracy:
    pair: LayerPair
    so_far: Closeness = field(default_factory=Closeness)
    """With the errors of all the layers before it."""
    alone: Closeness = field(default_factory=Closeness)
    """When it is given the reference's own operands."""


@dataclass
class Accuracy:
    outputs: dict[str, Closeness]
    layers: list[LayerAccuracy]
    made_up: list[str]
    """The inputs that were not given."""
    runs: int = 0

    def worst_layers(self) -> list[LayerAccuracy]:
        """Those that lose anything, by what they lose alone."""
        lossy = (layer for layer in self.layers if layer.alone.snr < math.inf)
        return sorted(lossy, key=lambda layer: layer.alone.snr)


def measure_accuracy(
    reference: FuncOp,
    candidate: FuncOp | None,
    given: Mapping[str, Any],
    samples: int,
    limits: Limits,
    run_candidate: Runner | None = None,
) -> Accuracy:
    """The layers run on the interpreter. The outputs come from `run_candidate`, if it is given.

    Without a `candidate` only the outputs are compared.
    """
    layers = [LayerAccuracy(x) for x in layer_pairs(reference, candidate)] if candidate else []
    candidate = candidate or reference
    for kind, ports in (("inputs", inputs_of), ("outputs", outputs_of)):
        if (found := len(ports(candidate))) != (wanted := len(ports(reference))):
            raise Error(f"the changed model has {found} {kind} instead of {wanted}")
    if fault := misplaced_name(reference, candidate, may_reorder=True):
        raise Error(f"the changed model {fault}")
    made_up = [port.name for port in inputs_of(reference) if port.name not in given]
    accuracy = Accuracy({port.name: Closeness() for port in outputs_of(reference)}, layers, made_up)
    side, kept = Side(candidate), {layer.pair.reference for layer in layers}
    runs = _reference_runs(reference, given, kept, limits)
    for inputs, values, expected in islice(runs, samples if made_up else 1):
        inputs = _paired(inputs, inputs_of(reference), inputs_of(candidate))
        inputs = list(map(_converted, inputs, inputs_of(candidate)))
        actual = _run_layers(side, inputs, values, layers, limits, is_alone=False)
        _run_layers(side, inputs, values, layers, limits, is_alone=True)
        actual = run_candidate(inputs) if run_candidate else actual
        actual = _paired(actual, outputs_of(candidate), outputs_of(reference))
        for port, ours, theirs in zip(outputs_of(reference), expected, actual):
            _compare_output(accuracy.outputs[port.name], port.name, ours, theirs)
        accuracy.runs += 1
    accuracy.layers = [layer for layer in layers if layer.so_far.elements]
    return accuracy


def _reference_runs(
    function: FuncOp, given: Mapping[str, Any], kept: set[SSAValue], limits: Limits
) -> Iterator[tuple[list[Any], dict[SSAValue, Any], list[Any]]]:
    """The inputs, inner values and outputs of each. Sizes are guessed until they fit."""
    side, sample, failures = Side(function), 0, list[Error]()
    values: dict[SSAValue, Any] = {}

    def keep(step: Step) -> None:
        values.update((x, y) for x, y in zip(step.op.results, step.results) if x in kept)

    for guess in islice(guesses(function, inputs_of(function), limits.seed), _MOST_GUESSES):
        try:
            while True:
                # Every third sample is made of quarters, which any narrow type holds exactly.
                inputs = make_inputs(function, given, guess, 3 * sample, limits.seed)
                outputs = finish(Run(side, limits).steps(inputs, "reference"), keep)
                is_guessed = len(given) < len(function.args)
                if is_guessed and not all(x.size for x in arrays_in([*values.values(), *outputs])):
                    failures.append(Error("inputs that are made up leave nothing to compare"))
                    break
                yield inputs, values, outputs
                sample += 1
        except Error as error:
            failures.append(error)
            if is_refusal(error) or len(given) == len(function.args):
                break
    raise failures[0]


def _paired(values: Sequence[Any], ports: Sequence[Port], others: Sequence[Port]) -> list[Any]:
    """In the order of `others`, if both have the same names."""
    named = {port.name: value for port, value in zip(ports, values)}
    names = [port.name for port in others]
    return [named[name] for name in names] if named.keys() == set(names) else list(values)


def _converted(value: Any, port: Port) -> Any:
    if is_array(value) and (dtype := tensor_spec(port.type).dtype) and dtype.is_float:
        with np.errstate(over="ignore"):
            return value.astype(dtype.numpy, copy=False)
    return value


def _run_layers(
    side: Side,
    inputs: Sequence[Any],
    expected: Mapping[SSAValue, Any],
    layers: Sequence[LayerAccuracy],
    limits: Limits,
    is_alone: bool,
) -> list[Any]:
    run, layer_of = Run(side, limits), {layer.pair.candidate: layer for layer in layers}

    def compare(step: Step) -> None:
        for value, actual in zip(step.op.results, step.results):
            if (layer := layer_of.get(value)) is None:
                continue
            ours, coding = expected[layer.pair.reference], layer.pair.coding
            if not (is_array(actual) and _is_float(ours) and ours.shape == actual.shape):
                continue
            closeness = layer.alone if is_alone else layer.so_far
            closeness.add(ours, coding.decoded(actual) if coding else actual)
            if is_alone:
                with np.errstate(all="ignore"):
                    exact = coding.encoded(ours, actual) if coding else ours.astype(actual.dtype)
                # What the narrow type cannot hold would spoil every later layer.
                run.replace(value, exact if coding else _saturated(exact, ours))

    holder = side.holder.for_one_run()
    return holder.outputs(finish(run.steps(holder.arguments(inputs), "comparing"), compare))


def _is_float(value: Any) -> bool:
    return is_array(value) and dtypes.from_numpy(value.dtype).is_float


def _saturated(narrow: Array, wide: Array) -> Array:
    overflows = np.isfinite(wide) & ~np.isfinite(narrow)
    if not overflows.any():
        return narrow
    most = float(cast("Any", ml_dtypes).finfo(narrow.dtype).max)
    return np.where(overflows, np.clip(wide, -most, most), wide).astype(narrow.dtype)


def _compare_output(closeness: Closeness, name: str, expected: Any, actual: Any) -> None:
    ours, theirs = list(arrays_in([expected])), list(arrays_in([actual]))
    if [array.shape for array in ours] != [array.shape for array in theirs]:
        raise Error(f"output {name!r} is {describe(actual)} instead of {describe(expected)}")
    for one, other in zip(ours, theirs):
        if one.dtype.kind == "O":  # A label is right or wrong.
            one, other = np.ones(one.shape), np.asarray(one == other, float)
        closeness.add(one, other)
