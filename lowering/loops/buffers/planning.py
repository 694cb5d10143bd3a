"""Where each tensor of a block lives, and until when."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ..program.expressions import Expr
from ..program.indices import ZERO
from ..program.steps import (
    Assemble,
    Body,
    Compute,
    Let,
    Opaque,
    Step,
    Update,
    operands_of,
    results_of,
    tensors_used,
)
from .strips import find_strips


def _variables_made(step: Step) -> list[Expr]:
    return [x for result in results_of(step) for x in result.free if x.op == "variable"]


def _with_early_assertions(body: Body) -> list[Step]:
    """A size is then known to be valid as soon as it can be computed."""
    origins = {x: -1 for argument in body.arguments for x in argument.free}
    following = defaultdict[int, list[Step]](list)
    for position, step in enumerate(body.steps):
        if isinstance(step, Let) and all(x.op != "tensor" for x in step.value.free):
            position = max((origins.get(x, -1) for x in step.value.free), default=-1)
        following[position].append(step)
        if isinstance(step, Let | Opaque):
            for variable in _variables_made(step):
                origins.setdefault(variable, position)
    return [step for position in sorted(following) for step in following[position]]


class Plan:
    """A part of a concatenation or a pad is computed in its place in the whole, if it can be."""

    def __init__(self, body: Body, in_strips: bool) -> None:
        steps = _with_early_assertions(body)
        self.strips = find_strips(steps) if in_strips else {}
        inner = {step for group in self.strips.values() for step in group[:-1]}
        self.steps = [step for step in steps if step not in inner]
        self._wholes: dict[Expr, tuple[Expr, Sequence[Expr]]] = {}
        self._place_parts()
        for part, (whole, offsets) in reversed(self._wholes.items()):  # A whole may be a part too.
            root, outer = self.home(whole)
            self._wholes[part] = root, [a + b for a, b in zip(outer, offsets)]
        self.last_uses: dict[Expr, int] = {}
        """For each tensor that has a buffer of its own."""
        for position, step in enumerate(self.steps):
            used = (x for each in self.strips.get(step, [step]) for x in tensors_used(each))
            for x in (*used, *results_of(step)):
                self.last_uses[self.home(x)[0]] = position
        self.dying = defaultdict[int, list[Expr]](list)
        """By the position of their last use."""
        for buffer in sorted(self.last_uses):
            self.dying[self.last_uses[buffer]].append(buffer)

    def home(self, tensor: Expr) -> tuple[Expr, Sequence[Expr]]:
        """The tensor whose buffer holds it, and its offsets there."""
        return self._wholes.get(tensor) or (tensor, [ZERO] * len(tensor.args))

    def _place_parts(self) -> None:
        known_at: dict[Expr, int] = {}
        starts: dict[Expr, int] = {}
        """When a tensor's first element is written."""
        dense = set[Expr]()
        for position, step in enumerate(self.steps):
            if isinstance(step, Let | Opaque):
                known_at |= {x: position for x in _variables_made(step) if x not in known_at}
            if isinstance(step, Opaque | Update):
                regions = step.regions if isinstance(step, Opaque) else ()
                dense.update(
                    operands_of(step), *(tensors_used(s) for r in regions for s in r.steps)
                )
        for position, step in enumerate(self.steps):
            if isinstance(step, Compute | Assemble):
                starts[step.result] = position
            if isinstance(step, Assemble):
                sized_at = max(known_at.get(x, -1) for x in step.result.free)
                for part, offsets in zip(step.parts, step.offsets):
                    is_free = part not in dense and part not in self._wholes
                    if is_free and starts.get(part, -1) > sized_at:
                        self._wholes[part] = step.result, offsets
                        starts[step.result] = min(starts[step.result], starts[part])
