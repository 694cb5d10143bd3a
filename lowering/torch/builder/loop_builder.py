"""`prim.Loop`, with types that hold on every trip."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from xdsl.ir import Block, Operation, Region, SSAValue

from ....dialects import torch_types
from ....dialects.specs import innermost
from ....dialects.torch import structural
from ...sizes import INT64_MAX, Condition, Flag, Size, Symbol, high, less, maximum, minimum, select
from . import joins
from .aten import Aten
from .joins import Joined
from .values import Tensor, Value

Body = Callable[[Size, list[Value]], tuple[Condition, Sequence[Value]]]
_PATIENT_ROUNDS = 6


class LoopBuilder:
    """Builds the body, again with wider types until it gives no more than it was told to expect.

    `body(trip, values)` gives whether to go on, the next values, and any number of `extras`.
    A loop with a `key` starts from the types it last settled on, or nested loops would take
    exponential time.
    """

    def __init__(
        self,
        aten: Aten,
        trips: Size,
        carried: Sequence[Value],
        body: Body,
        start: Condition = True,
        key: object = None,
    ) -> None:
        self.aten, self.trips, self.start = aten, trips, start
        self._initial = list(carried)
        self.known = [joins.known_of(value) for value in carried]
        if key is not None and key in aten.settled_loops:
            self.known = list(map(joins.resumed, self.known, aten.settled_loops[key]))
        warned = len(aten.warnings)
        for round_ in count():
            widened = self._build(body)
            if widened == self.known:
                break
            if round_ >= _PATIENT_ROUNDS:
                widened = self._widened_ahead(widened)
            self.discard()
            del aten.warnings[warned:]
            self.known = widened
        aten.settled_loops[key] = list(self.known)

    def _build(self, body: Body) -> list[Joined]:
        aten, carried = self.aten, len(self.known)
        self.block = Block(arg_types=[torch_types.INT, *joins.types_of(self.known)])
        self._scope: dict[Any, Any] = {}
        last_trip = min(max(high(self.trips), 1), INT64_MAX) - 1
        self.trip = Symbol("", self.block.args[0], low=0, high=last_trip)
        with aten.inside(self.block, self._scope):
            self._current = joins.unpack(aten, self.known, self.block.args[1:])
            self.go_on, values = body(self.trip, list(self._current))
        self._next, self.extras = list(values[:carried]), list(values[carried:])
        pairs = zip(self.known, self._next, strict=True)
        widened = [joins.join(known, joins.known_of(value)) for known, value in pairs]
        return [
            new if new == old else new.outside(aten, [self.block])
            for old, new in zip(self.known, widened)
        ]

    def _widened_ahead(self, widened: list[Joined]) -> list[Joined]:
        """Values that widen one after another would cost a round each, so widen them at once."""
        changed = [i for i, known in enumerate(self.known) if widened[i] != known]
        keep_rank = all(innermost(widened[i].single().spec).shape is not None for i in changed)
        ahead = _dependents(self.block, self._current, self._next, changed)
        return [
            known.single().without_sizes(keep_rank) if index in ahead else known
            for index, known in enumerate(widened)
        ]

    def discard(self) -> None:
        self.block.drop_all_references()

    @property
    def exact_trips(self) -> Size | None:
        """How many trips there are, unless the body decides that."""
        if isinstance(self.go_on, Flag):
            return 0 if self.start is False or less(0, self.trips) is False else None
        trips = maximum(self.trips, 0)
        return select(self.start, trips if self.go_on else minimum(trips, 1), 0)

    def carry(self, initial: Tensor, known: Joined, step: Callable[[Any], Tensor]) -> None:
        """Carry one more value, which `step` updates at the end of each trip."""
        arguments = [self.block.insert_arg(type_, len(self.block.args)) for type_ in known.types()]
        with self.aten.inside(self.block, self._scope):
            self._next.append(step(known.unpack(self.aten, iter(arguments))))
        self._initial.append(initial)
        self.known.append(known)

    def finish(self) -> list[Value]:
        """Add the loop, and give the last values."""
        aten, block, trips = self.aten, self.block, self.exact_trips
        if trips == 0:
            self.discard()
            return self._initial
        bounds = (self.trips, self.start) if trips is None else (trips, True)
        initial = joins.pack(aten, self.known, self._initial)
        with aten.inside(block, self._scope):
            yielded = joins.pack(aten, self.known, self._next)
            go_on = aten.operand(self.go_on if trips is None else True)
            aten.append(structural.LoopCondition([go_on, *yielded]))
        operands = [*map(aten.operand, bounds), *initial]
        op = aten.append(structural.Loop(operands, block.arg_types[1:], None, [Region(block)]))
        return joins.unpack(aten, self.known, op.results)


def _dependents(
    block: Block, current: Sequence[Value], following: Sequence[Value], sources: Sequence[int]
) -> set[int]:
    """The carried values that are computed from `sources`, after any number of trips."""
    yielded_as: dict[SSAValue | None, list[int]] = {}
    for index, value in enumerate(following):
        yielded_as.setdefault(value.ssa, []).append(index)
    found: set[int] = set()
    seen: set[SSAValue] = set()
    pending = [current[index].ssa for index in sources]
    while pending:
        if (value := pending.pop()) is None or value in seen:
            continue
        seen.add(value)
        found.update(indices := yielded_as.get(value, []))
        pending += [current[index].ssa for index in indices]
        for use in value.uses:
            user: Operation | None = block.find_ancestor_op_in_block(use.operation)
            pending += user.results if user else ()
    return found
