"""What is known of a function's values, whatever its inputs are."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ..dialects.onnx.base import ConstantBase
from ..dialects.specs import Spec, TensorSpec, innermost, without_shape
from ..lowering.sizes import MAX_SIZE, Size, Symbol, same
from ..lowering.torch.builder import Tensor, Value
from ..lowering.torch.builder.tracking import MAX_TRACKED_ELEMENTS, TRACKED_TYPES
from ..lowering.torch.storage_types import own_spec
from .infer_shapes import TolerantInference

Sizes = tuple[Size, ...]


class Fact(NamedTuple):
    spec: Spec
    shape: Sizes | None = None
    items: Sizes | None = None
    """The elements of a small integer or boolean tensor, in order."""


class Facts:
    """They stay true while a function is rewritten, if no op is made to give another value."""

    def __init__(self, known: dict[SSAValue, Fact]) -> None:
        self.known = known

    def specs(self) -> dict[SSAValue, Spec]:
        return {value: fact.spec for value, fact in self.known.items()}

    def pass_on(self, op: Operation, values: Sequence[SSAValue | None]) -> None:
        """`values` take the place of `op`'s results."""
        for old, new in zip(op.results, values):
            if new is not None and old in self.known:
                self.known.setdefault(new, self.known[old])

    def shape(self, value: SSAValue) -> Sizes | None:
        if isinstance(value.owner, ConstantBase):
            return value.owner.elements.shape
        return self.known[value].shape if value in self.known else None

    def rank(self, value: SSAValue) -> int | None:
        shape = self.shape(value)
        return None if shape is None else len(shape)

    def items(self, value: SSAValue) -> Sizes | None:
        return self.known[value].items if value in self.known else None

    def have_one_shape(self, first: SSAValue, second: SSAValue) -> bool:
        return all_same(self.shape(first), self.shape(second))


def all_same(first: Sequence[Size] | None, second: Sequence[Size] | None) -> bool:
    if first is None or second is None:
        return False
    return len(first) == len(second) and all(map(same, first, second))


def identity_of(size: Size) -> Hashable:
    """Equal for sizes that are known to be the same."""
    return size if isinstance(size, int) else size.meaning.exact


def facts_of(function: FuncOp) -> Facts:
    """A value that inference does not reach has none."""
    inference = _TrueInference(function)
    inference.lower_body()
    inference.record(function.body.block)
    inference.aten.close()
    return Facts({value: fact for value, fact in inference.facts.items() if fact})


class _TrueInference(TolerantInference):
    """Trusts no stored shape."""

    def __init__(self, function: FuncOp) -> None:
        super().__init__(function)
        self.facts: dict[SSAValue, Fact | None] = {}

    def report_warnings(self) -> None:
        pass

    def kept_spec(self, result: SSAValue) -> Spec | None:
        return (spec := super().kept_spec(result)) and without_shape(spec)

    def lower_region(self, region: Region, arguments: Sequence[Value | None]) -> list[Any]:
        try:
            return super().lower_region(region, arguments)
        finally:
            self.record(region.block)

    def record(self, block: Block) -> None:
        """A body may be lowered several times, each for some of its trips."""
        for value in chain(block.args, *(op.results for op in block.ops)):
            fact = _fact_of(self.values.get(value), value.type)
            self.facts[value] = _common(self.facts[value], fact) if value in self.facts else fact


def _fact_of(value: object, declared: Attribute) -> Fact | None:
    if not isinstance(value, Value):
        return None
    spec = own_spec(value.spec, declared)
    if not isinstance(value, Tensor):
        return Fact(spec)
    if innermost(spec).dtype not in TRACKED_TYPES:
        return Fact(spec, value.sizes)
    is_small = value.literal is not None and value.literal.count <= MAX_TRACKED_ELEMENTS
    is_number = is_small and value.constant is not None
    items = tuple(value.ints()) if is_number or value.items is not None else None
    return Fact(spec, value.sizes, items)


def _common(first: Fact | None, second: Fact | None) -> Fact | None:
    if first is None or second is None:
        return None
    if first.shape is None or second.shape is None or len(first.shape) != len(second.shape):
        return Fact(first.spec if first.spec == second.spec else without_shape(first.spec))
    shape = tuple(
        one if same(one, other) else Symbol("", None, low=0, high=MAX_SIZE)
        for one, other in zip(first.shape, second.shape)
    )
    items = first.items if all_same(first.items, second.items) else None
    sizes = tuple(size if isinstance(size, int) else None for size in shape)
    return Fact(TensorSpec(innermost(first.spec).dtype, sizes), shape, items)
