"""A node and the ops that it became, cut so that both compute the same from the same values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.constants import TensorAttr
from ...dialects.onnx.base import STORED_TYPES
from ...dialects.specs import is_absent
from ..arithmetic import dtype_of, is_inexact, read_values
from ..graphs import is_constant, is_random, slice_of
from .slices import Slice

_MOST_NODES, _MOST_OPENED = 64, 16
_LARGEST_TOLD_APART = 64
"""Elements. Nodes that differ only in larger constants get hard values once for all."""
_NOTES = (STORED_TYPES, "onnx_node_name")


def varying_values(function: FuncOp, fixed: Collection[SSAValue]) -> set[SSAValue]:
    """Those that do not follow from constants, sizes and the `fixed` inputs alone."""
    found: set[SSAValue] = {value for value in function.args if value not in fixed}
    for op in function.body.walk():
        if is_random(op) or not found.isdisjoint(read_values(op)):
            found.update(op.results)
            counters = int(op.name.endswith(".Loop"))
            for region in op.regions:
                found.update(region.block.args[counters:])
    return found


@dataclass(eq=False)
class Segment:
    node: Operation
    reference: Slice
    candidate: Slice
    sources: list[SSAValue]
    """The reference's value for each that the candidate is given."""
    targets: Mapping[SSAValue, SSAValue]

    @cached_property
    def given(self) -> list[SSAValue]:
        return list(dict.fromkeys([*self.reference.given, *self.sources]))

    @cached_property
    def ops(self) -> list[Operation]:
        """The reference's, in regions too, but for constants."""
        return [x for op in self.reference.ops for x in op.walk() if not is_constant(x)]

    @property
    def is_dropped(self) -> bool:
        return not self.candidate.ops

    @property
    def is_unchanged(self) -> bool:
        """Whether both sides are the very same ops."""
        mine, theirs = self.reference, self.candidate
        if [op.name for op in mine.ops] != [op.name for op in theirs.ops]:
            return False
        slots = [self.targets.get(value) for value in mine.given]
        return slots == theirs.given and _structure(mine, None) == _structure(theirs, None)

    @property
    def structure(self) -> Hashable:
        return tuple(_structure(x, _LARGEST_TOLD_APART) for x in (self.reference, self.candidate))


def _structure(cut: Slice, largest: int | None) -> Hashable:
    numbers: dict[SSAValue, int] = {value: index for index, value in enumerate(cut.given)}

    def number(values: Iterable[SSAValue]) -> tuple[int, ...]:
        return tuple(numbers.setdefault(value, len(numbers)) for value in values)

    def brief(attribute: Any) -> Hashable:
        if largest and isinstance(attribute, TensorAttr) and attribute.elements.count > largest:
            return attribute.elements.dtype, attribute.elements.shape
        return attribute

    described: list[Hashable] = []
    for op in (inner for outer in cut.ops for inner in outer.walk()):
        attributes = (op.attributes | op.properties).items()
        settings = tuple((name, brief(x)) for name, x in attributes if name not in _NOTES)
        arguments = [x for region in op.regions for block in region.blocks for x in block.args]
        types = tuple(map(dtype_of, op.results))
        wiring = number(op.operands), number(arguments), number(op.results)
        described.append((op.name, getattr(op, "opset", None), settings, types, wiring))
    return tuple(described), number(cut.results)


def _is_opaque(op: Operation) -> bool:
    """Each side draws its own numbers, and a function that is called is checked by itself."""
    return is_random(op) or op.name == "func.call"


class Cutter:
    """`pairs` are the values of the reference that have a counterpart."""

    def __init__(
        self, function: FuncOp, pairs: Mapping[SSAValue, SSAValue], varying: Collection[SSAValue]
    ) -> None:
        self.pairs, self.varying = pairs, varying
        self.order = {op: place for place, op in enumerate(function.walk(region_first=True))}
        self.sources: dict[SSAValue, list[SSAValue]] = defaultdict(list)
        own = (x for x in pairs if function.is_ancestor(x.owner))
        for source in sorted(own, key=self._place):
            self.sources[pairs[source]].append(source)

    def _place(self, value: SSAValue) -> int:
        owner = value.owner
        if isinstance(owner, Block):
            first: Any = next(owner.ops.first.walk(region_first=True))  # pyright: ignore[reportOptionalMemberAccess]
            return 2 * self.order.get(first, 0) - 1
        return 2 * self.order.get(owner, 0)

    def segments(self) -> dict[Operation, Segment]:
        found = {op: self.segment(op) for op in self.order}
        return {op: segment for op, segment in found.items() if segment}

    def segment(self, node: Operation) -> Segment | None:
        """A value that only one side reads is computed by that side's ops, from what both read."""
        results: list[SSAValue] = [value for value in node.results if value in self.pairs]
        if not results or is_constant(node):
            return None
        opened: set[SSAValue] = set()
        for _ in range(_MOST_OPENED):
            if (cuts := self._cut(node, results, opened)) is None:
                break
            mine, theirs, sources = cuts
            read = {self.pairs[x]: x for x in self._read(mine) if x in self.pairs}
            by_them = {x: sources[x] for x in self._read(theirs)}
            either = by_them | read
            one_sided = [
                either[target]
                for target in read.keys() ^ by_them.keys()
                if either[target] in self.varying and not isinstance(either[target].owner, Block)
            ]
            if not one_sided:
                return Segment(node, mine, theirs, [sources[x] for x in theirs.given], self.pairs)
            opened.add(self.pairs[max(one_sided, key=self._place)])
        return None

    def _cut(
        self, node: Operation, results: list[SSAValue], opened: Collection[SSAValue]
    ) -> tuple[Slice, Slice, dict[SSAValue, SSAValue]] | None:
        def is_given(value: SSAValue) -> bool:
            if value.owner is node or is_constant(value.owner) or is_absent(value.type):
                return False
            if value in self.pairs:
                return self.pairs[value] not in opened
            return value not in self.varying and not is_inexact(dtype_of(value))

        mine = Slice(*slice_of(results, is_given, _MOST_NODES), results)
        if not mine.ops or any(_is_opaque(x) for op in mine.ops for x in op.walk()):
            return None
        sources = {self.pairs[value]: value for value in mine.given if value in self.pairs}
        targets = [self.pairs[value] for value in results]

        def has_source(target: SSAValue) -> bool:
            if target not in sources and target not in opened and target not in targets:
                earlier = (x for x in self.sources.get(target, ()) if self._precedes(x, node))
                if (source := next(earlier, None)) is not None:
                    sources[target] = source
            return target in sources

        theirs = Slice(*slice_of(targets, has_source), targets)
        return (mine, theirs, sources) if all(map(has_source, theirs.given)) else None

    def _precedes(self, value: SSAValue, node: Operation) -> bool:
        block = value.owner if isinstance(value.owner, Block) else value.owner.parent
        is_in_scope = block is not None and block.is_ancestor(node)
        return is_in_scope and self._place(value) < 2 * self.order[node]

    def _read(self, cut: Slice) -> Sequence[SSAValue]:
        """The given values whose elements reach the results."""
        live = set(cut.results)
        for op in reversed(cut.ops):
            if not live.isdisjoint(op.results):
                live.update(read_values(op))
        return [value for value in cut.given if value in live]
