"""Element types and single numbers, as the rules that compute need them."""

from __future__ import annotations

import math
from functools import reduce

from ....dialects import dtypes
from ....dialects.base import Op
from ....dialects.diagnostics import Unsupported
from ....dialects.dtypes import F32, F64, I64, DType
from ....dialects.specs import TensorSpec, spec_of
from ...sizes import Size
from ..builder import Tensor, aten_of


def result_dtype(op: Op, index: int = 0) -> DType:
    """The element type that a result has in ONNX, whatever the operands were widened to."""
    spec = spec_of(op.result_types[index])
    if not isinstance(spec, TensorSpec) or spec.dtype is None:
        raise Unsupported("has a result whose element type is not known")
    return spec.dtype


def operand_dtype(op: Op, index: int, x: Tensor) -> DType:
    """The element type that the operand `x` has in ONNX, whatever holds it."""
    spec = spec_of(op.operand_types[index]) if index < len(op.operands) else None
    return (spec.dtype if isinstance(spec, TensorSpec) else None) or x.dtype


def precise(x: Tensor) -> Tensor:
    """Narrow floats as float32, so that several ops round once, and integers as float64."""
    if not x.dtype.is_float:
        return x.to(F64)
    return x.to(F32) if x.dtype.bits < 32 else x


def common_float(*operands: Tensor | None) -> DType:
    """A type that holds all the floats exactly."""
    return reduce(dtypes.promote, [x.dtype for x in operands if x is not None])


def number_in(x: Tensor, beside: Tensor | None = None) -> float | None:
    """The finite number that `x` is known to be, if broadcasting it changes no shape.

    A float of rank 1 or more is a weight, which training may change, so it stays a tensor.
    """
    if x.literal is None or x.literal.count != 1 or not (x.dtype.is_float or x.dtype.is_integer):
        return None
    if x.rank and (x.dtype.is_float or beside is None or len(beside.sizes or ()) < x.rank):
        return None
    if (known := x.constant) is None:
        return None
    number = (float if x.dtype.is_float else int)(known.reshape(()))
    return number if math.isfinite(number) else None


def binary(name: str, a: Tensor, b: Tensor, *rest: object, swapped: str = "") -> Tensor:
    """`name.Tensor`, or `name.Scalar` with a constant. `swapped` is the op for `b` and `a`."""
    if (number := number_in(b, a)) is not None:
        return aten_of(a).call(f"{name}.Scalar", a, number, *rest)
    if swapped and (number := number_in(a, b)) is not None:
        return aten_of(a).call(f"{swapped}.Scalar", b, number, *rest)
    return aten_of(a).call(f"{name}.Tensor", a, b, *rest)


def from_front(indices: Tensor, size: Size) -> Tensor:
    """int64 indices, with negative ones counted from the front instead."""
    indices = indices.to(I64)
    if (known := indices.constant) is not None and (known >= 0).all():
        return indices
    return aten_of(indices).where(indices < 0, indices + size, indices)
