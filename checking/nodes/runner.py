"""Run both sides of a segment on the same values, and judge the difference."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import repeat
from typing import Any

from xdsl.ir import SSAValue

from ...dialects.diagnostics import Error
from ...dialects.onnx.hints import stored_spec
from ...dialects.specs import spec_of
from ...interpreter import Step
from ...interpreter.values import has_type
from ..arithmetic import Rounding, rounding_of
from ..comparing.alignment import Trust
from ..comparing.lockstep import Comparison, Mismatch, stop_of
from ..comparing.noise import Noise
from ..comparing.open_cases import is_open
from ..comparing.rounding import allowances, last_bits
from ..comparing.sides import Engine, OnEntry, Run, RunnableOps, Side, is_refusal
from ..comparing.tolerance import Difference, compare
from .recorder import Recorder, Values
from .segments import Segment

_LEAST_TRIPS = 100
_MOST_MEMORY = 1 << 30


class NoEvidence(Exception):
    """The reference rejects the values or leaves their result open, or a side hits a limit."""


class SegmentRunner:
    """Runs one segment on either side, for any values of its operands."""

    def __init__(
        self, comparison: Comparison, segment: Segment, varying: Collection[SSAValue]
    ) -> None:
        self.comparison, self.segment, self.varying = comparison, segment, varying
        self.limits = comparison.limits
        self.reference = RunnableOps(Side(comparison.reference.function), *segment.reference)
        self.candidate = RunnableOps(comparison.candidate, *segment.candidate)
        self.is_exact = all(rounding_of(op) is Rounding.EXACT for op in segment.ops)
        self.noise = Noise(segment.ops, is_rough=comparison.candidate.is_compiled)
        self.noisy: RunnableOps | None = None
        self.cost = 0
        """Of the last run of the reference, in elements."""
        self.trips = 0

    def tighten_limits(self) -> None:
        """Other values may keep a loop going, or ask for a huge tensor."""
        trips = min(self.limits.max_trips, max(_LEAST_TRIPS, 2 * self.trips))
        memory = min(self.limits.max_memory, _MOST_MEMORY)
        self.limits = self.limits._replace(max_trips=trips, max_memory=memory)

    def expected(
        self, values: Values, may_be_open: bool = False, recorder: Recorder | None = None
    ) -> list[Any]:
        """Raises `NoEvidence`."""
        on_entry: OnEntry = recorder.note if recorder else lambda keys, values: None
        run = Run(self.reference.side, self.limits, on_entry)

        def see(step: Step) -> None:
            if not may_be_open and is_open(step, self.varying):
                raise NoEvidence
            if recorder:
                recorder.see(step)

        try:
            results = self.reference.run(run, [values[x] for x in self.reference.given], see)
        except Error:
            raise NoEvidence from None
        self.cost, self.trips = run.work, run.resources.trips
        return results

    def actual(self, values: Values) -> list[Any] | Difference:
        """The candidate's results, or why it stopped. Raises `NoEvidence`."""
        side, given = self.candidate.side, [values[x] for x in self.segment.sources]
        run = Run(side, self.limits._replace(max_trips=4 * self.limits.max_trips))
        try:
            made = self.candidate.run(run, list(map(side.stored, given, self.candidate.given)))
            return list(map(side.restored, made, self.segment.reference.results))
        except Error as error:
            if is_refusal(error):
                raise NoEvidence from None
            return stop_of(run, error)

    def judge(
        self, values: Values, expected: Sequence[Any], actual: Sequence[Any] | Difference
    ) -> Mismatch | None:
        """The first result whose difference rounding cannot explain. Raises `NoEvidence`."""
        segment, tolerance = self.segment, self.comparison.tolerance
        if isinstance(actual, Difference):
            if not self._has_declared_types(expected):
                raise NoEvidence
            return Mismatch(segment.node, None, actual)
        found: Mismatch | None = None
        for allowed in self._allowances(values, expected):
            differences = map(compare, actual, expected, repeat(tolerance), allowed)
            results = zip(segment.reference.results, differences)
            wrong = (Mismatch(segment.node, value, x) for value, x in results if x.is_wrong)
            if (found := next(wrong, None)) is None or found.difference.worst is None:
                break
        return found

    def _has_declared_types(self, expected: Sequence[Any]) -> bool:
        """Other tools trust the sizes that a model declares, so their text may have them."""
        if self.comparison.alignment.trust is Trust.EXACT:
            return True
        pairs = zip(self.segment.reference.results, self.segment.candidate.results, expected)
        for source, target, result in pairs:
            specs = [spec for spec in (stored_spec(source), spec_of(target.type)) if spec]
            if len(specs) == 2 and not any(has_type(result, spec) for spec in specs):
                return False
        return True

    def _allowances(self, values: Values, expected: Sequence[Any]) -> Iterator[Sequence[Any]]:
        """The cheapest first."""

        def run(engine: Engine) -> list[Any]:
            side = Side(self.reference.side.function, engine)
            self.noisy = self.noisy or RunnableOps(side, *self.segment.reference)
            given = [values[value] for value in self.reference.given]
            return self.noisy.run(Run(self.noisy.side, self.limits), given)

        yield [0.0] * len(expected)
        if not self.is_exact:
            yield [last_bits(result) for result in expected]
        yield from allowances(run, self.noise, self.segment.ops, expected)

    def is_gross(
        self, expected: Sequence[Any], actual: Sequence[Any] | Difference, times: float = 1
    ) -> bool:
        """Whether the difference is so many `times` the tolerance of a whole run."""
        if isinstance(actual, Difference):
            return True
        tolerance = self.comparison.tolerance
        return any(compare(*pair, tolerance).ratio > times for pair in zip(actual, expected))
