"""Sequences and optionals. While a list's length is known, it costs no op."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from xdsl.ir import SSAValue

from ...dialects.diagnostics import Invalid
from ...dialects.specs import Spec, TensorSpec, without_shape
from ...dialects.torch import ATEN_OPS, structural
from ..sizes import MAX_SIZE, Condition, Flag, Size, Symbol, normalized_axis
from .aten import Aten
from .control import branch, loop
from .emitter import ir_type
from .values import OptionalValue, Tensor, TensorList, Value


def _common(first: TensorSpec, second: TensorSpec) -> TensorSpec:
    if first.dtype is not second.dtype:
        raise Invalid(f"cannot put {first} and {second} in one sequence")
    if first.shape is None or second.shape is None or len(first.shape) != len(second.shape):
        return TensorSpec(first.dtype)
    return TensorSpec(
        first.dtype, tuple(a if a == b else None for a, b in zip(first.shape, second.shape))
    )


def list_of(items: Sequence[Tensor]) -> TensorList:
    """A list of at least one tensor."""
    return TensorList(reduce(_common, [item.spec for item in items]), items)


def length(values: TensorList) -> Size:
    if values.items is not None:
        return len(values.items)
    return Symbol("len.t", values, low=0, high=MAX_SIZE)


def item_at(aten: Aten, values: TensorList, index: Size) -> Tensor:
    if values.items is not None and isinstance(index, int):
        if not -len(values.items) <= index < len(values.items):
            raise Invalid(f"has position {index} in a sequence of {len(values.items)}")
        return values.items[index]
    operands = aten.operands("__getitem__.t", (values, index))
    ssa = aten.shared(
        ATEN_OPS["__getitem__.t"], operands, ir_type(TensorSpec(values.element.dtype))
    )
    item = aten.unwrap(ssa, values.element)
    assert isinstance(item, Tensor)
    return item


def _list_op(aten: Aten, key: str, element: TensorSpec, *operands: Any) -> TensorList:
    result = TensorList(element)
    result.ssa = aten.shared(ATEN_OPS[key], aten.operands(key, operands), ir_type(result.spec))
    return result


def sliced(aten: Aten, values: TensorList, start: Size, end: Size | None) -> TensorList:
    if values.items is not None and not isinstance(start, Symbol) and not isinstance(end, Symbol):
        return TensorList(values.element, values.items[start:end])
    return _list_op(aten, "slice.t", values.element, values, start, end, 1)


def chained(aten: Aten, first: TensorList, second: TensorList) -> TensorList:
    """A new list. No list is changed in place, so `cse` may merge equal ones."""
    element = _common(first.element, second.element)
    if first.items is not None and second.items is not None and (first.items or second.items):
        return list_of([*first.items, *second.items])
    if length(first) == 0 or length(second) == 0:
        return second if length(first) == 0 else first
    return _list_op(aten, "add.t", element, first, second)


def joined(aten: Aten, values: TensorList, axis: int, *, new_axis: bool) -> Tensor:
    """`stack` or `cat` of a list that is not empty."""
    key = "stack" if new_axis else "cat"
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
