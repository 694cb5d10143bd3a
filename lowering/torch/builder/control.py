"""Branches and loops, whose result types must hold on every path."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from typing import Any

from xdsl.ir import Block, Region

from ....dialects.diagnostics import Diagnostic, Invalid
from ....dialects.torch import structural
from ...sizes import Condition, Flag, Size, negation
from . import joins
from .aten import Aten
from .loop_builder import Body, LoopBuilder
from .values import Tensor, Value

Branch = Callable[[], Sequence[Value]]


class SubgraphFailed(Exception):
    """Ops in a subgraph were refused."""

    def __init__(self, errors: dict[Diagnostic, Exception]) -> None:
        self.errors = errors

    @property
    def is_invalid(self) -> bool:
        """Whether ONNX rejects the subgraph too, for the shapes at hand."""
        return bool(self.errors) and all(isinstance(x, Invalid) for x in self.errors.values())


class Side:
    """One side of a `prim.If` that is being built."""

    def __init__(self, aten: Aten, condition: Flag, is_then: bool) -> None:
        self.aten, self.block = aten, Block()
        self.flag = aten.operand(condition)
        self.condition = condition if is_then else negation(condition)
        self._scope: dict[Any, Any] = {
            ("is true", self.flag): (is_then,),
            ("is true", condition.meaning.exact): (is_then,),
        }

    @contextmanager
    def entered(self) -> Generator[None]:
        with self.aten.inside(self.block, self._scope):
            yield

    def discard(self) -> None:
        self.block.drop_all_references()

    def become_the_only_one(self, message: str) -> None:
        """Move its ops to the current block, after an assertion that it is taken."""
        self.aten.require(self.condition, message)
        for op in list(self.block.ops):
            self.aten.block.add_op(self.block.detach_op(op))
        for key, value in self._scope.items():
            self.aten.remember(key, value)


def decided(aten: Aten, condition: Condition) -> Condition:
    """Inside a branch, its own condition is known."""
    if isinstance(condition, bool):
        return condition
    for identity in (condition.meaning.exact, aten.operand(condition)):
        if known := aten.recall(("is true", identity)):
            return known[0]
    return condition


def sides_of(aten: Aten, condition: Flag) -> tuple[Side, Side]:
    return Side(aten, condition, True), Side(aten, condition, False)


def merge(sides: Sequence[Side], results: Sequence[Sequence[Value]]) -> list[Value]:
    """Add the `prim.If`, given what each of its two sides yields."""
    aten, blocks = sides[0].aten, [side.block for side in sides]
    known = [
        joins.join(joins.known_of(a), joins.known_of(b)).outside(aten, blocks)
        for a, b in zip(*results, strict=True)
    ]
    for side, values in zip(sides, results):
        with side.entered():
            aten.append(structural.IfYield(joins.pack(aten, known, values)))
    regions = [Region(block) for block in blocks]
    op = aten.append(structural.If([sides[0].flag], joins.types_of(known), None, regions))
    return joins.unpack(aten, known, op.results)


def branch(aten: Aten, condition: Condition, then: Branch, otherwise: Branch) -> list[Value]:
    """`prim.If`, or only the branch that is taken if that is known."""
    condition = decided(aten, condition)
    if isinstance(condition, bool):
        return list(then() if condition else otherwise())
    built: dict[Side, Sequence[Value]] = {}
    errors: dict[Diagnostic, Exception] = {}
    for side, build in zip(sides_of(aten, condition), (then, otherwise)):
        try:
            with side.entered():
                built[side] = build()
        except SubgraphFailed as failure:
            errors |= failure.errors
            side.discard()
    if len(built) == 2:
        return merge(list(built), list(built.values()))
    if not (built and SubgraphFailed(errors).is_invalid):
        raise SubgraphFailed(errors)
    # A model may guard a branch that is invalid for the shapes at hand. Taking it is an error.
    ((valid, values),), reason = built.items(), next(iter(errors))
    valid.become_the_only_one(reason.message)
    aten.warnings.append(reason._replace(message=f"{reason.message}; its branch fails if taken"))
    return list(values)


def either(
    aten: Aten, condition: Condition, then: Callable[[], Tensor], otherwise: Callable[[], Tensor]
) -> Tensor:
    """A branch that gives one tensor."""
    (result,) = branch(aten, condition, lambda: [then()], lambda: [otherwise()])
    assert isinstance(result, Tensor)
    return result


def loop(
    aten: Aten,
    trips: Size,
    carried: Sequence[Value],
    body: Body,
    start: Condition = True,
    key: object = None,
) -> list[Value]:
    """`prim.Loop`. `body(trip, values)` gives whether to go on, and the next values."""
    return LoopBuilder(aten, trips, carried, body, start, key).finish()


def repeat(
    aten: Aten,
    trips: Size,
    carried: Sequence[Tensor],
    body: Callable[[Size, list[Tensor]], Sequence[Tensor]],
) -> list[Tensor]:
    """A loop of exactly `trips` trips that carries only tensors."""

    def tensors(values: Sequence[Value]) -> list[Tensor]:
        return [value for value in values if isinstance(value, Tensor)]

    return tensors(loop(aten, trips, carried, lambda trip, now: (True, body(trip, tensors(now)))))
