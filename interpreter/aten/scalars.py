"""Ops on Python numbers and lists, and those that read a number from a tensor."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..values import Array
from .operands import Scalar, axis_of
from .registry import kernel


def _int64(function: Callable[[int, int], int], a: int, b: int) -> int:
    try:
        return (function(a, b) + (1 << 63)) % (1 << 64) - (1 << 63)
    except ZeroDivisionError:
        raise ValueError("divides an integer by zero") from None


for _name in ("add", "sub", "mul", "floordiv"):
    kernel(f"{_name}.int")(partial(_int64, getattr(operator, _name)))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    kernel(f"{_name}.int")(getattr(operator, _name))
kernel("remainder.int")(partial(_int64, operator.mod))
kernel("prim.max.int")(max)
kernel("prim.min.int")(min)
kernel("Int.bool")(int)
kernel("Float.Scalar")(float)
kernel("len.t")(len)
kernel("add.t")(operator.add)
kernel("__getitem__.t")(operator.getitem)
kernel("__is__")(operator.is_)
kernel("__isnot__")(operator.is_not)
kernel("dim")(np.ndim)
kernel("numel")(np.size)


@kernel("slice.t")
def slice_list(items: list[Any], start: int | None, end: int | None, step: int) -> list[Any]:
    return items[start:end:step]


@kernel("unbind.int")
def unbind(x: Array, dim: int) -> list[Array]:
    rows = np.moveaxis(x, axis_of(dim, x.ndim), 0)
    return [rows[index, ...] for index in range(len(rows))]


@kernel("size")
def shape(x: Array) -> list[int]:
    return list(x.shape)


@kernel("size.int")
def size(x: Array, dim: int) -> int:
    return x.shape[axis_of(dim, x.ndim)]


@kernel("_shape_as_tensor")
def shape_as_tensor(x: Array) -> Array:
    return np.array(x.shape, np.int64)


@kernel("item")
def item(x: Array) -> Scalar:
    if x.size != 1:
        raise ValueError(f"needs one element, but has {x.size}")
    return x.item()


@kernel("Bool.Tensor")
def truth(x: Array) -> bool:
    return bool(item(x))


@kernel("prim.NumToTensor.Scalar")
def from_number(value: Scalar) -> Array:
    return np.array(value)
