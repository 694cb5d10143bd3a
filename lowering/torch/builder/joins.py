"""What is known of a value on every path through a branch or loop, and how the IR carries it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import Attribute, Block, SSAValue

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import DType
from ....dialects.specs import (
    OptionalSpec,
    SequenceSpec,
    Spec,
    TensorSpec,
    innermost,
    with_innermost,
)
from ...sizes import Size, assume_equal, is_static, meaning_of, same
from ...type_rules.registry import Shape
from .aten import Aten
from .emitter import ir_type
from .stacked_lists import StackedList, shared_shape, stack_of
from .values import OptionalValue, Tensor, TensorList, Value, static_spec


def is_local(aten: Aten, size: Size | None, blocks: Sequence[Block]) -> bool:
    """Whether it is worked out from a value in one of `blocks`, which the builder has left."""
    if size is None or isinstance(size, int):
        return False
    with aten.inside(scratch := Block()):
        needed = [aten.operand(size)]
    needed += [value for op in scratch.ops for value in op.operands]
    scratch.drop_all_references()
    return any(block.is_ancestor(value.owner) for block in blocks for value in needed)


class Single(NamedTuple):
    """A tensor, an optional or a list, as one value of the IR."""

    spec: Spec
    shape: Shape | None
    """That of the innermost tensors."""
    is_empty: bool = False
    """An empty container says nothing of that shape."""
    alike: Shape = ()
    """A tensor's sizes if the inputs keep to their sizes' names, which spares it a broadcast."""

    def single(self) -> Single:
        return self

    def joined_with(self, other: Single) -> Single:
        dtype, other_dtype = innermost(self.spec).dtype, innermost(other.spec).dtype
        if dtype is None or dtype is not other_dtype:
            raise Invalid(f"gives {self.spec} on one path and {other.spec} on another")
        first, second = self.shape, other.shape
        if self.is_empty or other.is_empty:
            shape = second if self.is_empty and not other.is_empty else first
        elif first is None or second is None or len(first) != len(second):
            shape = None
        else:
            shape = tuple(a if same(a, b) else None for a, b in zip(first, second))
        outer = other.spec if isinstance(other.spec, OptionalSpec) else self.spec
        spec = with_innermost(outer, static_spec(dtype, shape))
        pairs = zip(self.alike, other.alike) if shape is not None else ()
        alike = tuple(a if _are_alike(a, b) else None for a, b in pairs)
        return Single(spec, shape, self.is_empty and other.is_empty, alike)

    def without_sizes(self, keep_rank: bool) -> Single:
        shape = (None,) * len(self.shape) if keep_rank and self.shape is not None else None
        spec = with_innermost(self.spec, TensorSpec(innermost(self.spec).dtype, shape))
        return Single(spec, shape)

    def outside(self, aten: Aten, blocks: Sequence[Block]) -> Single:
        if self.shape is None:
            return self
        shape = tuple(None if is_local(aten, size, blocks) else size for size in self.shape)
        return self._replace(shape=shape)

    def types(self) -> list[Attribute]:
        return [ir_type(self.spec)]

    def pack(self, aten: Aten, value: Value) -> list[SSAValue]:
        return [aten.typed(value, self.spec)]

    def unpack(self, aten: Aten, values: Iterator[SSAValue]) -> Value:
        ssa = next(values)
        if isinstance(self.spec, TensorSpec) and self.spec.dtype:
            tensor = Tensor(aten, self.spec.dtype, self.shape, ssa)
            for size, known, like in zip(tensor.sizes or (), self.shape or (), self.alike):
                if known is None and like is not None:
                    assume_equal(size, like)
            return tensor
        value = aten.wrap(ssa, self.spec)
        if self.is_empty and isinstance(value, TensorList):
            return TensorList(value.element, items=[])
        if self.is_empty and isinstance(value, OptionalValue):
            return OptionalValue(value.element)
        return value


class Items(NamedTuple):
    """A list of known length, as that many tensors."""

    element: TensorSpec
    items: tuple[Single, ...]

    def is_as_long_as(self, other: Items) -> bool:
        return len(self.items) == len(other.items)

    def single(self) -> Single:
        return Single(SequenceSpec(self.element), self.element.shape, not self.items)

    def outside(self, aten: Aten, blocks: Sequence[Block]) -> Items:
        return Items(self.element, tuple(item.outside(aten, blocks) for item in self.items))

    def types(self) -> list[Attribute]:
        return [ir_type(item.spec) for item in self.items]

    def pack(self, aten: Aten, value: Value) -> list[SSAValue]:
        assert isinstance(value, TensorList) and value.items is not None
        return [aten.typed(x, item.spec) for x, item in zip(value.items, self.items, strict=True)]

    def unpack(self, aten: Aten, values: Iterator[SSAValue]) -> Value:
        items = [item.unpack(aten, values) for item in self.items]
        return TensorList(self.element, [x for x in items if isinstance(x, Tensor)])


class Stack(NamedTuple):
    """A list of any length whose items have one shape, as a tensor."""

    dtype: DType
    shape: tuple[Size, ...]

    def single(self) -> Single:
        element = static_spec(self.dtype, self.shape)
        return Single(SequenceSpec(element), element.shape)

    def outside(self, aten: Aten, blocks: Sequence[Block]) -> Joined:
        return self.single() if any(is_local(aten, size, blocks) for size in self.shape) else self

    def types(self) -> list[Attribute]:
        return [ir_type(static_spec(self.dtype, [None, *self.shape]))]

    def pack(self, aten: Aten, value: Value) -> list[SSAValue]:
        assert isinstance(value, TensorList)
        rows = stack_of(aten, value, self.dtype, self.shape)
        return [aten.cast(aten.operand(rows), self.types()[0])]

    def unpack(self, aten: Aten, values: Iterator[SSAValue]) -> Value:
        return StackedList(Tensor(aten, self.dtype, [None, *self.shape], next(values)))


Joined = Single | Items | Stack


def _tensor(value: Tensor) -> Single:
    return Single(value.spec, value.sizes, alike=value.sizes or ())


def _are_alike(first: Size | None, second: Size | None) -> bool:
    if first is None or second is None:
        return False
    return meaning_of(first).assumed == meaning_of(second).assumed


def known_of(value: Value) -> Joined:
    if isinstance(value, Tensor):
        return _tensor(value)
    if isinstance(value, StackedList):
        return Stack(value.rows.dtype, tuple(value.rows.shape[1:]))
    if isinstance(value, TensorList) and value.items is not None:
        return Items(value.element, tuple(map(_tensor, value.items)))
    is_empty = isinstance(value, OptionalValue) and not (value.ssa or value.content)
    return Single(value.spec, innermost(value.spec).shape, is_empty)


def join(first: Joined, second: Joined) -> Joined:
    """linalg has no lists, so a list stays tensors for as long as it can."""
    general = first.single().joined_with(second.single())
    if isinstance(first, Single) or isinstance(second, Single):
        return general
    element = innermost(general.spec)
    if isinstance(first, Items) and isinstance(second, Items) and first.is_as_long_as(second):
        return Items(element, tuple(a.joined_with(b) for a, b in zip(first.items, second.items)))
    shape = shared_shape([*_item_shapes(first), *_item_shapes(second)])
    assert element.dtype is not None
    return general if shape is None else Stack(element.dtype, shape)


def resumed(initial: Joined, settled: Joined) -> Joined:
    """Join with what an earlier build of a loop found, whose run-time sizes may be gone."""
    is_stale = isinstance(settled, Stack) and not is_static(settled.shape)
    return initial if is_stale else join(initial, settled)


def _item_shapes(known: Items | Stack) -> list[Shape | None]:
    return [known.shape] if isinstance(known, Stack) else [item.shape for item in known.items]


def types_of(known: Sequence[Joined]) -> list[Attribute]:
    return [type_ for each in known for type_ in each.types()]


def pack(aten: Aten, known: Sequence[Joined], values: Sequence[Value]) -> list[SSAValue]:
    return [ssa for each, x in zip(known, values, strict=True) for ssa in each.pack(aten, x)]


def unpack(aten: Aten, known: Sequence[Joined], values: Sequence[SSAValue]) -> list[Value]:
    remaining = iter(values)
    return [each.unpack(aten, remaining) for each in known]
