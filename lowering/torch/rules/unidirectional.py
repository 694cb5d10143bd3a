"""ONNX broadcasts some operands to the data, and never the data to them. PyTorch does both."""

from __future__ import annotations

from ....dialects.diagnostics import Invalid
from ...sizes import both, equal, negation
from ..builder import Tensor, aten_of


def require_broadcast_to(x: Tensor, operand: Tensor | None, role: str) -> None:
    if operand is None or x.sizes is None or operand.sizes is None:
        return
    if operand.rank > x.rank:
        raise Invalid(f"cannot broadcast its {role} {operand} to {x}")
    for given, size in zip(reversed(operand.shape), reversed(x.shape)):
        if equal(given, size) is not True:
            broadcasts_data = both(equal(size, 1), negation(equal(given, 1)))
            aten_of(x).require(negation(broadcasts_data), f"the {role} must broadcast to the input")
