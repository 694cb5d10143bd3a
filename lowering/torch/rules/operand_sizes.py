"""Assertions on the sizes of operands, where PyTorch would broadcast more than ONNX allows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ....dialects.diagnostics import Invalid
from ....dialects.onnx import OnnxOp
from ....dialects.onnx.operand_sizes import Requirement, Shape, has_requirements, requirements
from ...sizes import Condition, both, equal, less, meaning_of, negation
from ..builder import Aten, Tensor, aten_of


def require_fitting_sizes(aten: Aten, op: OnnxOp, operands: Sequence[Any]) -> None:
    if has_requirements(op):
        for requirement in requirements(op, list(map(_shape, operands))):
            if (condition := _condition(requirement)) is False:
                given = ", ".join(str(x) for x in operands if x is not None)
                raise Invalid(f"has operands that do not fit one another: {given}")
            aten.require(condition, "the sizes of its operands must fit one another")


def _shape(operand: object) -> Shape | None:
    if not isinstance(operand, Tensor):
        return None
    return () if operand.sizes is None else operand.shape


def _condition(requirement: Requirement) -> Condition:
    size, relation, other = requirement
    if meaning_of(size).assumed == meaning_of(other).assumed:
        return True  # Sizes of one name are asserted to be equal where the function starts.
    if relation == "is at most":
        return negation(less(other, size))
    if relation == "equals" or (is_one := equal(size, 1)) is False:
        return equal(size, other)
    return is_one is True or negation(both(negation(is_one), negation(equal(size, other))))


def require_broadcast_to(x: Tensor, operand: Tensor | None, role: str) -> None:
    if operand is None or x.sizes is None or operand.sizes is None:
        return
    if operand.rank > x.rank:
        raise Invalid(f"cannot broadcast its {role} {operand} to {x}")
    for given, size in zip(reversed(operand.shape), reversed(x.shape)):
        if equal(given, size) is not True:
            broadcasts_data = both(equal(size, 1), negation(equal(given, 1)))
            aten_of(x).require(negation(broadcasts_data), f"the {role} must broadcast to the input")
