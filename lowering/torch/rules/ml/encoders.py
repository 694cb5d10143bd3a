"""Operators that look categories up. A string is stored as an integer, so all are numbers here."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .....dialects.diagnostics import Invalid
from .....dialects.dtypes import F32, I64, STRING, DType
from .....dialects.onnx import OnnxOp
from .....dialects.onnx.ml import ops
from ...builder import Aten, Tensor, aten_of
from ..elements import operand_dtype, result_dtype
from ..registry import lowers
from ..storage import looked_up, string_codes


def _stored(aten: Aten, values: Sequence[Any], dtype: DType) -> list[Any]:
    if any(isinstance(value, str) != (dtype is STRING) for value in values):
        raise Invalid(f"has categories that are not of type {dtype}")
    return string_codes(aten, list(values)) if dtype is STRING else list(values)


def _mapped(
    op: OnnxOp, x: Tensor, keys: Sequence[Any], values: Sequence[Any], default: Any
) -> Tensor:
    """A key that is repeated has its last value, and NaN is a key like any other."""
    aten, dtype = aten_of(x), result_dtype(op)
    if len(keys) != len(values):
        raise Invalid(f"has {len(keys)} keys for {len(values)} values")
    table = aten.constant(_stored(aten, [*values, default], dtype), dtype.storage)
    keys = _stored(aten, keys, operand_dtype(op, 0, x))
    place_of = {key: place for place, key in enumerate(keys) if not math.isnan(key)}
    # Counted back from the default, so that no match gives the default.
    steps_back = aten.constant([len(keys) - place for place in place_of.values()], I64)
    matches = aten.unsqueeze(x, -1).eq(aten.constant(list(place_of), x.dtype))
    places = len(keys) - aten.sum(matches.to(I64) * steps_back, [-1])
    if nans := [place for place, key in enumerate(keys) if math.isnan(key)]:
        places = aten.choose(aten.isnan(x), nans[-1], places)
    return looked_up(table, places)


def _listed(op: OnnxOp, prefix: str) -> list[Any]:
    if tensor := op.attribute(f"{prefix}_tensor"):
        return tensor.to_array().reshape(-1).tolist()
    for kind in ("strings", "int64s", "floats"):
        if values := op.attribute(f"{prefix}_{kind}"):
            return values
    return []


def _default(op: OnnxOp) -> Any:
    dtype = result_dtype(op)
    if tensor := op.attribute("default_tensor"):
        return tensor.to_array().item()
    kind = "float" if dtype.is_float else "int64"
    return op.attribute("default_string" if dtype is STRING else f"default_{kind}")


def _either_way(op: OnnxOp, x: Tensor, texts: Sequence[str], numbers: Sequence[int]) -> Tensor:
    keys, values = (numbers, texts) if result_dtype(op) is STRING else (texts, numbers)
    return _mapped(op, x, keys, values, _default(op))


@lowers(ops.LabelEncoder)
def label_encoder(aten: Aten, op: ops.LabelEncoder, x: Tensor) -> Tensor:
    if op.version == 1:
        texts: list[str] = op.attribute("classes_strings") or []
        return _either_way(op, x, texts, range(len(texts)))
    return _mapped(op, x, _listed(op, "keys"), _listed(op, "values"), _default(op))


@lowers(ops.CategoryMapper)
def category_mapper(aten: Aten, op: ops.CategoryMapper, x: Tensor) -> Tensor:
    return _either_way(op, x, op.cats_strings or [], op.cats_int64s or [])


@lowers(ops.OneHotEncoder)
def one_hot_encoder(aten: Aten, op: ops.OneHotEncoder, x: Tensor) -> Tensor:
    if not (given := op.cats_strings or op.cats_int64s):
        raise Invalid("needs categories")
    categories = aten.constant(_stored(aten, given, operand_dtype(op, 0, x)), I64)
    y = aten.unsqueeze(x.to(I64), -1).eq(categories)
    last_place = {category: place for place, category in enumerate(given)}
    if len(last_place) < len(given):  # As with a repeated key, the last one counts.
        y = y & aten.constant([last_place[each] == place for place, each in enumerate(given)])
    if not op.zeros:
        strangers = aten.sum(aten.flatten((~aten.any(y, -1)).to(I64)), [0])
        aten.require(strangers.eq(0).as_condition(), "each input must be a known category")
    return y.to(F32)
