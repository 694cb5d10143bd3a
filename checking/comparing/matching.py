"""Guess which value of a module each value of an earlier form of it has become.

The later form may have been edited or gone through any pass, so ops may be new, gone, changed in
place or without their locations. A guess may be wrong, and is never enough to report a fault.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from xdsl.ir import Operation, SSAValue

from ...dialects.diagnostics import file_position, node_name
from ...dialects.specs import spec_of
from ...dialects.torch.literals import ScalarConstant, TensorLiteral

_LONGEST_EXACT_DIFF = 1500


def label(op: Operation) -> Hashable:
    """What `op` shares with the other ops that came from its node."""
    if name := node_name(op):
        return name
    place = file_position(op.location)
    # A file may be named in several ways, and an op without `loc(...)` has its own position.
    return place and (place.filename.data.rpartition("/")[2], place.line.data, place.column.data)


def _matchable(root: Operation) -> list[Operation]:
    """Torch constants are shared between nodes: a change in one shows in the op that uses it."""
    ops = root.walk(region_first=True)
    return [op for op in ops if not isinstance(op, ScalarConstant | TensorLiteral)]


class Matching:
    """`survivors` are the ops of `before` that are known to be certain ops of `after`."""

    def __init__(
        self, before: Operation, after: Operation, survivors: Mapping[Operation, Operation] = {}
    ) -> None:
        old, new = _matchable(before), _matchable(after)
        self._labels: dict[object, Hashable] = {op: label(op) for op in old}
        known = set(self._labels.values())
        self._labels |= {op: found if (found := label(op)) in known else None for op in new}
        self._last_with_label = {self._labels[op]: op for op in new if _gives_tensor(op)}
        self._last_before = {self._labels[op]: op for op in old if _gives_tensor(op)}
        present = set(new)
        self.ops = {op: kept for op, kept in survivors.items() if kept in present}
        for match in (self._by_label, self._by_order):
            taken = set(self.ops.values())
            left = [op for op in old if op not in self.ops], [op for op in new if op not in taken]
            self.ops.update(match(*left))
        self._taken = set(self.ops.values())
        self.is_one_to_one = len(old) == len(new) == len(self.ops)
        """Whether no op was added or removed."""

    def _by_label(
        self, old: Sequence[Operation], new: Sequence[Operation]
    ) -> Iterator[tuple[Operation, Operation]]:
        alike: dict[Hashable, tuple[list[Operation], ...]] = defaultdict(lambda: ([], []))
        for side, ops in enumerate((old, new)):
            for op in ops:
                if self._labels[op] is not None:
                    alike[self._labels[op], op.name][side].append(op)
        for ones, others in alike.values():
            if len(ones) == len(others):
                yield from zip(ones, others)

    def _by_order(
        self, old: Sequence[Operation], new: Sequence[Operation]
    ) -> Iterator[tuple[Operation, Operation]]:
        for one, other in _in_order(old, new):
            if self._labels[other] in (None, self._labels[one]):
                yield one, other

    def value(self, value: SSAValue) -> SSAValue | None:
        owner, index = value.owner, getattr(value, "index", 0)
        if not isinstance(owner, Operation):
            return self._argument(value, index)
        twin = self.ops.get(owner)
        made = twin.results[index] if twin and index < len(twin.results) else None
        used = [
            (user, user.operands[use.index])
            for use in value.uses
            if (user := self.ops.get(use.operation))
            and user.name == use.operation.name
            and use.index < len(user.operands)
        ]
        if made is not None and any(made in user.operands for user, _ in used):
            return made
        node = self._labels.get(owner)
        for _, operand in used:  # What was put in its place, or after it.
            op = operand.owner
            if op in self._labels and op not in self._taken and self._labels[op] in (None, node):
                return operand
        last = self._last_with_label.get(node) if node is not None else None
        if last and self._last_before.get(node) is owner and index < len(last.results):
            return last.results[index] if made is None or last not in self._taken else made
        # Its op is gone, and its users take an older value.
        older = (x for _, x in used if x.owner in self._taken or not _is_result(x))
        return made or next(older, None)

    def _argument(self, value: SSAValue, index: int) -> SSAValue | None:
        parent = value.owner.parent_op()
        if parent is None or (twin := self.ops.get(parent)) is None or twin.name != parent.name:
            return None
        for region, other in zip(parent.regions, twin.regions):
            if region.first_block is value.owner and other.first_block:
                arguments = other.first_block.args
                return arguments[index] if index < len(arguments) else None
        return None


def _is_result(value: SSAValue) -> bool:
    return isinstance(value.owner, Operation)


def _gives_tensor(op: Operation) -> bool:
    return any(spec_of(result.type) for result in op.results)


def _in_order(
    old: Sequence[Operation], new: Sequence[Operation]
) -> Iterator[tuple[Operation, Operation]]:
    """As a diff pairs lines. The common ends go first, since a diff takes quadratic time."""
    start, end, shorter = 0, 0, min(len(old), len(new))
    while start < shorter and old[start].name == new[start].name:
        yield old[start], new[start]
        start += 1
    while start + end < shorter and old[-1 - end].name == new[-1 - end].name:
        yield old[-1 - end], new[-1 - end]
        end += 1
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    names = [op.name for op in old], [op.name for op in new]
    diff = SequenceMatcher(None, *names, autojunk=len(new) > _LONGEST_EXACT_DIFF)
    for _, old_start, old_end, new_start, new_end in diff.get_opcodes():
        if old_end - old_start == new_end - new_start:
            yield from zip(old[old_start:old_end], new[new_start:new_end])
