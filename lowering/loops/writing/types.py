"""The types and attributes of the ops that stand for expressions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS, CMPI_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    UNKNOWN_LOC,
    BoolAttr,
    DenseArrayBase,
    FusedLoc,
    IntegerAttr,
    LocationAttr,
    MemRefType,
    NoneAttr,
    SymbolRefAttr,
    TensorType,
    VectorType,
    i32,
    i64,
)
from xdsl.ir import Attribute

from ....dialects.attributes import integer
from ....dialects.dtypes import DType
from ...linalg.builder.types import scalar_type
from ..program.expressions import Expr

PREFETCH_FOR_READING = {
    "isWrite": BoolAttr.from_bool(False),
    "localityHint": IntegerAttr(2, i32),
    "isDataCache": BoolAttr.from_bool(True),
}


@cache
def value_type(dtype: DType, lanes: int) -> Attribute:
    element: Any = scalar_type(dtype)
    return VectorType(element, [lanes]) if lanes else element


def static_sizes(shape: Iterable[Expr]) -> tuple[int, ...]:
    return tuple(DYNAMIC_INDEX if size.known is None else size.known for size in shape)


@cache
def _shaped(kind: Any, dtype: DType, shape: tuple[int, ...]) -> Attribute:
    return kind(scalar_type(dtype), shape)


def tensor_type(tensor: Expr) -> Attribute:
    return _shaped(TensorType, tensor.dtype, static_sizes(tensor.args))


def buffer_type(dtype: DType, shape: Iterable[Expr]) -> Attribute:
    return _shaped(MemRefType, dtype, static_sizes(shape))


@cache
def integers(values: tuple[int, ...]) -> Attribute:
    return DenseArrayBase.from_list(i64, values)


def slice_properties(*lists: Sequence[Expr]) -> dict[str, Attribute]:
    """For offsets, sizes and strides."""
    names = ("static_offsets", "static_sizes", "static_strides")
    return {name: integers(static_sizes(each)) for name, each in zip(names, lists)}


def properties_of(node: Expr) -> dict[str, Attribute]:
    if node.op in ("arith.cmpi", "arith.cmpf"):
        known = CMPI_COMPARISON_OPERATIONS if node.op[-1] == "i" else CMPF_COMPARISON_OPERATIONS
        return {"predicate": integer(known.index(node.attr))}
    if node.op == "call":
        return {"callee": SymbolRefAttr(node.attr)}
    if node.op in ("vector.shuffle", "vector.extract"):
        return {"mask" if node.op == "vector.shuffle" else "static_position": integers(node.attr)}
    return {}


def fused(locations: Iterable[LocationAttr]) -> LocationAttr:
    # By identity, since comparing attributes took most of the time of fusing a long chain.
    unique: dict[int, Any] = {}
    for location in locations:
        parts: Any = location.locations if isinstance(location, FusedLoc) else [location]
        unique.update((id(part), part) for part in parts if type(part) is not type(UNKNOWN_LOC))
    flat = tuple(unique.values())
    return FusedLoc(flat, NoneAttr()) if len(flat) > 1 else next(iter(flat), UNKNOWN_LOC)
