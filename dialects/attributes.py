"""Builtin attributes to and from Python values, without xDSL's cost of verifying each one."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from xdsl.dialects.builtin import (
    ArrayAttr,
    BytesAttr,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    NameLoc,
    NoneAttr,
    Signedness,
    StringAttr,
    f32,
    f64,
    i64,
)
from xdsl.ir import Attribute

from .xdsl_internals import new_data, new_float, new_integer, new_name_location

SI64 = IntegerType(64, Signedness.SIGNED)
NO_ATTRIBUTE = NoneAttr()
_ARRAY: type[ArrayAttr[Attribute]] = ArrayAttr


def string(text: str) -> StringAttr:
    return new_data(StringAttr, text)


def name_location(name: str, inner: Attribute = NO_ATTRIBUTE) -> NameLoc:
    return new_name_location(string(name), inner)


@lru_cache(maxsize=4096)
def integer(value: int, signed: bool = False) -> Attribute:
    """An `i64`, or an `si64`."""
    return new_integer(value, SI64 if signed else i64)


def float64(value: float) -> Attribute:
    return new_float(value, f64)


def float32(value: float) -> Attribute:
    (rounded,) = struct.unpack("f", struct.pack("f", value))
    return new_float(rounded, f32)


def array(items: Iterable[Attribute]) -> ArrayAttr[Attribute]:
    return new_data(_ARRAY, tuple(items))


def to_python(attribute: Attribute) -> Any:
    """A number, string or list of them. Any other attribute is returned as it is."""
    kind: type[Attribute] = type(attribute)
    given: Any = attribute
    if kind is IntegerAttr or kind is FloatAttr:
        return given.value.data
    if kind is StringAttr or kind is BytesAttr:
        return given.data
    if kind is ArrayAttr:
        return [to_python(item) for item in given.data]
    if kind is DenseArrayBase:
        return list(given.get_values())
    return attribute
