"""A rule may need a rank, or the length of a list of axes, that only run time knows.

It is then applied once for each possibility, in a chain of branches.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...dialects.diagnostics import Diagnostic, Invalid, Unsupported
from ...dialects.onnx import OnnxOp
from ..sizes import Size, Symbol, UnknownRank, equal
from .builder import Aten, Tensor, Value
from .builder.control import SubgraphFailed, branch
from .rules.registry import apply_rule

MOST_AXES = 6
_MOST_CASES = 150
# ONNX's names for operands that are always vectors.
VECTOR_OPERANDS = frozenset(
    (
        "axes",
        "starts",
        "ends",
        "steps",
        "shape",
        "pads",
        "repeats",
        "size",
        "sizes",
        "scales",
        "image_shape",
        "block_shape",
    )
)


def apply_in_cases(aten: Aten, op: OnnxOp, operands: Sequence[Any]) -> list[Value | None]:
    try:
        return apply_rule(aten, op, operands)
    except UnknownRank:
        warned, operands = len(aten.warnings), list(operands)
        for index, (formal, x) in enumerate(zip(op.schema.inputs, operands)):
            if formal.name in VECTOR_OPERANDS and isinstance(x, Tensor) and x.sizes is None:
                operands[index] = x.reshape([x.numel])
        try:
            return _split(aten, op, operands, iter(range(_MOST_CASES)))
        except SubgraphFailed:
            raise UnknownRank from None
        finally:
            del aten.warnings[warned:]  # They are about the cases that cannot occur.


def _split(
    aten: Aten, op: OnnxOp, operands: Sequence[Any], budget: Iterator[int]
) -> list[Value | None]:
    """Raises `UnknownRank` if a case may be valid but cannot be lowered."""
    if next(budget, None) is None:
        raise UnknownRank
    try:
        return apply_rule(aten, op, operands)
    except UnknownRank:
        if (undecided := _undecided(aten, operands)) is None:
            raise
    index, quantity, fixed = undecided
    present: list[bool] = []

    def case(count: int) -> list[Value]:
        try:
            results = _split(
                aten, op, [*operands[:index], fixed(count), *operands[index + 1 :]], budget
            )
        except UnknownRank:
            raise
        except (Invalid, Unsupported) as error:  # Most operators are invalid for most ranks.
            raise _failure(op, f"cannot take {count} axes here ({error})") from None
        present[:] = [result is not None for result in results]
        return [result for result in results if result is not None]

    def cases_from(count: int) -> list[Value]:
        if count > MOST_AXES:
            raise _failure(op, f"was lowered for at most {MOST_AXES} axes")
        return branch(
            aten, equal(quantity, count), lambda: case(count), lambda: cases_from(count + 1)
        )

    values = iter(cases_from(0))
    return [next(values) if is_present else None for is_present in present]


def _failure(op: OnnxOp, reason: str) -> SubgraphFailed:
    return SubgraphFailed({Diagnostic.at(op, reason): Invalid(reason)})


def _undecided(
    aten: Aten, operands: Sequence[Any]
) -> tuple[int, Size, Callable[[int], Tensor]] | None:
    """An operand's index, its unknown rank or length, and the operand once that is known."""
    tensors = [(index, x) for index, x in enumerate(operands) if isinstance(x, Tensor)]
    for index, x in tensors:
        if x.sizes is None:
            return index, Symbol("dim", x), lambda rank, x=x: aten.with_shape(x, [None] * rank)
    for index, x in reversed(tensors):  # Axes, shapes and coordinates come after the data.
        if x.rank and x.dtype.is_integer and isinstance(x.size(-1), Symbol):
            return (
                index,
                x.size(-1),
                lambda length, x=x: aten.with_shape(x, [*x.shape[:-1], length]),
            )
    return None
