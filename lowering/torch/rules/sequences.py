"""Sequences and optionals."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BY_ONNX_CODE, F32
from ....dialects.onnx import ops
from ....dialects.specs import OptionalSpec, TensorSpec, spec_of, storage_spec
from ...sizes import Condition, Size, ceil_div, equal, less
from ..builder import Aten, OptionalValue, Tensor, TensorList, Value, lists
from ..builder.control import either, loop
from ..builder.loop_builder import Body
from ..builder.stacked_lists import StackedList
from .control_flow import MAX_UNROLLED, subgraph_loop, tensors, yielded
from .registry import lowers
from .slices import pieces
from .widening import Compute

_MAX_RAGGED_PIECES = 1024


@lowers(ops.SequenceEmpty)
def sequence_empty(aten: Aten, op: ops.SequenceEmpty) -> TensorList:
    return TensorList(TensorSpec(BY_ONNX_CODE[op.dtype].storage if op.dtype else F32), [])


@lowers(ops.SequenceConstruct, compute=Compute.STORED)
def sequence_construct(aten: Aten, op: ops.SequenceConstruct, *items: Tensor) -> TensorList:
    return lists.list_of(items)


@lowers(ops.SequenceLength)
def sequence_length(aten: Aten, op: ops.SequenceLength, values: TensorList) -> Tensor:
    return aten.from_sizes(lists.length(values))


@lowers(ops.SequenceAt)
def sequence_at(aten: Aten, op: ops.SequenceAt, values: TensorList, position: Tensor) -> Tensor:
    return lists.item_at(aten, values, position.as_size())


def _is_short_and_ranked(values: TensorList) -> bool:
    """Whether a run-time position can be met with a branch for each item."""
    has_few = values.items is not None and 0 < len(values.items) <= MAX_UNROLLED
    return has_few and values.element.shape is not None


def _one_of(aten: Aten, condition: Condition, then: Tensor, otherwise: Tensor) -> Tensor:
    return either(aten, condition, lambda: then, lambda: otherwise)


@lowers(ops.SequenceInsert, compute=Compute.STORED)
def sequence_insert(
    aten: Aten, op: ops.SequenceInsert, values: TensorList, item: Tensor, position: Tensor | None
) -> TensorList:
    single = lists.list_of([item])
    if position is None:
        return lists.chained(aten, values, single)
    length = lists.length(values)
    index = lists.from_front(aten, position.as_size(), length, length + 1)
    if length == 0:
        return lists.chained(aten, values, single)
    if isinstance(index, int) or not values.items or not _is_short_and_ranked(values):
        head = lists.chained(aten, lists.sliced(aten, values, 0, index), single)
        return lists.chained(aten, head, lists.sliced(aten, values, index, None))
    staying, shifted = [*values.items, item], [item, *values.items]
    return lists.list_of(
        [
            _one_of(aten, less(place, index), own, _one_of(aten, equal(index, place), item, before))
            for place, (own, before) in enumerate(zip(staying, shifted))
        ]
    )


@lowers(ops.SequenceErase)
def sequence_erase(
    aten: Aten, op: ops.SequenceErase, values: TensorList, position: Tensor | None
) -> TensorList:
    length = lists.length(values)
    index = lists.from_front(aten, position.as_size() if position else -1, length, length)
    if values.items and not isinstance(index, int) and _is_short_and_ranked(values):
        pairs = enumerate(zip(values.items, values.items[1:]))
        kept = [_one_of(aten, less(place, index), own, after) for place, (own, after) in pairs]
        return TensorList(values.element, kept)
    head = lists.sliced(aten, values, 0, index)
    return (
        lists.chained(aten, head, lists.sliced(aten, values, index + 1, None)) if position else head
    )


@lowers(ops.ConcatFromSequence)
def concat_from_sequence(aten: Aten, op: ops.ConcatFromSequence, values: TensorList) -> Tensor:
    return lists.joined(aten, values, op.axis, new_axis=bool(op.new_axis))


def _appending(aten: Aten, items: Callable[[Size], Sequence[Value]]) -> Body:
    """The body of a loop that appends one of `items(trip)` to each sequence that it carries."""

    def trip(index: Size, carried: list[Value]) -> tuple[Condition, list[Value]]:
        so_far = [values for values in carried if isinstance(values, TensorList)]
        pairs = zip(so_far, tensors(items(index)), strict=True)
        return True, [lists.chained(aten, values, lists.list_of([x])) for values, x in pairs]

    return trip


def _equal_pieces(x: Tensor, axis: int, count: Size, chunk: Size | None) -> TensorList:
    """Without a `chunk`, each piece lacks the axis."""
    if chunk is not None:
        x = x.reshape([*x.shape[:axis], count, chunk, *x.shape[axis + 1 :]])
    return StackedList(x.permute([axis, *range(axis), *range(axis + 1, x.rank)]))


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
        count, keeps_axis = ceil_div(size, chunk), split is not None or op.keepdims
        is_few = isinstance(count, int) and 0 < count <= MAX_UNROLLED
        if not is_few and x.sizes is not None and equal(count * chunk, size) is True:
            return _equal_pieces(x, axis, count, chunk if keeps_axis else None)

        def piece(index: Size) -> Tensor:
            if split is not None:
                return aten.slice(x, axis, index * chunk, (index + 1) * chunk)
            row = aten.select(x, axis, index)
            return aten.unsqueeze(row, axis) if keeps_axis else row

    if isinstance(count, int) and 0 < count <= _MAX_RAGGED_PIECES:
        return lists.list_of([piece(index) for index in range(count)])
    empty = TensorList(TensorSpec(x.dtype), [])
    return loop(aten, count, [empty], _appending(aten, lambda index: [piece(index)]))[0]


@lowers(ops.SequenceMap, compute=Compute.STORED)
def sequence_map(aten: Aten, op: ops.SequenceMap, first: TensorList, *rest: Value) -> list[Value]:
    (body,), count = op.regions, lists.length(first)

    def mapped(index: Size) -> list[Value]:
        items = [
            lists.item_at(aten, x, index) if isinstance(x, TensorList) else x
            for x in (first, *rest)
        ]
        return aten.lower_region(body, items)

    empty: list[Value] = []
    for spec in (spec_of(value.type) for value in yielded(body)):
        if not isinstance(spec, TensorSpec):
            raise Invalid("can only collect tensors from its subgraph")
        empty.append(TensorList(TensorSpec(spec.dtype and spec.dtype.storage), []))
    if first.items is not None and not first.items:
        return empty
    return subgraph_loop(aten, body, count, empty, _appending(aten, mapped))


@lowers(ops.Optional, compute=Compute.STORED)
def optional(aten: Aten, op: ops.Optional, content: Value | None) -> OptionalValue:
    if content is not None:
        return OptionalValue(content.spec, content)
    if not isinstance(spec := spec_of(op.result.type), OptionalSpec):
        raise Invalid("needs an operand or a type")
    return OptionalValue(storage_spec(spec.element))


@lowers(ops.OptionalHasElement, compute=Compute.STORED)
def optional_has_element(aten: Aten, op: ops.OptionalHasElement, value: Value | None) -> Tensor:
    return aten.from_condition(lists.is_present(value))


@lowers(ops.OptionalGetElement, compute=Compute.STORED)
def optional_get_element(aten: Aten, op: ops.OptionalGetElement, value: Value) -> Value:
    return lists.content_of(aten, value)
