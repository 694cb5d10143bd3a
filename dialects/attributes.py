"""Builtin attributes to and from Python values, without xDSL's cost of verifying each one."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, TypeVar, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    BytesAttr,
    DenseArrayBase,
    FloatAttr,
    FloatData,
    IntAttr,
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

_A = TypeVar("_A", bound=Attribute)
SI64 = IntegerType(64, Signedness.SIGNED)
NO_ATTRIBUTE = NoneAttr()


def unchecked(cls: type[_A], **fields: object) -> _A:
    """An attribute whose fields are known to be valid: a tenth of the constructor's cost."""
    attribute = object.__new__(cls)
    vars(attribute).update(fields)
    return attribute


def string(text: str) -> StringAttr:
    return unchecked(StringAttr, data=text)


def name_location(name: str, inner: Attribute = NO_ATTRIBUTE) -> NameLoc:
    return unchecked(NameLoc, desc=string(name), location=inner)


@lru_cache(maxsize=4096)
def integer(value: int, signed: bool = False) -> Attribute:
    """An `i64`, or an `si64`."""
    type_ = SI64 if signed else i64
    return unchecked(IntegerAttr, value=unchecked(IntAttr, data=value), type=type_)


def float64(value: float) -> Attribute:
    return unchecked(FloatAttr, value=unchecked(FloatData, data=value), type=f64)


def float32(value: float) -> Attribute:
    (rounded,) = struct.unpack("f", struct.pack("f", value))
    return unchecked(FloatAttr, value=unchecked(FloatData, data=rounded), type=f32)


def array(items: Iterable[Attribute]) -> ArrayAttr[Attribute]:
    return unchecked(ArrayAttr, data=tuple(items))


def to_python(attribute: Attribute) -> Any:
    """A number, string or list of them. Any other attribute is returned as it is."""
    kind: type[Attribute] = type(attribute)
    fields = attribute.__dict__
    if kind is IntegerAttr or kind is FloatAttr:
        return fields["value"].data
    if kind is StringAttr or kind is BytesAttr:
        return fields["data"]
    if kind is ArrayAttr:
        return [to_python(item) for item in fields["data"]]
    if kind is DenseArrayBase:
        return list(cast(Any, attribute).get_values())
    return attribute
