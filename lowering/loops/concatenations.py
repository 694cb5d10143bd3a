"""A concatenation that only one plain step reads is not made: that step reads its parts.

It pays where a part already has a buffer, as the past of a decoder's cache has, and would
otherwise be copied twice.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from .program.expressions import Expr, load, parts, rewriting
from .program.steps import Assemble, Body, Compute, Step, tensors_used
from .program.values import branch

_MOST_PARTS = 4


def look_through_concatenations(function: Body) -> None:
    given = set(function.arguments)
    for body in function.bodies():
        users = defaultdict[Expr, list[Step]](list)
        for step in body.steps:
            for x in tensors_used(step):
                users[x].append(step)
        copies = {
            x.result: x
            for x in body.steps
            if isinstance(x, Compute) and x.value.op == "load" and tensors_used(x) <= given
        }
        skipped = set[Step]()
        for join in (x for x in body.steps if isinstance(x, Assemble) and x.fill is None):
            reader, *others = users[join.result] or [None]
            has_input = any(x in given or x in copies for x in join.parts)
            if has_input and not others and isinstance(reader, Compute) and _suits(reader, join):
                reader.value = _from_parts(reader.value, join, copies)
                unused = (x for x in join.parts if x in copies and users[x] == [join])
                skipped.update([join], map(copies.__getitem__, unused))
        body.steps = [step for step in body.steps if step not in skipped]


def _suits(step: Compute, join: Assemble) -> bool:
    """It must read in one place, and from the same part for a whole row."""
    nodes = list(parts(step.value))
    loads = [x for x in nodes if x.op == "load" and x.args[0] is join.result]
    if len(loads) != 1 or len(join.parts) > _MOST_PARTS or not step.loops:
        return False
    is_plain = all(x.op not in ("reduce", "fold") for x in nodes)
    return is_plain and step.loops[-1] not in loads[0].args[1 + join.axis].free


def _from_parts(value: Expr, join: Assemble, copies: Mapping[Expr, Compute]) -> Expr:
    def element(at: Sequence[Expr], number: int) -> Expr:
        part, place = join.parts[number], [x - start for x, start in zip(at, join.offsets[number])]
        own = copies[part].at(place) if part in copies else load(part, place)
        if number == len(join.parts) - 1:
            return own
        is_inside = at[join.axis].compare("slt", join.offsets[number + 1][join.axis])
        return branch(is_inside, own, element(at, number + 1))

    def rule(node: Expr) -> Expr | None:
        is_read = node.op == "load" and node.args[0] is join.result
        return element(node.args[1:], 0) if is_read else None

    return rewriting(rule)(value)
