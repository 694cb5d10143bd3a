"""Ops whose results are known: from constant operands, or from what is known of sizes."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...dialects.diagnostics import Error
from ...dialects.dtypes import STRING
from ...dialects.onnx import OnnxOp, ops
from ...dialects.onnx.base import ConstantBase, RandomOp
from ...dialects.onnx.defaults import is_default
from ...dialects.specs import is_absent
from ...interpreter import evaluate
from ...interpreter.values import Array
from ..facts import Facts
from ..values import array_of, element_type
from .budget import SMALL_BYTES

# DequantizeLinear would undo the quantization that a runtime looks for.
_NEVER_FOLDED = (RandomOp, ops.Dropout, ops.DequantizeLinear)
_WORKING_MEMORY = 1 << 30


class FoldingLimits(NamedTuple):
    max_folded_bytes: int
    max_growth_bytes: int


class Folder:
    def __init__(self, limits: FoldingLimits) -> None:
        self._limits = limits
        self._failed: set[OnnxOp] = set()

    def folded(self, op: OnnxOp, facts: Facts, budget: int) -> list[Array | None] | None:
        known = _known_integers(op, facts)
        if known is not None and known.nbytes <= self._limits.max_folded_bytes:
            return [known]
        if not _has_constant_operands(op) or op in self._failed:
            return None
        growth = min(self._limits.max_growth_bytes, max(budget, SMALL_BYTES))
        room = min(self._limits.max_folded_bytes, _freed_bytes(op) + growth)
        if _least_bytes(op, facts) > room:
            return None
        if (results := _evaluated(op, room)) is None:
            self._failed.add(op)
        return results


def _known_integers(op: OnnxOp, facts: Facts) -> Array | None:
    items, shape, dtype = facts.items(op.result), facts.shape(op.result), element_type(op.result)
    if len(op.results) > 1 or items is None or shape is None or dtype is None:
        return None
    numbers = [size for size in (*items, *shape) if isinstance(size, int)]
    if len(numbers) < len(items) + len(shape):
        return None
    return np.array(items, dtype.numpy).reshape(numbers[len(items) :])


def _has_constant_operands(op: OnnxOp) -> bool:
    if op.regions or isinstance(op, _NEVER_FOLDED):
        return False
    for value in op.args:
        is_known = isinstance(value.owner, ConstantBase) and value.owner.elements.data is not None
        if (not is_known or is_default(value.owner)) and not is_absent(value.type):
            return False
    made = [element_type(value) for value in op.results if not is_absent(value.type)]
    # Runtimes do not agree on how a number is spelled.
    return None not in made and not (isinstance(op, ops.Cast | ops.CastLike) and STRING in made)


def _freed_bytes(op: OnnxOp) -> int:
    own = [x for x in set(op.args) if all(use.operation is op for use in x.uses)]
    return sum(_bytes_of(array) for array in map(array_of, own) if array is not None)


def _bytes_of(array: Array) -> int:
    return array.nbytes + (sum(map(len, array.flat)) if array.dtype == object else 0)


def _least_bytes(op: OnnxOp, facts: Facts) -> int:
    total = 0
    for value in op.results:
        shape, dtype = facts.shape(value), element_type(value)
        if shape is not None and dtype is not None:
            total += dtype.itemsize * math.prod(n if isinstance(n, int) else 0 for n in shape)
    return total


def _evaluated(op: OnnxOp, room: int) -> list[Array | None] | None:
    """An op that fails is left to fail at run time, which may never reach it."""
    operands = [array_of(value) for value in op.args]
    try:
        made: list[Any] = evaluate(op, operands, max_memory=max(4 * room, _WORKING_MEMORY))
    except Error:
        return None
    results = [None if is_absent(x.type) else array for x, array in zip(op.results, made)]
    return results if sum(_bytes_of(x) for x in results if x is not None) <= room else None
