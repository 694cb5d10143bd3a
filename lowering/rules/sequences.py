"""Sequences and optionals."""

from __future__ import annotations

from collections.abc import Callable

from ...dialects.diagnostics import Invalid
from ...dialects.dtypes import BY_ONNX_CODE, F32
from ...dialects.onnx import ops
from ...dialects.specs import OptionalSpec, TensorSpec, spec_of
from ..builder import Aten, OptionalValue, Tensor, TensorList, Value, lists
from ..builder.control import loop
from ..sizes import Condition, Size, both, ceil_div, less, select
from .control_flow import appended, empty_lists
from .registry import lowers
from .slices import pieces
from .widening import Compute

_MAX_UNROLLED_ITEMS = 16


@lowers(ops.SequenceEmpty)
def sequence_empty(aten: Aten, op: ops.SequenceEmpty) -> TensorList:
    return TensorList(TensorSpec(BY_ONNX_CODE[op.dtype] if op.dtype else F32), [])


@lowers(ops.SequenceConstruct, compute=Compute.STORED)
def sequence_construct(aten: Aten, op: ops.SequenceConstruct, *items: Tensor) -> TensorList:
    return lists.list_of(items)


@lowers(ops.SequenceLength)
def sequence_length(aten: Aten, op: ops.SequenceLength, values: TensorList) -> Tensor:
    return aten.from_sizes(lists.length(values))


@lowers(ops.SequenceAt)
def sequence_at(aten: Aten, op: ops.SequenceAt, values: TensorList, position: Tensor) -> Tensor:
    return lists.item_at(aten, values, position.as_size())


def _position(aten: Aten, position: Size, length: Size, end: Size) -> Size:
    """Counted from the front, where it must be below `end`."""
    index = select(less(position, 0), position + length, position)
    aten.require(both(less(-1, index), less(index, end)), "a position must lie in its sequence")
    return index


@lowers(ops.SequenceInsert, compute=Compute.STORED)
def sequence_insert(
    aten: Aten, op: ops.SequenceInsert, values: TensorList, item: Tensor, position: Tensor | None
) -> TensorList:
    if position is None:
        return lists.chained(aten, values, lists.list_of([item]))
    length = lists.length(values)
    index = _position(aten, position.as_size(), length, length + 1)
    head = lists.chained(aten, lists.sliced(aten, values, 0, index), lists.list_of([item]))
    return lists.chained(aten, head, lists.sliced(aten, values, index, None))


@lowers(ops.SequenceErase)
def sequence_erase(
    aten: Aten, op: ops.SequenceErase, values: TensorList, position: Tensor | None
) -> TensorList:
    length = lists.length(values)
    index = _position(aten, position.as_size() if position else -1, length, length)
    head = lists.sliced(aten, values, 0, index)
    return (
        lists.chained(aten, head, lists.sliced(aten, values, index + 1, None)) if position else head
    )


@lowers(ops.ConcatFromSequence)
def concat_from_sequence(aten: Aten, op: ops.ConcatFromSequence, values: TensorList) -> Tensor:
    return lists.joined(aten, values, op.axis, new_axis=bool(op.new_axis))


def _collected(
    aten: Aten,
    count: Size,
    empty: list[Value],
    items: Callable[[Size], list[Value]],
    key: object = None,
) -> list[Value]:
    def trip(index: Size, values: list[Value]) -> tuple[Condition, list[Value]]:
        return True, appended(aten, values, items(index))

    return loop(aten, count, empty, trip, key=key)


@lowers(ops.SplitToSequence, compute=Compute.STORED)
def split_to_sequence(
    aten: Aten, op: ops.SplitToSequence, x: Tensor, split: Tensor | None
) -> Value:
    axis, size = x.axis(op.axis), x.size(op.axis)
    if split is not None and split.rank == 1:
        if isinstance(split.numel, int) and split.numel:
            return lists.list_of(pieces(aten, x, axis, split.ints()))
        count, ends = split.numel, aten.cumsum(split, 0)

        def piece(index: Size) -> Tensor:
            end = aten.select(ends, 0, index).as_size()
            return aten.slice(x, axis, end - aten.select(split, 0, index).as_size(), end)

    else:
        chunk = split.as_size() if split else 1
        aten.require(less(0, chunk), "split must be positive")
        count = ceil_div(size, chunk)

        def piece(index: Size) -> Tensor:
            if split is not None:
                return aten.slice(x, axis, index * chunk, (index + 1) * chunk)
            row = aten.select(x, axis, index)
            return aten.unsqueeze(row, axis) if op.keepdims else row

    if isinstance(count, int) and 0 < count <= _MAX_UNROLLED_ITEMS:
        return lists.list_of([piece(index) for index in range(count)])
    return _collected(aten, count, [TensorList(TensorSpec(x.dtype), [])], lambda i: [piece(i)])[0]


@lowers(ops.SequenceMap, compute=Compute.STORED)
def sequence_map(aten: Aten, op: ops.SequenceMap, first: TensorList, *rest: Value) -> list[Value]:
    def mapped(index: Size) -> list[Value]:
        items = [
            lists.item_at(aten, x, index) if isinstance(x, TensorList) else x
            for x in (first, *rest)
        ]
        return aten.lower_region(op.regions[0], items)

    empty = empty_lists(op.regions[0], 0)
    return empty if first.items == [] else _collected(aten, lists.length(first), empty, mapped, op)


@lowers(ops.Optional, compute=Compute.STORED)
def optional(aten: Aten, op: ops.Optional, content: Value | None) -> OptionalValue:
    if content is not None:
        return OptionalValue(content.spec, content)
    if not isinstance(spec := spec_of(op.result.type), OptionalSpec):
        raise Invalid("needs an operand or a type")
    return OptionalValue(spec.element)


@lowers(ops.OptionalHasElement, compute=Compute.STORED)
def optional_has_element(aten: Aten, op: ops.OptionalHasElement, value: Value | None) -> Tensor:
    return aten.from_condition(lists.is_present(value))


@lowers(ops.OptionalGetElement, compute=Compute.STORED)
def optional_get_element(aten: Aten, op: ops.OptionalGetElement, value: Value) -> Value:
    return lists.content_of(aten, value)
