"""Narrow types that PyTorch widens by itself, and compiled code does not."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .....dialects.constants import Elements
from .....dialects.dtypes import (
    BF16,
    BOOL,
    F8E4M3FN,
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    DType,
)
from .....lowering.sizes import IntList, Symbol, is_static
from .....lowering.torch.builder import Aten, Tensor
from .registry import decomposes, decomposes_each

_SIGNED_TWIN = {U16: I16, U64: I64}


def _widely(key: str, aten: Aten, wide: DType, operands: Sequence[Any]) -> Any:
    narrow = operands[0].dtype
    if any(isinstance(x, DType) for x in operands):
        return None
    widened = [x.to(wide) if isinstance(x, Tensor) and x.dtype is narrow else x for x in operands]
    made = aten.call(key, *widened)
    first, *others = [made] if isinstance(made, Tensor) else made
    return [first.to(narrow) if first.dtype is wide else first, *others]


@decomposes_each("add.Scalar sub.Scalar rsub.Scalar mul.Scalar div.Scalar_mode remainder.Scalar")
def byte_with_number(key: str, aten: Aten, x: Tensor, *rest: Any) -> Any:
    is_byte = x.dtype.is_integer and x.dtype.bits == 8
    return _widely(key, aten, I32, (x, *rest)) if is_byte else None


@decomposes_each("div.Tensor_mode remainder.Tensor fmod.Tensor sort topk scatter_reduce.two")
@decomposes_each("max_pool2d max_pool3d")
def unsigned_byte(key: str, aten: Aten, x: Tensor, *rest: Any) -> Any:
    """These would take it to have a sign."""
    others = [other.dtype for other in rest if isinstance(other, Tensor)]
    is_alone = key == "scatter_reduce.two" or set(others) <= {U8}
    return _widely(key, aten, I32, (x, *rest)) if x.dtype is U8 and is_alone else None


@decomposes_each("sum.dim_IntList mean.dim var.correction linalg_vector_norm cumsum cumprod")
@decomposes_each("layer_norm rms_norm group_norm instance_norm avg_pool1d avg_pool2d")
def half_sum(key: str, aten: Aten, x: Tensor, *rest: Any) -> Any:
    """These would round every partial sum."""
    return _widely(key, aten, F32, (x, *rest)) if x.dtype in (F16, BF16) else None


@decomposes_each("sinh cosh asinh acosh atanh")
def half_formula(key: str, aten: Aten, x: Tensor) -> Any:
    """Their decompositions would round at every step."""
    return _widely(key, aten, F32, (x,)) if x.dtype in (F16, BF16) else None


@decomposes("to.dtype")
def to(aten: Aten, x: Tensor, dtype: DType, *_: object) -> Tensor | None:
    """torch-mlir aborts on the codes of these two types, but does not read that of a view."""
    if dtype not in _SIGNED_TWIN or (x.dtype.is_float and dtype is U64):
        return None
    whole = x.to(I32) if x.dtype.is_float else x
    return aten.call("view.dtype", whole.to(_SIGNED_TWIN[dtype]), dtype)


@decomposes("to.dtype")
def to_unsigned(aten: Aten, x: Tensor, dtype: DType, *_: object) -> Tensor | None:
    """A float is converted as to the signed type, at whose limit vector code saturates."""
    if not x.dtype.is_float or dtype not in (U8, U32, U64):
        return None
    if dtype is not U64:
        return x.to(I32 if dtype is U8 else I64).to(dtype)
    wide = x if x.dtype is F64 else x.to(F32)
    return aten.where(wide >= 2.0**63, wide - 2.0**64, wide).to(I64).to(U64)


@decomposes("to.dtype")
def to_half(aten: Aten, x: Tensor, dtype: DType, *_: object) -> Tensor | None:
    """IREE gets subnormals wrong in one step. PyTorch takes these two as well."""
    return x.to(F32).to(dtype) if x.dtype is F64 and dtype in (F16, BF16) else None


@decomposes("view.dtype")
def bits_of_booleans(aten: Aten, x: Tensor, dtype: DType) -> Tensor | None:
    """IREE takes a boolean for one bit."""
    return x.to(dtype) if {x.dtype, dtype} in ({BOOL, U8}, {BOOL, I8}) else None


@decomposes("to.dtype")
def to_signed(aten: Aten, x: Tensor, dtype: DType, *rest: object) -> Tensor | None:
    """IREE would hand an unsigned input back as it is, with its own type. So copy it in parts."""
    is_input = x.ssa is not None and x.ssa.owner is aten.entry
    if not (
        is_input and x.dtype.kind == "uint" and (dtype.kind, dtype.bits) == ("int", x.dtype.bits)
    ):
        return None
    y = aten.plain("to.dtype", x, dtype, *rest)
    low, high = (aten.bitwise_and(y, aten.constant(mask, dtype)) for mask in (1, -2))
    return aten.bitwise_or(low, high)


@decomposes("to.dtype")
def from_float8(aten: Aten, x: Tensor, dtype: DType, *rest: object) -> Tensor | None:
    """IREE takes the NaN that has a sign for -480."""
    if x.dtype is not F8E4M3FN or not dtype.is_float or x.constant is not None:
        return None
    wide = aten.plain("to.dtype", x, F32, *rest)
    return aten.choose(wide.eq(-480), math.nan, wide).to(dtype)


@decomposes("arange.start_step")
def counted_in_integers(
    aten: Aten, start: Any, end: Any, step: Any, dtype: DType | None, *_: object
) -> Tensor | None:
    """The length would be worked out in float64, which IREE's host code lacks."""
    is_whole = all(isinstance(x, int | Symbol) for x in (start, end, step))
    return aten.arange(start, end, step, dtype=I64).to(F64) if dtype is F64 and is_whole else None


@decomposes("full")
def full(aten: Aten, shape: Any, value: Any, dtype: DType | None, *_: object) -> Tensor | None:
    """torch-mlir folds a tensor of uint8 into a constant of int8."""
    if dtype is not U8 or isinstance(shape, IntList) or not is_static([*shape, value]):
        return None
    return aten.literal(Elements(U8, tuple(shape), bytes([value % 256] if all(shape) else [])))
