"""The tensors that linalg rules handle, and the ops of the tensor dialect on them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from xdsl.ir import Attribute, Block, SSAValue

from ....dialects.attributes import array, integer
from ....dialects.dtypes import I64, DType
from ...sizes import (
    MAX_SIZE,
    Size,
    Symbol,
    bounded,
    equal,
    is_static,
    normalized_axis,
    product,
    same,
)
from ...type_rules.registry import Typed
from .elements import Element, Number
from .emitter import Emitter, segments, static_list
from .types import INDEX, INDEX_TYPE, scalar_type, static_shape, tensor_type

Position = Element | Size


class Tensor(Typed):
    """A ranked tensor. Its `dtype` has the sign that the type of its `ssa` value lacks."""

    __slots__ = ("b", "number", "splat", "ssa")

    def __init__(
        self, b: Emitter, dtype: DType, shape: Sequence[Size | None], ssa: SSAValue
    ) -> None:
        """A size of None is asked of the tensor when it is needed."""
        self.b, self.dtype, self.ssa = b, dtype, ssa
        self.splat: float | None = None
        """The value of every element, if that is one known number."""
        self.number: Symbol | None = None
        """The size that a tensor of rank 0 was made from."""
        self.sizes = tuple(
            Symbol("size.int", ssa, axis, low=0, high=MAX_SIZE) if n is None else bounded(n, 0)
            for axis, n in enumerate(shape)
        )

    @staticmethod
    def empty(b: Emitter, shape: Sequence[Size], dtype: DType) -> Tensor:
        ssa = b.value("tensor.empty", b.dynamic(shape), tensor_type(dtype, shape))
        return Tensor(b, dtype, shape, ssa)

    @property
    def numel(self) -> Size:
        return product(self.shape)

    @property
    def is_empty(self) -> bool:
        """Whether it is known to have no elements."""
        return 0 in self.shape

    def axis(self, axis: int) -> int:
        """Counted from the front. As in PyTorch, a tensor of rank 0 counts as having one."""
        return normalized_axis(axis, self.rank or 1)

    def __getitem__(self, at: Position | Sequence[Position]) -> Element:
        b = self.b
        if self.splat is not None or self.is_empty:
            return Element.of(b, 0 if self.splat is None else self.splat, self.dtype)
        listed = at if isinstance(at, Sequence) else [at]
        operands = [self.ssa, *[Element.of(b, position, INDEX).ssa for position in listed]]
        return Element(b, self.dtype, b.value("tensor.extract", operands, scalar_type(self.dtype)))

    def _moved(
        self,
        name: str,
        shape: Sequence[Size],
        operands: Sequence[SSAValue] = (),
        **properties: Attribute,
    ) -> Tensor:
        """The result of an op that takes only this tensor's elements."""
        if 0 in shape:
            return Tensor.empty(self.b, shape, self.dtype)
        type_ = tensor_type(self.dtype, shape)
        ssa = self.b.value(f"tensor.{name}", [self.ssa, *operands], type_, properties)
        result = Tensor(self.b, self.dtype, shape, ssa)
        result.splat = self.splat
        return result

    def with_shape(self, shape: Sequence[Size]) -> Tensor:
        """The same tensor, whose sizes the caller knows to equal these."""
        if static_shape(shape) != static_shape(self.shape):
            return self._moved("cast", shape)
        result = Tensor(self.b, self.dtype, shape, self.ssa)
        result.splat = self.splat
        return result

    def typed(self, shape: Sequence[Size | None]) -> SSAValue:
        """Its value, with a type that has the known sizes of `shape`."""
        if static_shape(shape) == static_shape(self.shape):
            return self.ssa
        return self.b.value("tensor.cast", [self.ssa], tensor_type(self.dtype, shape))

    def reshape(self, shape: Sequence[Size]) -> Tensor:
        if len(shape) == self.rank and all(map(same, shape, self.shape)):
            return self
        if self.is_empty or 0 in shape:
            return Tensor.empty(self.b, shape, self.dtype)
        groups = _matching_groups(self.shape, shape) if self.rank and shape else None
        if groups is None:
            message = "a reshape must keep the number of elements"
            self.b.require(equal(self.numel, product(shape)), message)
            groups = [(self.rank, len(shape))] if self.rank and shape else []
        before, after = [count for count, _ in groups], [count for _, count in groups]
        x = self if groups else self.with_shape([1] * self.rank)
        if len(groups) < x.rank:
            x = x._moved("collapse_shape", _merged(x.shape, before), reassociation=_runs(*before))
        x = x.with_shape(_merged(shape, after))
        if len(groups) == len(shape):
            return x
        if not groups:  # xDSL cannot verify an `expand_shape` from rank 0.
            ones = [self.b.constant(1, I64)] * len(shape)
            listed = self.b.value("tensor.from_elements", ones, tensor_type(I64, [len(shape)]))
            return x._moved("reshape", [1] * len(shape), [listed])
        sizes = {"reassociation": _runs(*after), "static_output_shape": static_list(shape)}
        return x._moved("expand_shape", shape, self.b.dynamic(shape), **sizes)

    def _part(
        self, axis: int, start: Size, length: Size
    ) -> tuple[list[Size], list[SSAValue], dict[str, Attribute], list[int]]:
        shape = replaced(self.shape, axis, length)
        lists: dict[str, Sequence[Size]] = {
            "static_offsets": replaced([0] * self.rank, axis, start),
            "static_sizes": shape,
            "static_strides": [1] * self.rank,
        }
        groups = [self.b.dynamic(sizes) for sizes in lists.values()]
        properties = {name: static_list(sizes) for name, sizes in lists.items()}
        return shape, [x for group in groups for x in group], properties, [*map(len, groups)]

    def slice(self, axis: int, start: Size, length: Size) -> Tensor:
        if same(length, self.shape[axis]):
            return self
        shape, operands, properties, counts = self._part(axis, start, length)
        return self._moved("extract_slice", shape, operands, **properties, **segments(1, *counts))

    def with_slice(self, axis: int, start: Size, source: Tensor) -> Tensor:
        """A copy that has `source` along `axis` from `start` on."""
        if source.is_empty:
            return self
        shape, sizes, properties, counts = self._part(axis, start, source.shape[axis])
        operands = [source.typed(shape), self.ssa, *sizes]
        properties |= segments(1, 1, *counts)
        ssa = self.b.value("tensor.insert_slice", operands, self.ssa.type, properties)
        return Tensor(self.b, self.dtype, self.shape, ssa)

    def with_element(self, at: Sequence[Position], value: Element) -> Tensor:
        """A copy that has `value` at one position."""
        positions = [Element.of(self.b, position, INDEX).ssa for position in at]
        operands = [value.to(self.dtype).ssa, self.ssa, *positions]
        ssa = self.b.value("tensor.insert", operands, self.ssa.type)
        return Tensor(self.b, self.dtype, self.shape, ssa)

    def padded(self, widths: Sequence[tuple[Size, Size]], value: Number) -> Tensor:
        """`widths` are for the last axes, and none is negative."""
        if all(pair == (0, 0) for pair in widths):
            return self
        b, every = self.b, [(0, 0)] * (self.rank - len(widths)) + list(widths)
        begins, ends = [begin for begin, _ in every], [end for _, end in every]
        shape = [size + begin + end for size, (begin, end) in zip(self.shape, every)]
        # The op's type has only the sizes that follow from known ones.
        declared = [
            n if is_static(parts) else None for n, *parts in zip(shape, self.shape, begins, ends)
        ]
        fill, body = Element.of(b, value, self.dtype).ssa, Block(arg_types=[INDEX_TYPE] * self.rank)
        body.add_op(b.create("tensor.yield", [fill]))
        lows, highs = b.dynamic(begins), b.dynamic(ends)
        properties = {"static_low": static_list(begins), "static_high": static_list(ends)}
        properties |= segments(1, len(lows), len(highs))
        type_ = tensor_type(self.dtype, declared)
        ssa = b.value("tensor.pad", [self.ssa, *lows, *highs], type_, properties, [body])
        return Tensor(b, self.dtype, declared, ssa).with_shape(shape)


def replaced(items: Sequence[Any], axis: int, item: Any) -> list[Any]:
    """Sizes or positions, with another on one axis."""
    return [*items[:axis], item, *items[axis + 1 :]]


def _matching_groups(old: Sequence[Size], new: Sequence[Size]) -> list[tuple[int, int]] | None:
    """The lengths of the shortest runs of axes that are known to hold as many elements."""
    groups: list[tuple[int, int]] = []
    taken = 1
    while taken < len(old):
        count = product(old[:taken])
        given = next((n for n in range(1, len(new)) if same(product(new[:n]), count)), None)
        if given is None:
            taken += 1
        else:
            groups.append((taken, given))
            old, new, taken = old[taken:], new[given:], 1
    return [*groups, (len(old), len(new))] if same(product(old), product(new)) else None


def _spans(counts: Sequence[int]) -> list[range]:
    return [range(sum(counts[:i]), sum(counts[: i + 1])) for i in range(len(counts))]


def _merged(shape: Sequence[Size], counts: Sequence[int]) -> list[Size]:
    return [product(shape[axis] for axis in span) for span in _spans(counts)]


@lru_cache(maxsize=256)
def _runs(*counts: int) -> Attribute:
    return array(array(map(integer, span)) for span in _spans(counts))
