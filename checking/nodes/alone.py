"""Check each node on its own: on the operands that it had in a run, and then on hard values.

A difference is not yet a fault. The lowered ops may rely on a range that earlier nodes guarantee,
as when a Relu after an Exp is dropped. And where values were paired by guessing, a pass may have
moved work into the next node, so the node is tried again together with its users.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects.diagnostics import Error
from ...interpreter.values import describe, is_array
from ..comparing.alignment import Trust
from ..comparing.lockstep import Comparison, Mismatch
from ..inputs.probes import Probe, Prober, boundaries_of
from .hard_inputs import WORK_BUDGET, WORK_OF_A_PROBE, hard_inputs
from .recorder import Recorder, Values
from .runner import NoEvidence, SegmentRunner
from .segments import Cutter, Segment
from .standalone import is_right_by_itself

_MOST_WORK_OF_A_NODE = 3_000_000
_LEAST_RUNS = 5
_LARGEST_PARAMETER = 16
"""Elements. A fixed operand this small, such as a list of axes, makes nodes differ."""
_GROSS = 4
"""A difference of so many times the tolerance cannot have escaped a run of the whole model."""
_SLIGHT = 0.01
"""A relative error below this shows that two values were paired rightly."""
_MOST_DEPTH = 3
"""How many times in a row a node is joined with its users."""


class Finding(NamedTuple):
    mismatch: Mismatch
    segment: Segment
    probe: Probe
    is_hard: bool = True


class _Found(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class NodeChecker:
    """`pairs` maps values of the reference to those of the candidate that agreed with them."""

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
        """The ops of the segments that agreed on their own operands."""
        self.hardened: set[Operation] = set()
        """Those that also agreed on hard values."""
        for segment in [each for each in self.pending.values() if each.is_unchanged]:
            del self.pending[segment.node]
            self.hardened.update(segment.ops)
        structures = {segment.structure for segment in self.pending.values()} if is_hard else ()
        self.work_per_node = min(WORK_BUDGET // max(len(structures), 1), _MOST_WORK_OF_A_NODE)
        self.tried: dict[Hashable, bool] = {}
        """Equal segments get hard values only once. True if any of those could be judged."""
        self.inputs: Sequence[Any] = ()
        self.recorders: list[Recorder] = []
        """The first follows the whole function, and each later one a branch or loop in a probe."""
        self.suspects: list[Finding] = []
        """Nodes that differ grossly, in a branch that only a probe has taken."""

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
            runner = SegmentRunner(self.comparison, segment, self.varying)
            expected = runner.expected(recorded, may_be_open=is_reached)
            actual = runner.actual(recorded)
            mismatch = runner.judge(recorded, expected, actual)
        except (NoEvidence, Error):
            return
        if mismatch:
            finding = Finding(mismatch, segment, Probe("its own operands", recorded), False)
            if not runner.is_gross(expected, actual, _GROSS):
                self._confirm(finding, runner)
            elif not is_reached:
                self.suspects.append(finding)
            # Otherwise the whole run would have shown it, so the segment was cut wrongly.
            return
        self.checked.update(segment.reference.ops)
        if self.is_hard:
            key = segment.structure, tuple(self._operand_key(x, recorded[x]) for x in segment.given)
            if key not in self.tried or self._has_pending_inside(segment):
                self.tried[key] = self._try_hard_values(runner, recorded)
            if self.tried[key]:
                self.hardened.update(segment.reference.ops)

    def _operand_key(self, value: SSAValue, content: Any) -> Hashable:
        is_parameter = (
            value not in self.varying and is_array(content) and content.size <= _LARGEST_PARAMETER
        )
        return value in self.varying, describe(content), content.tobytes() if is_parameter else None

    def _has_pending_inside(self, segment: Segment) -> bool:
        return bool(segment.node.regions) and any(op in self.pending for op in segment.ops)

    def _try_hard_values(self, runner: SegmentRunner, recorded: Values) -> bool:
        """Whether the results of any probe could be judged."""
        runner.tighten_limits()
        runs, counted = (
            max(self.work_per_node // (runner.cost + WORK_OF_A_PROBE), _LEAST_RUNS),
            False,
        )
        for probe in islice(self._probes(runner.segment, recorded), runs):
            with suppress(NoEvidence):
                if finding := self._try(runner, probe):
                    self._confirm(finding, runner)
                    break
                counted = True
        return counted

    def _probes(self, segment: Segment, recorded: Values) -> Iterator[Probe]:
        alike: dict[SSAValue, list[SSAValue]] = {}
        for value in segment.given:
            if value in self.varying:
                alike.setdefault(self.pairs.get(value, value), []).append(value)
        boundaries = boundaries_of([*segment.reference.ops, *segment.candidate.ops])
        seed = self.comparison.limits.seed
        return Prober(segment.ops, list(alike.values()), recorded, boundaries, seed).probes()

    def _try(self, runner: SegmentRunner, probe: Probe) -> Finding | None:
        """Raises `NoEvidence`. The nodes in a branch are examined when a probe first takes it."""
        segment, known = runner.segment, len(self.suspects)
        inner = None
        if self._has_pending_inside(segment):
            inner = Recorder(self.pending, self._examine, self.recorders[-1].latest)
            self.recorders.append(inner)
        try:
            expected = runner.expected(probe.values, recorder=inner)
        finally:
            if inner:
                self.recorders.pop()
        if (mismatch := runner.judge(probe.values, expected, runner.actual(probe.values))) is None:
            return None
        finding = Finding(mismatch, segment, probe)
        if culprits := self.suspects[known:]:
            self._confirm(finding, runner, culprits[0])
            return None
        return finding

    def _confirm(
        self, finding: Finding, runner: SegmentRunner, culprit: Finding | None = None
    ) -> None:
        """Raises `_Found`, unless the difference cannot reach an output of the function."""
        if finding.is_hard and self._may_assume_a_range(finding, runner):
            if (reached := self._on_hard_inputs(runner)) is None:
                return
            finding, culprit = reached, None
        if self.comparison.alignment.trust is Trust.EXACT or not self._is_undone_by_users(finding):
            raise _Found(culprit or finding)

    def _may_assume_a_range(self, finding: Finding, runner: SegmentRunner) -> bool:
        """Whether the lowered ops may rely on a range that earlier nodes guarantee."""
        segment, transformation = finding.segment, self.comparison.transformation
        if segment.is_dropped:
            return True
        if transformation is None:
            return False
        if transformation.pairs is not None:
            ours = Cutter(self.comparison.reference.function, transformation.pairs, self.varying)
            if not (own := ours.segment(segment.node)) or own.structure != segment.structure:
                return False
        return is_right_by_itself(runner, finding.probe.values, transformation.transform)

    def _on_hard_inputs(self, runner: SegmentRunner) -> Finding | None:
        """A difference on operands that the earlier nodes compute from hard inputs."""
        comparison, found = self.comparison, list[Finding]()
        pending: dict[Operation, Segment] = {}

        def examine(segment: Segment, values: Values) -> None:
            with suppress(NoEvidence):
                if mismatch := runner.judge(values, runner.expected(values), runner.actual(values)):
                    found.append(Finding(mismatch, segment, Probe("what hard inputs give", values)))
            pending.clear()

        for inputs in hard_inputs(comparison, self.inputs, self.varying):
            pending[runner.segment.node] = runner.segment
            with suppress(Error):
                Recorder(pending, examine).follow(comparison.reference, runner.limits, inputs, None)
            if found:
                return found[0]
        return None

    def _is_undone_by_users(self, finding: Finding) -> bool:
        """Whether every user of the node agrees when it runs together with the node."""
        results = finding.segment.reference.results
        users = [use.operation for value in results for use in value.uses]
        is_output = any(user.parent and user.parent.last_op is user for user in users)
        is_slight = finding.mismatch.difference.share < _SLIGHT
        if is_output or is_slight or self.depth == _MOST_DEPTH:
            return False
        pairs = {source: target for source, target in self.pairs.items() if source not in results}
        of_users = _UsersChecker(self.comparison, pairs, self.varying, finding, self.depth + 1)
        nodes = list(of_users.pending)
        if of_users.run(self.inputs) or not nodes or not of_users.agreed.issuperset(nodes):
            return False
        for node in of_users.checked:
            self.pending.pop(node, None)
        self.checked |= of_users.checked
        self.hardened |= of_users.hardened
        return True


class _UsersChecker(NodeChecker):
    """Checks the users of a node that differs, each in one segment with that node."""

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

    def _try_hard_values(self, runner: SegmentRunner, recorded: Values) -> bool:
        with suppress(NoEvidence):
            first = self.first._replace(values={**recorded, **self.first.values})
            if finding := self._try(runner, first):
                self._confirm(finding, runner)
            else:
                super()._try_hard_values(runner, recorded)
            self.agreed.add(runner.segment.node)
        return runner.segment.node in self.agreed

    def _operand_key(self, value: SSAValue, content: Any) -> Hashable:
        return object()  # Each node has to agree for itself.

    def _confirm(
        self, finding: Finding, runner: SegmentRunner, culprit: Finding | None = None
    ) -> None:
        if not self._is_undone_by_users(finding):
            raise _Found(finding)
