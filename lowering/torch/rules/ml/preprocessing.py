"""Operators that prepare numeric features."""

from __future__ import annotations

import math

from .....dialects.diagnostics import Invalid
from .....dialects.dtypes import F32, F64, I64, DType
from .....dialects.onnx.ml import ops
from ...builder import Aten, Tensor, aten_of
from ..checks import inside_axis
from ..packing import fitted
from ..registry import lowers
from .scores import rows_of


def _real(x: Tensor) -> Tensor:
    return x if x.dtype is F64 else x.to(F32)


def _per_feature(x: Tensor, values: list[float] | list[int], dtype: DType) -> Tensor:
    return aten_of(x).constant(values[0] if len(values) == 1 else values, dtype)


@lowers(ops.Scaler)
def scaler(aten: Aten, op: ops.Scaler, x: Tensor) -> Tensor:
    y = _real(x)
    y = y - _per_feature(x, op.offset, y.dtype) if op.offset else y
    return (y * _per_feature(x, op.scale, y.dtype) if op.scale else y).to(F32)


@lowers(ops.Normalizer)
def normalizer(aten: Aten, op: ops.Normalizer, x: Tensor) -> Tensor:
    x = _real(x)
    match op.norm:
        case "MAX":
            divisor = aten.amax(x, [-1], True)
        case "L1":
            divisor = aten.sum(aten.abs(x), [-1], True)
        case "L2":
            divisor = aten.sqrt(aten.sum(x * x, [-1], True))
        case _:
            raise Invalid(f"has an unknown norm, {op.norm!r}")
    return (x / aten.choose(divisor.eq(0), 1, divisor)).to(F32)


@lowers(ops.Imputer)
def imputer(aten: Aten, op: ops.Imputer, x: Tensor) -> Tensor:
    if x.dtype.is_float:
        missing, values = op.replaced_value_float, op.imputed_value_floats
    else:
        missing, values = op.replaced_value_int64, op.imputed_value_int64s
    if not values:
        raise Invalid(f"has no imputed values for {x.dtype}")
    is_missing = aten.isnan(x) if math.isnan(missing) else x.eq(missing)
    return aten.where(is_missing, _per_feature(x, values, x.dtype), x)


@lowers(ops.Binarizer)
def binarizer(aten: Aten, op: ops.Binarizer, x: Tensor) -> Tensor:
    return (_real(x) > op.threshold).to(x.dtype)


@lowers(ops.ArrayFeatureExtractor)
def extractor(aten: Aten, op: ops.ArrayFeatureExtractor, x: Tensor, indices: Tensor) -> Tensor:
    x = rows_of(x) if x.rank == 1 else x
    places = inside_axis(indices.to(I64).reshape([indices.numel]), x.size(-1))
    return aten.index_select(x, x.rank - 1, places)


@lowers(ops.FeatureVectorizer)
def vectorizer(aten: Aten, op: ops.FeatureVectorizer, *parts: Tensor) -> Tensor:
    """Each part is cut, or filled up with zeros, to its declared width."""
    widths = op.inputdimensions or []
    if len(widths) != len(parts) or min(widths) < 0:
        raise Invalid(f"has inputdimensions {widths} for {len(parts)} inputs")
    tables = [rows_of(x) if x.rank == 1 else aten.flatten(x, 1) for x in parts]
    return aten.cat([fitted(x.to(F32), width) for x, width in zip(tables, widths)], 1)
