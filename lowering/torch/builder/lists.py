"""Sequences and optionals. linalg has neither, so a sequence is a list only if it must be.

While its length is known it is its items, and while they have one shape it is a tensor's rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, overload

from xdsl.ir import SSAValue

from ....dialects.diagnostics import Invalid
from ....dialects.specs import Spec, TensorSpec, without_shape
from ....dialects.torch import ATEN_OPS, structural
from ...sizes import MAX_SIZE, Condition, Flag, Size, Symbol, both, less, normalized_axis, select
from ...type_rules.registry import Shape
from .aten import Aten, aten_of
from .control import branch, either, loop
from .emitter import ir_type
from .stacked_lists import StackedList, common_spec, shared_shape, stack_of
from .values import OptionalValue, Tensor, TensorList, Value


class _Prefix(Sequence[Tensor]):
    """The first items of a list that longer sequences share, so that appending copies nothing."""

    def __init__(self, shared: list[Tensor]) -> None:
        self.shared, self.length = shared, len(shared)

    def __len__(self) -> int:
        return self.length

    @overload
    def __getitem__(self, index: int) -> Tensor: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Tensor]: ...
    def __getitem__(self, index: int | slice) -> Tensor | Sequence[Tensor]:
        if isinstance(index, int):
            return self.shared[range(self.length)[index]]
        if index.indices(self.length) == (0, self.length, 1):
            return self
        return self.shared[slice(*index.indices(self.length))]


def _extended(items: Sequence[Tensor], more: Sequence[Tensor]) -> _Prefix:
    if not isinstance(items, _Prefix) or items.length < len(items.shared):
        return _Prefix([*items, *more])
    items.shared.extend(list(more))
    return _Prefix(items.shared)


def list_of(items: Sequence[Tensor]) -> TensorList:
    """A list of at least one tensor."""
    return TensorList(common_spec([item.spec for item in items]), items)


def length(values: TensorList) -> Size:
    if isinstance(values, StackedList):
        return values.rows.size(0)
    if values.items is not None:
        return len(values.items)
    return Symbol("len.t", values, low=0, high=MAX_SIZE)


def from_front(aten: Aten, position: Size, count: Size, end: Size) -> Size:
    """A position among `count` items, counted from the front, where it must be below `end`."""
    index = select(less(position, 0), position + count, position)
    aten.require(both(less(-1, index), less(index, end)), "a position must lie in its sequence")
    return index


def item_at(aten: Aten, values: TensorList, position: Size) -> Tensor:
    if values.items is not None and isinstance(position, int):
        if not -len(values.items) <= position < len(values.items):
            raise Invalid(f"has position {position} in a sequence of {len(values.items)}")
        return values.items[position]
    if isinstance(values, StackedList):
        return aten.select(values.rows, 0, position)
    if values.items and values.element.shape is not None:
        index = from_front(aten, position, len(values.items), len(values.items))
        if shared_shape(_item_shapes(values)) is None:
            return _searched(aten, values.items, index)
        return aten.select(aten.stack(list(values.items), 0), 0, index)
    operands = aten.operands("__getitem__.t", (values, position))
    ssa = aten.shared(
        ATEN_OPS["__getitem__.t"], operands, ir_type(TensorSpec(values.element.dtype))
    )
    item = aten.unwrap(ssa, values.element)
    assert isinstance(item, Tensor)
    return item


def _searched(aten: Aten, items: Sequence[Tensor], index: Size, first: int = 0) -> Tensor:
    """`items[index - first]`, by halving."""
    if len(items) == 1:
        return items[0]
    half = len(items) // 2
    return either(
        aten,
        less(index, first + half),
        lambda: _searched(aten, items[:half], index, first),
        lambda: _searched(aten, items[half:], index, first + half),
    )


def _item_shapes(values: TensorList) -> list[Shape | None]:
    if isinstance(values, StackedList):
        return [values.rows.shape[1:]]
    return [None] if values.items is None else [item.sizes for item in values.items]


def _list_op(aten: Aten, key: str, element: TensorSpec, *operands: Any) -> TensorList:
    result = TensorList(element)
    result.ssa = aten.shared(ATEN_OPS[key], aten.operands(key, operands), ir_type(result.spec))
    return result


def sliced(aten: Aten, values: TensorList, start: Size, end: Size | None) -> TensorList:
    if isinstance(values, StackedList):
        return StackedList(aten.slice(values.rows, 0, start, end))
    if values.items is not None and not isinstance(start, Symbol) and not isinstance(end, Symbol):
        return TensorList(values.element, values.items[start:end])
    return _list_op(aten, "slice.t", values.element, values, start, end, 1)


def chained(aten: Aten, first: TensorList, second: TensorList) -> TensorList:
    """A new list. No list is changed in place, so `cse` may merge equal ones."""
    element = common_spec([first.element, second.element])
    if length(first) == 0 or length(second) == 0:
        return second if length(first) == 0 else first
    if first.items is not None and second.items is not None:
        return TensorList(element, _extended(first.items, second.items))
    shape = shared_shape([*_item_shapes(first), *_item_shapes(second)])
    if shape is None or element.dtype is None:
        return _list_op(aten, "add.t", element, first, second)
    parts = [stack_of(aten, part, element.dtype, shape) for part in (first, second)]
    return StackedList(aten.with_shape(aten.cat(parts, 0), [None, *shape]))


def joined(aten: Aten, values: TensorList, axis: int, *, new_axis: bool) -> Tensor:
    """`stack` or `cat` of a list that is not empty."""
    key = "stack" if new_axis else "cat"
    if isinstance(values, StackedList):
        return _joined_rows(values.rows, axis, new_axis)
    if values.items is not None:
        if not values.items:
            raise Invalid("cannot join an empty sequence")
        return aten.call(key, list(values.items), axis)
    dtype, sizes = values.element
    shape: list[Size | None] | None = None if sizes is None else list(sizes)
    if shape is not None:
        axis = normalized_axis(axis, len(shape) + new_axis)
        shape[axis : axis + (not new_axis)] = [None]
    assert dtype is not None
    return aten.emit(key, (values, axis), [dtype], [shape])[0]


def _joined_rows(rows: Tensor, axis: int, new_axis: bool) -> Tensor:
    aten_of(rows).require(less(0, rows.size(0)), "a sequence must not be empty to be joined")
    axis = normalized_axis(axis, rows.rank if new_axis else rows.rank - 1)
    order = list(range(1, rows.rank))
    order.insert(axis, 0)
    stacked = rows.permute(order)
    return stacked if new_axis else aten_of(rows).flatten(stacked, axis, axis + 1)


def is_present(value: Value | None) -> Condition:
    if not isinstance(value, OptionalValue):
        return value is not None
    return Flag("__isnot__", value, None) if value.ssa else value.content is not None


def content_of(aten: Aten, value: Value) -> Value:
    if not isinstance(value, OptionalValue):
        return value
    if value.content is not None:
        return value.content
    aten.require(is_present(value), "an optional value must be present")
    type_ = ir_type(without_shape(value.element))
    return aten.unwrap(
        aten.shared(structural.UncheckedCast, [aten.operand(value)], type_), value.element
    )


def without_item_shapes(aten: Aten, ssa: SSAValue, spec: Spec) -> Value:
    """Rebuild a container whose IR type has a shape, which those of the builder never have."""
    source = aten.wrap(ssa, spec)
    if isinstance(source, Tensor) or ssa.type == ir_type(spec):
        return source
    item_type: Any = getattr(ssa.type, "data", None)
    if isinstance(source, OptionalValue):

        def present() -> list[Value]:
            content = aten.shared(structural.UncheckedCast, [ssa], item_type)
            return [
                OptionalValue(source.element, without_item_shapes(aten, content, source.element))
            ]

        flag = Flag("__isnot__", ssa, None)
        return branch(aten, flag, present, lambda: [OptionalValue(source.element)])[0]

    def append(index: Size, carried: list[Any]) -> tuple[Condition, list[Value]]:
        item = aten.shared(ATEN_OPS["__getitem__.t"], [ssa, aten.operand(index)], item_type)
        tensor: Any = aten.wrap(item, source.element)
        return True, [chained(aten, carried[0], list_of([tensor]))]

    return loop(aten, Symbol("len.t", ssa), [TensorList(source.element, [])], append)[0]
