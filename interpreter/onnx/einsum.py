"""Einsum."""

from __future__ import annotations

import numpy as np

from ...dialects.onnx import ops
from ..resources import reserve
from ..values import Array
from .common import rounds_once
from .registry import kernel


@kernel(ops.Einsum)
@rounds_once
def einsum(op: ops.Einsum, *operands: Array) -> Array:
    terms, arrow, output = op.attribute("equation").replace(" ", "").partition("->")
    sizes: dict[str, int] = {}
    for term, x in zip(terms.split(","), operands, strict=True):
        head, _, tail = term.partition("...")
        sizes |= zip((*head, *tail), x.shape[: len(head)] + x.shape[x.ndim - len(tail) :])
    kept = output if arrow else [letter for letter in sizes if terms.count(letter) == 1]
    reserve((sizes.get(letter, 1) for letter in kept), operands[0].itemsize)
    if arrow and "..." in terms and "..." not in output:  # NumPy will not sum over an ellipsis.
        y = np.einsum(f"{terms}->...{output}", *operands, optimize=True)
        return y.sum(tuple(range(y.ndim - len(output))))
    return np.einsum(terms + arrow + output, *operands, optimize=True)
