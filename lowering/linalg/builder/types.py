"""The builtin types of the linalg stage, whose integers have no sign."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute

from ....dialects import dtypes
from ....dialects.diagnostics import Unsupported
from ....dialects.dtypes import DType
from ....dialects.specs import TensorSpec, element_type, onnx_type
from ...sizes import Size

INDEX = DType("index", "int", 64, "index", "index", -1)
"""The type of sizes and positions. No tensor has it."""
INDEX_TYPE = IndexType()


@cache
def signless(dtype: DType) -> DType:
    if dtype.kind in ("complex", "string") or 1 < dtype.bits < 8:
        raise Unsupported(f"has element type {dtype}, which is not lowered to linalg")
    return dtypes.BY_NAME[f"int{dtype.bits}"] if dtype.kind == "uint" else dtype


@cache
def scalar_type(dtype: DType) -> Attribute:
    return INDEX_TYPE if dtype is INDEX else element_type(signless(dtype))


def static_shape(shape: Sequence[Size | None]) -> tuple[int | None, ...]:
    return tuple([size if isinstance(size, int) else None for size in shape])


def tensor_type(dtype: DType, shape: Sequence[Size | None]) -> Attribute:
    return onnx_type(TensorSpec(signless(dtype), static_shape(shape)))


def computed(dtype: DType) -> DType:
    """The type in which PyTorch works out results of `dtype`."""
    return dtypes.F32 if dtype.is_float and dtype.bits < 32 else dtype


def lowest(dtype: DType) -> float:
    return float("-inf") if dtype.is_float else dtype.min


def highest(dtype: DType) -> float:
    return float("inf") if dtype.is_float else dtype.max
