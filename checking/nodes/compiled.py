"""Find the node that a compiler gets wrong, though its program can only be run whole.

The function is compiled again with each node's result as an output. A node is then judged on the
compiled program's own operands, so that an error which is only handed on is not blamed.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.diagnostics import Error
from ...dialects.functions import outputs_of
from ...dialects.specs import tensor_spec
from ..arithmetic import dtype_of
from ..comparing.lockstep import Comparison, Mismatch
from ..comparing.tolerance import compare, failure
from ..graphs import returned, root_of, slice_of
from .recorder import Recorder, Values
from .runner import NoEvidence, SegmentRunner
from .segments import Cutter, Segment, varying_values
from .slices import Slice

_Judge = Callable[[SegmentRunner, Values], Mismatch | None]
_MOST_RECOMPILED = 4
_GROSS = 30
"""Times the tolerance. Amplified rounding does not jump so far at one node."""


class FaultLocator:
    """Compiles the function with inner values as outputs, and keeps each program for reuse."""

    def __init__(
        self,
        comparison: Comparison,
        pairs: Mapping[SSAValue, SSAValue],
        varying: Collection[SSAValue],
    ) -> None:
        self.comparison, self.varying = comparison, varying
        function, body = comparison.reference.function, comparison.candidate.function.body.block
        self.pairs = {
            source: target
            for source, target in pairs.items()
            if source in function.args or _can_be_output(source, target, body)
        }
        # Even from inputs that are given, the program may compute other values than the reference.
        segments = Cutter(function, self.pairs, varying_values(function, ())).segments()
        self.segments = {op: x for op, x in segments.items() if op.parent_op() is function}
        inner = self.pairs.keys() - function.args
        used = (x for each in self.segments.values() for x in each.given + each.reference.results)
        self.exposed = [x for x in dict.fromkeys(used) if x in inner]
        self._compiled = cache(self._compile)

    def _compile(self, exposed: tuple[SSAValue, ...], keeps_outputs: bool) -> Any:
        candidate, copies = self.comparison.candidate, dict[SSAValue, SSAValue]()
        root = root_of(candidate.function)
        twins = dict(zip(root.walk(), root.clone(copies).walk()))
        function = twins[candidate.function]
        assert isinstance(function, FuncOp) and candidate.engine and candidate.engine.compile
        end, outputs = function.body.block.last_op, returned(function) if keeps_outputs else []
        assert end is not None
        end.operands = [*(copies[self.pairs[source]] for source in exposed), *outputs]
        function.res_attrs = None
        function.update_function_type()
        return candidate.engine.compile(function)

    def fault(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> Mismatch | None:
        """None if `outputs` differ by rounding alone. Raises `Error` if that cannot be told.

        A fault that is no node's is put at the function.
        """
        with suppress(Error):
            inner = dict(zip(self.exposed, self._compiled(tuple(self.exposed), True)(inputs)))
            if found := self._first_wrong(inputs, inner):
                return found
            if self._are_inner_values(outputs, inner):
                return None
        # With so many outputs it does not compile, or fuses less and so loses the fault.
        with suppress(Error):
            if found := self._by_bisection(inputs):
                return found
        return self._at_outputs(inputs, outputs)

    def _are_inner_values(self, outputs: Sequence[Any], inner: Values) -> bool:
        """Whether each output is a node's result, which has been judged."""
        results, tolerance = returned(self.comparison.reference.function), self.comparison.tolerance
        return all(
            value in inner and not compare(inner[value], output, tolerance).is_wrong
            for value, output in zip(results, outputs)
        )

    def _at_outputs(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> Mismatch | None:
        """Judges the whole function as if it were one node."""
        function = self.comparison.reference.function
        for port, result, output in zip(outputs_of(function), returned(function), outputs):
            try:
                found = self._from_inputs(inputs, {result: output})
            except NoEvidence:
                raise Error("the rounding of the whole model cannot be estimated") from None
            if found:
                reason = f"output {port.name!r}: {found.difference}"
                return Mismatch(function, None, failure(reason))
        return None

    def _from_inputs(self, inputs: Sequence[Any], actual: Values) -> Mismatch | None:
        """Judges all that leads to these values as one node. Raises `NoEvidence`."""
        function, results = self.comparison.reference.function, list(actual)
        whole = Slice(*slice_of(results, lambda _: False), results)
        segment = Segment(function, whole, Slice([], [], []), [], {})
        runner = SegmentRunner(self.comparison, segment, self.varying)
        return _if_gross(runner, dict(zip(function.args, inputs)), list(actual.values()))

    def _follow(self, inputs: Sequence[Any], judge: _Judge) -> Mismatch | None:
        """The first answer of `judge(runner, recorded)`."""
        pending, found = dict(self.segments), list[Mismatch]()

        def examine(segment: Segment, recorded: Values) -> None:
            del pending[segment.node]
            with suppress(NoEvidence):
                if mismatch := judge(
                    SegmentRunner(self.comparison, segment, self.varying), recorded
                ):
                    found.append(mismatch)
                    pending.clear()

        reference, limits = self.comparison.reference, self.comparison.limits
        Recorder(pending, examine).follow(reference, limits, inputs, "finding the node")
        return found[0] if found else None

    def _alone(self, inputs: Sequence[Any], node: Operation) -> Values:
        """The node's results, from a program that computes nothing after them."""
        results = self.segments[node].reference.results
        return dict(zip(results, self._compiled(tuple(results), False)(inputs)))

    def _first_wrong(self, inputs: Sequence[Any], inner: dict[SSAValue, Any]) -> Mismatch | None:
        """A fault in a later node may overwrite a result, so a suspect is compiled without them."""
        suspects: list[Mismatch] = []

        def judge(runner: SegmentRunner, recorded: Values) -> Mismatch | None:
            values = {value: inner.get(value, x) for value, x in recorded.items()}
            return _if_gross(runner, values, [inner[x] for x in runner.segment.reference.results])

        def confirmed(runner: SegmentRunner, recorded: Values) -> Mismatch | None:
            found = judge(runner, recorded)
            if found is None or len(suspects) == _MOST_RECOMPILED:
                return found
            suspects.append(found)
            inner.update(self._alone(inputs, found.op))
            return judge(runner, recorded)

        return self._follow(inputs, confirmed) or next(iter(suspects), None)

    def _by_bisection(self, inputs: Sequence[Any]) -> Mismatch | None:
        """Compile for one node's results at a time, to find the first that differs."""
        nodes = list(self.segments)

        alone = cache(partial(self._alone, inputs))

        def at(node: Operation, judge: _Judge) -> Mismatch | None:
            return self._follow(
                inputs, lambda b, x: judge(b, x) if b.segment.node is node else None
            )

        def grossly(runner: SegmentRunner, recorded: Values) -> Mismatch | None:
            node, tolerance = runner.segment.node, self.comparison.tolerance
            results = zip(alone(node).items(), runner.expected(recorded, may_be_open=True))
            found = (Mismatch(node, x, compare(got, y, tolerance)) for (x, got), y in results)
            return next((each for each in found if each.difference.ratio > _GROSS), None)

        def sources(node: Operation) -> list[Operation]:
            owners = (value.owner for value in self.segments[node].reference.given)
            return [op for op in owners if isinstance(op, Operation) and op in self.segments]

        def on_its_operands(runner: SegmentRunner, recorded: Values) -> Mismatch | None:
            values, node = dict(recorded), runner.segment.node
            for source in sources(node):
                values.update(alone(source))
            expected = runner.expected(values, may_be_open=True)
            return runner.judge(values, expected, list(alone(node).values()))

        ends = [value.owner for value in returned(self.comparison.reference.function)]
        last = next((op for op in nodes if op in ends and at(op, grossly)), None)
        if last is None:
            return None
        earlier = nodes[: nodes.index(last)]
        node = nodes[bisect_left(earlier, True, key=lambda op: bool(at(op, grossly)))]
        while wrong := next((op for op in sources(node) if at(op, grossly)), None):
            node = wrong
        found = at(node, on_its_operands)
        # Its operands came from other programs than its results, and those may round otherwise.
        with suppress(NoEvidence):
            if found and not self._from_inputs(inputs, alone(node)):
                return None
        return found


def _if_gross(runner: SegmentRunner, values: Values, actual: Sequence[Any]) -> Mismatch | None:
    expected = runner.expected(values, may_be_open=True)
    return runner.judge(values, expected, actual) if runner.is_gross(expected, actual) else None


def _can_be_output(source: SSAValue, target: SSAValue, body: Block) -> bool:
    dtype, shape = tensor_spec(target.type)
    is_tensor = shape is not None and dtype is dtype_of(source)
    return is_tensor and isinstance(target.owner, Operation) and target.owner.parent is body
