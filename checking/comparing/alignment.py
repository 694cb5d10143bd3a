"""Which value of the candidate should equal which value of the reference."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ...dialects.constants import Elements
from ...dialects.specs import is_absent
from ...lowering.passes import Origins
from ..graphs import is_constant, nesting
from .matching import Matching


class Trust(Enum):
    EXACT = auto()
    """The lowering said what each value became, so a value that differs is a fault."""
    LIKELY = auto()
    """It is a guess, but no op was added or removed."""
    GUESSED = auto()


class Alignment:
    def __init__(
        self, reference: FuncOp, candidate: FuncOp, origins: Origins, trust: Trust
    ) -> None:
        self.trust = trust
        self.values: dict[SSAValue, SSAValue] = {}
        self.folded: dict[SSAValue, Elements] = {}
        """The results of the nodes that were computed while lowering."""
        source_order, target_order = _positions(reference), _positions(candidate)
        for source, target in origins.items():
            if is_absent(source.type):
                continue
            if isinstance(target, Elements):
                if not is_constant(source.owner) and target.data is not None:
                    self.folded[source] = target
            elif (place := nesting(source)) and _same_place(
                place, nesting(target), reference, candidate
            ):
                self.values[source] = target
        self.values.update(zip(reference.args, candidate.args))
        ordered = sorted(
            (
                (source_order[source.owner], target_order[target.owner], source)
                for source, target in self.values.items()
                if source.owner in source_order and target.owner in target_order
            ),
            key=lambda each: each[:2],
        )
        rising = _longest_increasing([target for _, target, _ in ordered])
        self.pacing = {ordered[index][2] for index in rising}
        """Values that both sides make in the same order. Waiting for these keeps them in step."""

    @staticmethod
    def through(
        reference: FuncOp, candidate: FuncOp, origins: Origins, matching: Matching
    ) -> Alignment:
        """`origins` lead to the earlier module of `matching`, and `candidate` is in the later."""
        found = {
            source: target if isinstance(target, Elements) else matching.value(target)
            for source, target in origins.items()
        }
        trust = Trust.LIKELY if matching.is_one_to_one else Trust.GUESSED
        known: Origins = {source: target for source, target in found.items() if target is not None}
        return Alignment(reference, candidate, known, trust)


def _same_place(
    source: Sequence[str], target: Sequence[str] | None, reference: FuncOp, candidate: FuncOp
) -> bool:
    if target is None or source[:-1] != target[:-1]:
        return False
    names = source[-1], target[-1]
    return names[0] == names[1] or names == (str(reference.sym_name), str(candidate.sym_name))


def _positions(function: FuncOp) -> Mapping[object, int]:
    """In the order in which ops finish, through the functions that may be called too."""
    root: Operation = function.parent_op() or function
    return {op: position for position, op in enumerate(root.walk(region_first=True))}


def _longest_increasing(numbers: Sequence[int]) -> list[int]:
    """The indices of a longest strictly rising subsequence."""
    ends: list[int] = []
    previous: list[int] = []
    for index, number in enumerate(numbers):
        length = bisect_left(ends, number, key=numbers.__getitem__)
        previous.append(ends[length - 1] if length else -1)
        if length == len(ends) or numbers[ends[length]] != number:
            ends[length : length + 1] = [index]
    rise = ends[-1:]
    while rise and previous[rise[-1]] >= 0:
        rise.append(previous[rise[-1]])
    return rise
