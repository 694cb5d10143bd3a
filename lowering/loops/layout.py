"""Layout: which axis of each tensor comes last, and so lies along the lanes of a vector.

A product with constant weights wants the axis of its filters there, which makes a convolution's
result channels-last. Any other step follows what it reads. What enters or leaves a block keeps
its order, and the parts of a concatenation or a pad have the order of the whole.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from .divisions import is_irregular
from .program.expressions import Expr, load, parts, rewriting, tensor
from .program.indices import ONE, ZERO, stride_along
from .program.steps import Assemble, Body, Compute, Let, Opaque, operands_of, results_of
from .program.values import factors_of, is_constant_data, is_literal

_T = TypeVar("_T")
_FEWEST_FILTERS = 4


def choose_layouts(function: Body) -> None:
    _Layouts(function).visit(function)


def _with_last(items: Sequence[_T], axis: int) -> list[_T]:
    return [*items[:axis], *items[axis + 1 :], items[axis]]


def _filter_axis(loops: Sequence[Expr], value: Expr) -> int | None:
    for node in parts(value):
        for weights in filter(is_constant_data, factors_of(node)):
            sizes = {
                axis: x.args[0].known or 0 for axis, x in enumerate(loops) if x in weights.free
            }
            if max(sizes.values(), default=0) >= _FEWEST_FILTERS:
                return max(sizes, key=lambda axis: (sizes[axis], axis))
    return None


def _contiguous_axis(loops: Sequence[Expr], value: Expr) -> int | None:
    """The one along which most of the largest operands are contiguous, or else the factors."""
    votes = Counter[int]()
    factors = [x for node in parts(value) for x in factors_of(node)]
    loads = (x for x in parts(*factors or [value]) if x.op == "load")
    spans = {x: sum(loop in x.free for loop in loops) for x in loads}
    last = [x for x in loops if x is not ZERO][-1:]
    for node in (x for x, n in spans.items() if n == max(spans.values()) and x.free >= {*last}):
        indices = [x for x, size in zip(node.args[1:], node.args[0].args) if size is not ONE]
        for axis, loop in enumerate(loops if indices else ()):
            is_alone = [x for x in indices[-1].free if x.op == "loop"] == [loop]
            if is_alone or (loop is not ZERO and stride_along(indices[-1], loop) is ONE):
                votes[axis] += 1
    return max(votes, key=lambda axis: (votes[axis], axis), default=None)


def _irregularly_read(function: Body) -> Iterator[Expr]:
    """If such a tensor is moved, it gets a copy in its first order."""
    for step in (step for body in function.bodies() for step in body.steps):
        nodes = parts(step.value) if isinstance(step, Compute) else ()
        yield from (x.args[0] for x in nodes if x.op == "load" and is_irregular(x))


class _Layouts:
    def __init__(self, function: Body) -> None:
        self._leaders: dict[Expr, Expr] = {}
        self._last_axes: dict[Expr, int | None] = {}
        """For the leader of each group of tensors that have one layout."""
        self._moved: dict[Expr, tuple[Expr, int]] = {}
        self._rewritten = rewriting(self._moved_load)
        self._reshaped = set(_irregularly_read(function))
        fixed = [x for body in function.bodies() for x in body.arguments]
        for step in (step for body in function.bodies() for step in body.steps):
            if isinstance(step, Assemble):
                for part in step.parts:
                    if (leader := self._leader(part)) is not self._leader(step.result):
                        self._leaders[leader] = self._leader(step.result)
                fixed += filter(is_literal, step.parts)
            elif not isinstance(step, Compute):
                fixed += [*operands_of(step), *results_of(step)]
        self._last_axes = dict.fromkeys(map(self._leader, fixed))
        for step in (step for body in function.bodies() for step in body.steps):
            if (
                isinstance(step, Compute)
                and (axis := _filter_axis(step.loops, step.value)) is not None
            ):
                self._last_axes.setdefault(self._leader(step.result), axis)

    def _leader(self, x: Expr) -> Expr:
        while (above := self._leaders.get(x)) is not None:
            self._leaders[x] = self._leaders.get(above, above)  # It halves the next search.
            x = self._leaders[x]
        return x

    def _moved_load(self, node: Expr) -> Expr | None:
        if node.op != "load" or node.args[0] not in self._moved:
            return None
        if node.args[0] in self._reshaped and is_irregular(node):
            return None
        source, axis = self._moved[node.args[0]]
        return load(source, _with_last([*map(self._rewritten, node.args[1:])], axis))

    def _move(self, x: Expr, axis: int) -> Expr:
        self._moved[x] = tensor(x.dtype, _with_last(x.args, axis)), axis
        return self._moved[x][0]

    def visit(self, body: Body) -> None:
        steps, body.steps = body.steps, []
        for step in steps:
            body.steps.append(step)
            reshaped = self._reshaped.intersection(results_of(step))
            if isinstance(step, Compute | Let):
                step.value = self._rewritten(step.value)
            if isinstance(step, Compute):
                self._compute(step)
            elif isinstance(step, Assemble):
                self._assemble(step)
            for region in step.regions if isinstance(step, Opaque) else ():
                self.visit(region)
            for x in reshaped & self._moved.keys():
                copy = Compute.copy(x, x.args, step.location)
                body.steps.append(
                    Compute(x, copy.loops, self._rewritten(copy.value), copy.location)
                )

    def _compute(self, step: Compute) -> None:
        if (leader := self._leader(step.result)) not in self._last_axes:
            axis = _contiguous_axis(step.loops, step.value)
            is_last = axis is None or all(x is ZERO for x in step.loops[axis + 1 :])
            self._last_axes[leader] = None if is_last and leader is step.result else axis
        if (axis := self._last_axes[leader]) is not None:
            step.result, step.loops = self._move(step.result, axis), _with_last(step.loops, axis)

    def _assemble(self, step: Assemble) -> None:
        if (axis := self._last_axes.get(self._leader(step.result))) is not None:
            step.axis = _with_last(range(len(step.result.args)), axis).index(step.axis)
            step.parts = [self._moved[part][0] for part in step.parts]
            step.offsets = [_with_last(each, axis) for each in step.offsets]
            step.widths = step.widths and _with_last(step.widths, axis)
            step.result = self._move(step.result, axis)
