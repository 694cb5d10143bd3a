"""Indexing maps and the other attributes of linalg ops, each made once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from xdsl.dialects.builtin import AffineMapAttr, DenseIntOrFPElementsAttr, VectorType, i64
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr, AffineMap

from ....dialects.attributes import array
from ....dialects.upstream import OPS


class Window(NamedTuple):
    """An axis that is read at `outer * stride + inner * dilation`, for two loops."""

    outer: int
    stride: int
    inner: int
    dilation: int


Axis = int | Window | None
"""The loop that runs along an operand's axis. With None, only its first element is read."""
Axes = tuple[Axis, ...]


def _expression(axis: Axis) -> AffineExpr:
    if axis is None:
        return AffineConstantExpr(0)
    if isinstance(axis, int):
        return AffineDimExpr(axis)
    return AffineDimExpr(axis.outer) * axis.stride + AffineDimExpr(axis.inner) * axis.dilation


@lru_cache(maxsize=1024)
def generic_properties(loops: int, operands: tuple[Axes, ...]) -> dict[str, Attribute]:
    """The last operand is the result. A loop that it lacks is a reduction."""
    maps = [AffineMap(loops, 0, tuple(map(_expression, axes))) for axes in operands]
    parallel, reduction = IteratorTypeAttr.parallel(), IteratorTypeAttr.reduction()
    kinds = [parallel if loop in operands[-1] else reduction for loop in range(loops)]
    return {"indexing_maps": array(map(AffineMapAttr, maps)), "iterator_types": array(kinds)}


def named_as_generic(name: str, properties: Mapping[str, Attribute]) -> dict[str, Attribute]:
    """The properties of the `linalg.generic` that has the loops of a named op."""
    op: Any = OPS[name].create(properties=properties)
    return {"indexing_maps": op.get_indexing_maps(), "iterator_types": op.get_iterator_types()}


def window_properties(strides: Sequence[int], dilations: Sequence[int]) -> dict[str, Attribute]:
    return {"dilations": _vector(*dilations), "strides": _vector(*strides)}


@lru_cache(maxsize=64)
def _vector(*values: int) -> Attribute:
    return DenseIntOrFPElementsAttr.from_list(VectorType(i64, [len(values)]), values)
