"""Float constants that are no weights: quantization scales and rotary tables."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np
from xdsl.ir import SSAValue

from ...dialects.diagnostics import node_name
from ...dialects.dtypes import BOOL
from ...dialects.specs import tensor_spec
from ...dialects.torch import structural
from ...dialects.torch.aten import AtenOp
from ...dialects.torch.literals import TensorLiteral

_MOVES = frozenset(
    """reshape unsqueeze squeeze squeeze.dim flatten.using_ints broadcast_to repeat permute cat
    transpose.int slice.Tensor select.int index_select embedding to.dtype""".split()  # noqa: SIM905
)
_REACH = 12
"""How many such ops may lie between a constant and the use that tells what it is."""
_FOLDED_SCALE = re.compile(r"weight_scales?$")
"""A small weight is dequantized as it is lowered, and the result takes its scale's name."""


def fixed_tables(literals: Sequence[TensorLiteral]) -> set[TensorLiteral]:
    floats = [op for op in literals if op.elements.dtype.is_float and op.elements.count]
    return {op for op in floats if _is_scale_or_frequency(op)} | _sines_and_cosines(floats)


def _is_scale_or_frequency(literal: TensorLiteral) -> bool:
    if _FOLDED_SCALE.search(node_name(literal) or ""):
        return True
    for op, index in _uses(literal.result):
        if op.key == "div.Tensor" and index == 1 and _feeds(op, "round"):
            return True
        if op.key in ("mul.Tensor", "matmul") and _is_from_integers(op.args[1 - index]):
            if op.key == "mul.Tensor" or _is_angle(op):
                return True
        elif op.key == "mul.Tensor" and tensor_spec(op.args[1 - index].type).shape == ():
            # By the input's scale.
            products = [(user, at) for user, at in _uses(op.result) if user.key == "mul.Tensor"]
            if any(_is_from_integers(user.args[1 - at]) for user, at in products):
                return True
    return False


def _uses(value: SSAValue, reach: int = _REACH) -> Iterator[tuple[AtenOp, int]]:
    """The ops that compute with the value's elements, and as which operand."""
    for use in value.uses if reach else ():
        op = use.operation
        if isinstance(op, structural.Cast | structural.ListConstruct):
            yield from _uses(op.result, reach - 1)
        elif isinstance(op, AtenOp):
            yield from _uses(op.result, reach - 1) if op.key in _MOVES else [(op, use.index)]


def _feeds(op: AtenOp, key: str) -> bool:
    return any(user.key == key for user, _ in _uses(op.result))


def _is_angle(op: AtenOp) -> bool:
    """On its way to a sine it may pass the `where` that takes whole turns off."""
    choices = [user for user, _ in _uses(op.result) if user.key == "where.self"]
    return any(_feeds(each, key) for each in (op, *choices) for key in ("sin", "cos"))


def _is_from_integers(value: SSAValue) -> bool:
    """Whether it is a cast of integers or of 8-bit floats, perhaps moved or less a zero point."""
    for _ in range(_REACH):
        dtype, op = tensor_spec(value.type).dtype, value.owner
        if dtype is None or not dtype.is_float or dtype.bits < 16:
            return dtype not in (None, BOOL)
        if not isinstance(op, AtenOp | structural.Cast):
            return False
        if isinstance(op, AtenOp) and op.key not in _MOVES and not op.key.startswith("sub."):
            return False
        value = op.args[0]
    return False


def _sines_and_cosines(literals: Sequence[TensorLiteral]) -> set[TensorLiteral]:
    """Pairs whose squares sum to one number everywhere, and of which one starts with zero."""
    tables = {op: op.elements.to_array() for op in literals if len(op.elements.shape) > 1}
    found: set[TensorLiteral] = set()
    for sine, sines in tables.items():
        if sines.flat[0] != 0 or sines.size < 2:
            continue
        for cosine, cosines in tables.items():
            if cosines.shape != sines.shape or cosines.flat[0] == 0:
                continue
            a, b = (x.flat[-4096:].astype(np.float64) for x in (sines, cosines))
            if a.any() and np.allclose(np.hypot(a, b), abs(float(cosines.flat[0])), rtol=1e-2):
                found |= {sine, cosine}
    return found
