"""The base of every op in both dialects."""

from __future__ import annotations

from abc import ABCMeta
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, cast

from xdsl.dialects.builtin import UNKNOWN_LOC, DenseIntOrFPElementsAttr, LocationAttr
from xdsl.ir import (
    Attribute,
    Block,
    Operation,
    OpResult,
    OpTraits,
    Region,
    SSAValue,
    SSAValues,
)
from xdsl.traits import OpTrait

from .constants import as_tensor_attr
from .names import pass_on_name
from .xdsl_internals import give_first_operands, operands_of


def traits(*given: OpTrait) -> OpTraits:
    return OpTraits(lambda: given)


class _PlainChecks(ABCMeta):
    """ABCMeta asks each of our hundreds of op classes before it says that something is no op."""

    __instancecheck__ = type.__instancecheck__
    __subclasscheck__ = type.__subclasscheck__


class Op(Operation, metaclass=_PlainChecks):
    """An op defined without IRDL, which takes ten times as long per class and per op.

    As in onnx-mlir and torch-mlir, attributes and properties are one dictionary: `attributes`.
    """

    traits = traits()
    when_placed: Callable[[], None] | None = None
    """What is left to do for a new op once it is in a function."""

    def __init__(
        self,
        operands: Sequence[SSAValue] = (),
        result_types: Sequence[Attribute] = (),
        attributes: Mapping[str, Attribute] | None = None,
        regions: Sequence[Region] = (),
        location: LocationAttr = UNKNOWN_LOC,
    ) -> None:
        give_first_operands(self, operands)
        self.declare_results(result_types)
        self.properties = {}
        self.attributes = dict(attributes) if attributes else {}
        self.location = location
        for region in regions:
            self.add_region(region)

    @classmethod
    def create(
        cls,
        *,
        operands: Sequence[SSAValue] = (),
        result_types: Sequence[Attribute] = (),
        properties: Mapping[str, Attribute] = {},
        attributes: Mapping[str, Attribute] = {},
        location: LocationAttr | None = None,
        successors: Sequence[Block] = (),
        regions: Sequence[Region] = (),
    ) -> Self:
        merged = {**properties, **attributes}
        if type(merged.get("value")) is DenseIntOrFPElementsAttr:
            merged["value"] = as_tensor_attr(merged["value"])
        op = cls(operands, result_types, merged, regions, location or UNKNOWN_LOC)
        if successors:
            op.successors = successors
        return op

    def clone_without_regions(self, *args: Any, **options: Any) -> Self:
        copy = super().clone_without_regions(*args, **options)
        for old, new in zip(self.results, copy.results):
            pass_on_name(old, new)
        return copy

    def declare_results(self, types: Sequence[Attribute]) -> None:
        """Give a new op its results, for when their types are worked out from the op itself."""
        self.results = SSAValues([OpResult(t, self, i) for i, t in enumerate(types)])

    args = cast("tuple[SSAValue, ...]", property(operands_of))
    """The operands, as a plain tuple."""

    @property
    def result(self) -> OpResult:
        return next(iter(self.results))
