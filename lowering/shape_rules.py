"""What is known of the sizes that another dialect's op gives, beyond the `?` of its types."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from xdsl.ir import Operation
from xdsl.traits import SameOperandsAndResultType

from ..dialects.diagnostics import Invalid
from ..dialects.specs import TensorSpec, compatible, spec_of
from ..support.extensions import load_extensions, register
from .sizes import Size, Symbol

Shape = Sequence[Size]
_R = TypeVar("_R", bound=Callable[..., Any])
_RULES: dict[type[Operation], Callable[..., Any]] = {}


def shape_rule(*ops: type[Operation]) -> Callable[[_R], _R]:
    """Register `rule(op, *shapes)`, which gives the result's shape, or a list of several."""

    def add(rule: _R) -> _R:
        for op in ops:
            register(_RULES, op, rule, rule.__module__)
        return rule

    return add


def result_shapes(op: Operation, operands: Sequence[Shape | None]) -> list[Shape | None]:
    """`operands` has None for what is no tensor of known rank, and so has the answer."""
    load_extensions()
    specs = map(spec_of, op.operand_types)
    is_ranked = all(x is not None or not isinstance(t, TensorSpec) for x, t in zip(operands, specs))
    if is_ranked and (rule := _RULES.get(type(op))):
        shapes = [rule(op, *operands)] if len(op.results) == 1 else list(rule(op, *operands))
        for shape, type_ in zip(shapes, op.result_types, strict=True):
            _check(shape, spec_of(type_))
        return shapes
    is_elementwise = op.name.startswith(("arith.", "math.")) or op.has_trait(
        SameOperandsAndResultType, value_if_unregistered=False
    )
    first = next((shape for shape in operands if shape is not None), None)
    return [first if is_elementwise else None] * len(op.results)


def _check(shape: Sequence[object] | None, declared: object) -> None:
    if shape is None:
        return
    if not all(isinstance(size, int | Symbol) for size in shape):
        raise Invalid(f"has a shape rule that gives {shape!r}, which is no list of sizes")
    sizes = tuple(size if isinstance(size, int) else None for size in shape)
    if not isinstance(declared, TensorSpec) or not compatible(declared, TensorSpec(None, sizes)):
        raise Invalid(f"gives {declared}, but its shape rule says {list(shape)}")


def merged(declared: Shape | None, known: Shape) -> list[Size]:
    """A size that the type fixes comes first."""
    pairs = zip(known if declared is None else declared, known, strict=True)
    return [own if isinstance(own, int) else size for own, size in pairs]
