"""What a user may give as the value of an ONNX attribute."""

from __future__ import annotations

import operator
from typing import Any

from xdsl.ir import Attribute

from .. import dtypes
from ..constants import Elements

_KINDS = ((str | bytes, "STRING"), (int, "INT"), (float, "FLOAT"), (Attribute, "TYPE_PROTO"))


def kind_of(value: Any) -> str:
    """The kind of an attribute that no schema describes."""
    if isinstance(value, list | tuple):
        items: list[Any] = [*value]
        kinds = {kind_of(item) for item in items} or {"INT"}
        return ("FLOAT" if kinds == {"INT", "FLOAT"} else min(kinds)) + "S"
    if hasattr(value, "__array_priority__") and not hasattr(value, "__len__"):  # A NumPy scalar.
        return kind_of(value.item())
    return next((kind for type_, kind in _KINDS if isinstance(value, type_)), "TENSOR")


def plain_value(kind: str, value: Any) -> Any:
    """`value` as `encode_attribute` takes it. Raises TypeError rather than change it."""
    if kind.endswith("S"):
        if isinstance(value, str | bytes):
            raise TypeError
        return [plain_value(kind[:-1], item) for item in value]
    if kind.endswith("TENSOR"):
        import numpy as np

        return value if isinstance(value, Elements) else Elements.from_array(np.array(value))
    if getattr(value, "size", None) == 1:
        value = value.item()
    if kind == "INT":
        return _integer(value)
    expected = {"FLOAT": int | float, "STRING": str | bytes}.get(kind, Attribute)
    if not isinstance(value, expected):
        raise TypeError
    return value


def _integer(value: Any) -> int:
    """An element type stands for its ONNX code."""
    if isinstance(value, dtypes.DType):
        return value.onnx_code
    if not isinstance(value, type) and not hasattr(value, "itemsize"):
        return operator.index(value)
    import numpy as np

    return dtypes.from_numpy(np.dtype(value)).onnx_code  # pyright: ignore[reportUnknownArgumentType]
