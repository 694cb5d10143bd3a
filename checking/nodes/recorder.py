"""Run the reference, and hand each segment the values that it was given."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xdsl.ir import SSAValue

from ...interpreter import Step
from ..comparing.sides import Limits, Run, Side
from .segments import Segment

Values = Mapping[SSAValue, Any]


class Recorder:
    """Keeps the values that segments are given, until their node has run."""

    def __init__(
        self,
        pending: Mapping[Any, Segment],
        on_node: Callable[[Segment, Values], None],
        outer: Mapping[int, Any] = {},
    ) -> None:
        self.pending, self.on_node, self.latest = pending, on_node, dict(outer)
        self.users: dict[int, set[Segment]] = {}
        for segment in pending.values():
            for value in segment.given:
                self.users.setdefault(id(value), set()).add(segment)

    def note(self, keys: Sequence[int], values: Sequence[Any]) -> None:
        self.latest.update((key, x) for key, x in zip(keys, values) if self.users.get(key))

    def see(self, step: Step) -> None:
        self.note([id(value) for value in step.op.results], step.results)
        if (segment := self.pending.get(step.op)) is None:
            return
        if all(id(value) in self.latest for value in segment.given):
            self.on_node(segment, {value: self.latest[id(value)] for value in segment.given})
        for key in () if step.op in self.pending else map(id, segment.given):
            self.users[key].discard(segment)
            if not self.users[key]:
                self.latest.pop(key, None)

    def follow(self, side: Side, limits: Limits, inputs: Sequence[Any], task: str | None) -> None:
        """Run the whole reference, on the interpreter. Raises `Error`."""
        plain = Side(side.function) if side.engine else side
        for step in Run(plain, limits, self.note).steps(inputs, task):
            self.see(step)
            if not self.pending:
                return
