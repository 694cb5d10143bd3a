"""Branches and loops, whose result types must hold on every path."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.ir import Block, Region, SSAValue

from ...dialects import torch_types
from ...dialects.diagnostics import Diagnostic, Invalid
from ...dialects.specs import OptionalSpec, Spec, TensorSpec, innermost, with_innermost
from ...dialects.torch import structural
from ..sizes import INT64_MAX, Condition, Flag, Size, Symbol, high, negation
from ..type_rules.registry import Shape
from .aten import Aten
from .emitter import ir_type
from .values import OptionalValue, Tensor, TensorList, Value, static_spec

Branch = Callable[[], Sequence[Value]]
Body = Callable[[Size, list[Value]], tuple[Condition, Sequence[Value]]]


class SubgraphFailed(Exception):
    """Ops in a subgraph were refused."""

    def __init__(self, errors: dict[Diagnostic, Exception]) -> None:
        self.errors = errors


class _Form(NamedTuple):
    """What is known of a value on all paths seen so far."""

    spec: Spec
    shape: Shape | None
    """That of the innermost tensors."""
    is_empty: bool = False
    """An empty container says nothing of that shape."""

    @staticmethod
    def of(value: Value) -> _Form:
        if isinstance(value, Tensor):
            return _Form(value.spec, value.sizes)
        filled = value.items if isinstance(value, TensorList) else value.content
        return _Form(value.spec, innermost(value.spec).shape, not (value.ssa or filled))

    def join(self, other: _Form) -> _Form:
        dtype, other_dtype = innermost(self.spec).dtype, innermost(other.spec).dtype
        if dtype is None or dtype is not other_dtype:
            raise Invalid(f"gives {self.spec} on one path and {other.spec} on another")
        first, second = self.shape, other.shape
        if self.is_empty or other.is_empty:
            shape = second if self.is_empty and not other.is_empty else first
        elif first is None or second is None or len(first) != len(second):
            shape = None
        else:
            shape = tuple(a if a == b else None for a, b in zip(first, second))
        outer = other.spec if isinstance(other.spec, OptionalSpec) else self.spec
        spec = with_innermost(outer, static_spec(dtype, shape))
        return _Form(spec, shape, self.is_empty and other.is_empty)

    def holding(self, aten: Aten, ssa: SSAValue) -> Value:
        if isinstance(self.spec, TensorSpec) and self.spec.dtype:
            return Tensor(aten, self.spec.dtype, self.shape, ssa)
        value = aten.wrap(ssa, self.spec)
        if self.is_empty and isinstance(value, TensorList):
            return TensorList(value.element, items=[])
        return (
            OptionalValue(value.element)
            if self.is_empty and isinstance(value, OptionalValue)
            else value
        )


def branch(aten: Aten, condition: Condition, then: Branch, otherwise: Branch) -> list[Value]:
    """`prim.If`, or only the branch that is taken if that is known."""
    if isinstance(condition, bool):
        return list(then() if condition else otherwise())
    flag, blocks = aten.operand(condition), [Block(), Block()]
    sides: list[Sequence[Value]] = []
    failures: dict[Block, SubgraphFailed] = {}
    for block, build in zip(blocks, (then, otherwise)):
        try:
            with aten.inside(block):
                sides.append(build())
        except SubgraphFailed as failure:
            failures[block] = failure
            block.drop_all_references()
    if failures:
        return _only_valid_branch(aten, condition, blocks, failures, sides)
    forms = [_Form.of(a).join(_Form.of(b)) for a, b in zip(*sides, strict=True)]
    for block, values in zip(blocks, sides):
        with aten.inside(block):
            aten.append(structural.IfYield([aten.typed(x, f.spec) for x, f in zip(values, forms)]))
    types = [ir_type(form.spec) for form in forms]
    op = aten.append(structural.If([flag], types, None, [Region(block) for block in blocks]))
    return [form.holding(aten, result) for form, result in zip(forms, op.results)]


def _only_valid_branch(
    aten: Aten,
    condition: Flag,
    blocks: list[Block],
    failures: dict[Block, SubgraphFailed],
    sides: list[Sequence[Value]],
) -> list[Value]:
    """A model may guard a branch that is invalid for the shapes at hand. Taking it is an error."""
    errors = {d: error for failure in failures.values() for d, error in failure.errors.items()}
    if not (sides and errors and all(isinstance(error, Invalid) for error in errors.values())):
        raise SubgraphFailed(errors)
    reason = next(iter(errors))
    valid = next(block for block in blocks if block not in failures)
    aten.require(condition if valid is blocks[0] else negation(condition), reason.message)
    aten.warnings.append(reason._replace(message=f"{reason.message}; its branch fails if taken"))
    for op in list(valid.ops):
        aten.block.add_op(valid.detach_op(op))
    return list(sides[0])


def loop(
    aten: Aten,
    trips: Size,
    carried: Sequence[Value],
    body: Body,
    start: Condition = True,
    key: object = None,
) -> list[Value]:
    """`prim.Loop`. `body(trip, values)` gives whether to go on, and the next values.

    The body is built again, with wider types, until it gives no more than it was told to expect.
    A loop with a `key` starts from the types it last settled on, or nested loops would take
    exponential time.
    """
    forms = [_Form.of(value) for value in carried]
    if key is not None and key in aten.settled_loops:
        forms = [form.join(settled) for form, settled in zip(forms, aten.settled_loops[key])]
    warned = len(aten.warnings)
    while True:
        block = Block(arg_types=[torch_types.INT, *(ir_type(form.spec) for form in forms)])
        with aten.inside(block):
            trip = Symbol("", block.args[0], low=0, high=min(max(high(trips), 1), INT64_MAX) - 1)
            go_on, values = body(trip, [f.holding(aten, x) for f, x in zip(forms, block.args[1:])])
            widened = [form.join(_Form.of(x)) for form, x in zip(forms, values, strict=True)]
            if widened == forms:
                yielded = [aten.typed(value, form.spec) for value, form in zip(values, forms)]
                aten.append(structural.LoopCondition([aten.operand(go_on), *yielded]))
                break
        block.drop_all_references()
        del aten.warnings[warned:]
        forms = widened
    aten.settled_loops[key] = forms
    operands = [aten.operand(trips), aten.operand(start)]
    operands += [aten.typed(value, form.spec) for value, form in zip(carried, forms)]
    op = aten.append(structural.Loop(operands, block.arg_types[1:], None, [Region(block)]))
    return [form.holding(aten, result) for form, result in zip(forms, op.results)]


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


def either(
    aten: Aten, condition: Condition, then: Callable[[], Tensor], otherwise: Callable[[], Tensor]
) -> Tensor:
    """A branch that gives one tensor."""
    (result,) = branch(aten, condition, lambda: [then()], lambda: [otherwise()])
    assert isinstance(result, Tensor)
    return result
