"""Operators that look categories up."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....dialects.diagnostics import Invalid
from ....dialects.onnx import OnnxOp
from ....dialects.onnx.ml import ops
from ...resources import reserve
from ...values import Array
from ..registry import kernel

_LISTS = {"strings": object, "int64s": np.int64, "floats": np.float32}


def _key(item: Any) -> Any:
    """All NaNs are one key."""
    return item if item == item else None


def _mapped(op: OnnxOp, x: Array, keys: Array, values: Array) -> Array:
    kind = {"O": "string", "f": "float"}.get(values.dtype.kind, "int64")
    given = op.attribute("default_tensor")
    default = given.to_array().item() if given else op.attribute(f"default_{kind}")
    table = dict(zip(map(_key, keys.tolist()), values.tolist(), strict=True))
    found = [table.get(_key(item), default) for item in x.reshape(-1).tolist()]
    return np.array(found, values.dtype).reshape(x.shape)


def _either_way(op: OnnxOp, x: Array, texts: Sequence[str], numbers: Sequence[int]) -> Array:
    sides = [np.array(texts, object), np.array(numbers, np.int64)]
    return _mapped(op, x, *(sides if x.dtype == object else sides[::-1]))


def _listed(op: OnnxOp, prefix: str) -> Array:
    for kind, dtype in _LISTS.items():
        if (values := op.attribute(f"{prefix}_{kind}")) is not None:
            return np.array(values, dtype)
    if (tensor := op.attribute(f"{prefix}_tensor")) is None:
        raise Invalid(f"needs one of the attributes '{prefix}_*'")
    return tensor.to_array().reshape(-1)


@kernel(ops.LabelEncoder)
def label_encoder(op: ops.LabelEncoder, x: Array) -> Array:
    if op.version == 1:
        texts: list[str] = op.attribute("classes_strings") or []
        return _either_way(op, x, texts, range(len(texts)))
    return _mapped(op, x, _listed(op, "keys"), _listed(op, "values"))


@kernel(ops.CategoryMapper)
def category_mapper(op: ops.CategoryMapper, x: Array) -> Array:
    return _either_way(op, x, op.cats_strings or [], op.cats_int64s or [])


@kernel(ops.OneHotEncoder)
def one_hot_encoder(op: ops.OneHotEncoder, x: Array) -> Array:
    categories = _listed(op, "cats")
    reserve((x.size, len(categories)), 4)
    last_places = list({key: place for place, key in enumerate(categories.tolist())}.values())
    y = np.zeros((*x.shape, len(categories)), bool)
    y[..., last_places] = x.astype(categories.dtype)[..., None] == categories[last_places]
    if not op.zeros and not y.any(-1).all():
        raise Invalid("has an input that is no known category")
    return y.astype(np.float32)
