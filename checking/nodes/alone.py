"""Check each node on its own: on the values that it had, and then on hard ones."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ...dialects.diagnostics import Error
from ...interpreter.values import describe, is_array
from ..comparing.alignment import Trust
from ..comparing.lockstep import Comparison, Mismatch
from ..comparing.sides import Run, Side
from ..inputs.probes import Probe, Prober, landmarks_of
from .benches import Bench, NoEvidence, Recorder, Values, is_open
from .segments import Cutter, Segment
from .standalone import is_right_by_itself

_WORK = 20_000_000
"""Elements that the hard values of all nodes may come to, if each gets its least runs."""
_MOST_WORK_OF_A_NODE = 3_000_000
_WORK_OF_A_PROBE = 20_000
_LEAST_RUNS = 5
_SMALL = 16
_SURELY_SEEN = 4
"""Times the tolerance of a whole run, which may excuse a little more than that tolerance."""
_SLIGHT = 0.01
"""A value that is off by less is surely the counterpart, and not one on the way to it."""
_MOST_WIDENINGS = 3


class Finding(NamedTuple):
    mismatch: Mismatch
    segment: Segment
    probe: Probe
    is_hard: bool = True


class _Found(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class Alone:
    """`pairs` are the values whose counterparts the runs of the whole have borne out."""

    depth = 0

    def __init__(
        self,
        comparison: Comparison,
        pairs: Mapping[SSAValue, SSAValue],
        varying: Collection[SSAValue],
        is_hard: bool,
    ) -> None:
        self.comparison, self.pairs, self.varying = comparison, pairs, varying
        self.is_hard = is_hard
        function = comparison.reference.function
        self.pending = Cutter(function, pairs, varying).segments()
        self.checked: set[Operation] = set()
        """The ops that ran in a segment, which was seen to agree."""
        self.hardened: set[Operation] = set()
        """Those that did so on hard values."""
        for segment in [each for each in self.pending.values() if each.is_unchanged]:
            del self.pending[segment.node]
            self.hardened.update(segment.ops)
        structures = {segment.structure for segment in self.pending.values()} if is_hard else ()
        self.share = min(_WORK // max(len(structures), 1), _MOST_WORK_OF_A_NODE)
        self.tried: dict[Hashable, bool] = {}
        self.inputs: Sequence[Any] = ()
        self.recorders: list[Recorder] = []
        """The innermost last. All but the first watch a branch or a body that runs by itself."""
        self.suspects: list[Finding] = []
        """Nodes that plainly differ, in a branch that no run of the whole has taken."""

    def run(self, inputs: Sequence[Any]) -> Finding | None:
        """Check the nodes that `inputs` reach, and that have not been checked."""
        self.inputs, self.recorders = inputs, [Recorder(self.pending, self._examine)]
        try:
            if self.pending:
                self.recorders[0].follow(
                    self.comparison.reference, self.comparison.limits, inputs, "nodes alone"
                )
        except _Found as found:
            return found.finding
        except Error:  # Only another runtime can run the reference.
            pass
        return None

    def _examine(self, segment: Segment, recorded: Values) -> None:
        is_reached = len(self.recorders) == 1
        del self.pending[segment.node]
        try:
            bench = Bench(self.comparison, segment, self.varying)
            expected = bench.expected(recorded, may_be_open=is_reached)
            actual = bench.actual(recorded)
            mismatch = bench.judge(recorded, expected, actual)
        except (NoEvidence, Error):
            return
        if mismatch:
            finding = Finding(mismatch, segment, Probe("its own operands", recorded), False)
            if not bench.is_gross(expected, actual, _SURELY_SEEN):
                self._weigh(finding, bench)
            elif not is_reached:
                self.suspects.append(finding)
            # Otherwise the run of the whole has judged it, so the ops were not cut out right.
            return
        self.checked.update(segment.reference.ops)
        if self.is_hard:
            key = segment.structure, tuple(self._likeness(x, recorded[x]) for x in segment.given)
            if key not in self.tried or self._has_pending_inside(segment):
                self.tried[key] = self._harden(bench, recorded)
            if self.tried[key]:
                self.hardened.update(segment.reference.ops)

    def _likeness(self, value: SSAValue, content: Any) -> Hashable:
        is_setting = value not in self.varying and is_array(content) and content.size <= _SMALL
        return value in self.varying, describe(content), content.tobytes() if is_setting else None

    def _has_pending_inside(self, segment: Segment) -> bool:
        return bool(segment.node.regions) and any(op in self.pending for op in segment.ops)

    def _harden(self, bench: Bench, recorded: Values) -> bool:
        """Whether any hard values were evidence."""
        bench.tighten_limits()
        runs, counted = max(self.share // (bench.cost + _WORK_OF_A_PROBE), _LEAST_RUNS), False
        for probe in islice(self._probes(bench.segment, recorded), runs):
            with suppress(NoEvidence):
                if finding := self._try(bench, probe):
                    self._weigh(finding, bench)
                    break
                counted = True
        return counted

    def _probes(self, segment: Segment, recorded: Values) -> Iterator[Probe]:
        alike: dict[SSAValue, list[SSAValue]] = {}
        for value in segment.given:
            if value in self.varying:
                alike.setdefault(self.pairs.get(value, value), []).append(value)
        landmarks = landmarks_of([*segment.reference.ops, *segment.candidate.ops])
        seed = self.comparison.limits.seed
        return Prober(segment.ops, list(alike.values()), recorded, landmarks, seed).probes()

    def _try(self, bench: Bench, probe: Probe) -> Finding | None:
        """Raises `NoEvidence`. The nodes in a branch are examined when a probe first takes it."""
        segment, known = bench.segment, len(self.suspects)
        inner = None
        if self._has_pending_inside(segment):
            inner = Recorder(self.pending, self._examine, self.recorders[-1].latest)
            self.recorders.append(inner)
        try:
            expected = bench.expected(probe.values, recorder=inner)
        finally:
            if inner:
                self.recorders.pop()
        if (mismatch := bench.judge(probe.values, expected, bench.actual(probe.values))) is None:
            return None
        finding = Finding(mismatch, segment, probe)
        if culprits := self.suspects[known:]:
            self._weigh(finding, bench, culprits[0])
            return None
        return finding

    def _weigh(self, finding: Finding, bench: Bench, culprit: Finding | None = None) -> None:
        """Raises `_Found`, unless the difference cannot show in the function."""
        if finding.is_hard and self._may_rest_on_context(finding, bench):
            if (reached := self._reached(bench)) is None:
                return
            finding, culprit = reached, None
        if self.comparison.alignment.trust is Trust.EXACT or not self._is_undone(finding):
            raise _Found(culprit or finding)

    def _may_rest_on_context(self, finding: Finding, bench: Bench) -> bool:
        """The ops may be right only for the values that the nodes before them can give."""
        segment, maker = finding.segment, self.comparison.maker
        if segment.is_dropped:
            return True
        if maker is None:
            return False
        if maker.pairs is not None:
            ours = Cutter(self.comparison.reference.function, maker.pairs, self.varying)
            if not (own := ours.segment(segment.node)) or own.structure != segment.structure:
                return False
        return is_right_by_itself(bench, finding.probe.values, maker.transform)

    def _reached(self, bench: Bench) -> Finding | None:
        """A difference on values that hard inputs of the function lead to."""
        comparison, found = self.comparison, list[Finding]()
        pending: dict[Operation, Segment] = {}

        def examine(segment: Segment, values: Values) -> None:
            with suppress(NoEvidence):
                if mismatch := bench.judge(values, bench.expected(values), bench.actual(values)):
                    found.append(Finding(mismatch, segment, Probe("what hard inputs give", values)))
            pending.clear()

        for inputs in hard_inputs(comparison, self.inputs, self.varying):
            pending[bench.segment.node] = bench.segment
            with suppress(Error):
                Recorder(pending, examine).follow(comparison.reference, bench.limits, inputs, None)
            if found:
                return found[0]
        return None

    def _is_undone(self, finding: Finding) -> bool:
        """A guessed counterpart may be a value on the way, which the next ops make right."""
        results = finding.segment.reference.results
        users = [use.operation for value in results for use in value.uses]
        is_output = any(user.parent and user.parent.last_op is user for user in users)
        is_slight = finding.mismatch.difference.share < _SLIGHT
        if is_output or is_slight or self.depth == _MOST_WIDENINGS:
            return False
        pairs = {source: target for source, target in self.pairs.items() if source not in results}
        wider = _Wider(self.comparison, pairs, self.varying, finding, self.depth + 1)
        nodes = list(wider.pending)
        if wider.run(self.inputs) or not nodes or not wider.agreed.issuperset(nodes):
            return False
        for node in wider.checked:
            self.pending.pop(node, None)
        self.checked |= wider.checked
        self.hardened |= wider.hardened
        return True


class _Wider(Alone):
    """The nodes after one that differs, each together with it."""

    def __init__(
        self,
        comparison: Comparison,
        pairs: Mapping[SSAValue, SSAValue],
        varying: Collection[SSAValue],
        finding: Finding,
        depth: int,
    ) -> None:
        super().__init__(comparison, pairs, varying, is_hard=True)
        node, self.first = finding.segment.node, finding.probe
        self.pending = {op: x for op, x in self.pending.items() if node in x.reference.ops}
        self.agreed: set[Operation] = set()
        self.depth = depth

    def _harden(self, bench: Bench, recorded: Values) -> bool:
        with suppress(NoEvidence):
            first = self.first._replace(values={**recorded, **self.first.values})
            if finding := self._try(bench, first):
                self._weigh(finding, bench)
            else:
                super()._harden(bench, recorded)
            self.agreed.add(bench.segment.node)
        return bench.segment.node in self.agreed

    def _likeness(self, value: SSAValue, content: Any) -> Hashable:
        return object()  # Each node has to agree for itself.

    def _weigh(self, finding: Finding, bench: Bench, culprit: Finding | None = None) -> None:
        if not self._is_undone(finding):
            raise _Found(finding)


def hard_inputs(
    comparison: Comparison, inputs: Sequence[Any], varying: Collection[SSAValue]
) -> Iterator[list[Any]]:
    """Hard inputs for the whole function, on which ONNX defines every value."""
    function: FuncOp = comparison.reference.function
    ops = list(function.body.walk())
    landmarks = landmarks_of([function, comparison.candidate.function])
    free = [[argument] for argument in function.args if argument in varying]
    recorded = dict[SSAValue, Any](zip(function.args, inputs))
    limits = comparison.limits._replace(max_trips=min(comparison.limits.max_trips, 1000))
    side, work = Side(function), 0
    for probe in Prober(ops, free, recorded, landmarks, limits.seed).probes():
        made = [probe.values[argument] for argument in function.args]
        run = Run(side, limits)
        with suppress(Error):
            if not any(is_open(step, varying) for step in run.steps(made)):
                yield made
        if (work := work + run.work + _WORK_OF_A_PROBE) > _WORK:
            return
