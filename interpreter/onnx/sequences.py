"""Sequences, which are lists that are never changed in place, and optionals."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp, ops
from ..resources import reserve
from ..values import Array
from .common import axis_in, ints
from .registry import kernel
from .slices import split_into


def _place(position: Array, items: list[Array], may_be_end: bool = False) -> int:
    if not -len(items) <= (index := position.item()) < len(items) + may_be_end:
        raise Invalid(f"has position {index} in a sequence of {len(items)}")
    return index + len(items) if index < 0 else index


@kernel(ops.SequenceEmpty, ops.SequenceConstruct)
def construct(op: OnnxOp, *items: Array) -> list[Array]:
    return list(items)


@kernel(ops.SequenceLength)
def length(op: OnnxOp, items: list[Array]) -> Array:
    return np.array(len(items), np.int64)


@kernel(ops.SequenceAt)
def at(op: OnnxOp, items: list[Array], position: Array) -> Array:
    return items[_place(position, items)]


@kernel(ops.SequenceInsert)
def insert(op: OnnxOp, items: list[Array], x: Array, position: Array | None = None) -> list[Array]:
    index = len(items) if position is None else _place(position, items, may_be_end=True)
    reserve([len(items) + 1], x.nbytes if x.flags.owndata else 0)
    return [*items[:index], x, *items[index:]]


@kernel(ops.SequenceErase)
def erase(op: OnnxOp, items: list[Array], position: Array | None = None) -> list[Array]:
    index = _place(np.array(-1) if position is None else position, items)
    return items[:index] + items[index + 1 :]


@kernel(ops.SplitToSequence)
def split_to_sequence(op: ops.SplitToSequence, x: Array, split: Array | None = None) -> list[Array]:
    axis = axis_in(op.axis, x.ndim)
    if split is not None and split.ndim:
        return split_into(x, ints(split), axis)
    size, chunk = x.shape[axis], 1 if split is None else split.item()
    if chunk < 1:
        raise Invalid(f"splits into chunks of {chunk}")
    parts = split_into(x, [min(chunk, size - start) for start in range(0, size, chunk)], axis)
    return parts if op.keepdims or split is not None else [part.squeeze(axis) for part in parts]


@kernel(ops.ConcatFromSequence)
def concat_from_sequence(op: ops.ConcatFromSequence, items: list[Array]) -> Array:
    reserve([1], sum(item.nbytes for item in items))
    return (np.stack if op.new_axis else np.concatenate)(items, op.attribute("axis"))


@kernel(ops.Optional)
def optional(op: OnnxOp, value: Any = None) -> Any:
    return value


@kernel(ops.OptionalHasElement)
def has_element(op: OnnxOp, value: Any = None) -> Array:
    return np.array(value is not None)


@kernel(ops.OptionalGetElement)
def get_element(op: OnnxOp, value: Any) -> Any:
    if value is None:
        raise Invalid("takes the element of an empty optional")
    return value
