"""Torch's numbers, which become sizes, and the ways between them and tensors."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from ....dialects.dtypes import BOOL, F64, I64, DType
from ... import sizes
from ...sizes import Condition, Flag, Real, Size, Symbol
from ...type_rules.registry import promoted
from ..builder import INDEX, Linalg, Number, Tensor
from ..builder.control import UnknownLength, Unranked
from .registry import lowers


def _without_builder(function: Callable[..., Any], b: Linalg, *operands: Any) -> Any:
    return function(*operands)


def _quotient(first: Size, second: Size) -> Size:
    return first // second


def _differ(first: Size, second: Size) -> Condition:
    return sizes.negation(sizes.equal(first, second))


def _at_least(first: Size, second: Size) -> Condition:
    return sizes.negation(sizes.less(first, second))


_ON_SIZES: dict[str, Callable[..., Any]] = {
    "add.int": sizes.sum_or_choice,
    "sub.int": operator.sub,
    "mul.int": operator.mul,
    "floordiv.int": _quotient,
    "remainder.int": operator.mod,
    "prim.max.int": sizes.maximum,
    "prim.min.int": sizes.minimum,
    "eq.int": sizes.equal,
    "ne.int": _differ,
    "lt.int": sizes.less,
    "ge.int": _at_least,
    "Int.bool": sizes.as_int,
}
for _key, _function in _ON_SIZES.items():
    lowers(_key)(partial(_without_builder, _function))


@lowers("size")
def shape(b: Linalg, x: Tensor) -> list[Size]:
    return list(x.shape)


@lowers("size.int")
def size(b: Linalg, x: Tensor, dim: int) -> Size:
    return x.shape[sizes.normalized_axis(dim, x.rank)]


@lowers("dim")
def rank(b: Linalg, x: Tensor) -> int:
    return x.rank


@lowers("numel")
def count(b: Linalg, x: Tensor) -> Size:
    return x.numel


@lowers("_shape_as_tensor")
def shape_as_tensor(b: Linalg, x: Tensor) -> Tensor:
    return b.from_numbers(x.shape, I64)


@lowers("item")
def item(b: Linalg, x: Tensor) -> Number:
    b.require(sizes.equal(x.numel, 1), "a tensor must have one element to be a number")
    if x.splat is not None:
        return x.splat
    if x.number is not None:
        return x.number
    if x.dtype.is_float:
        return Real("", x.reshape([]))
    element = x[[0] * x.rank]
    if x.dtype is BOOL:
        return Flag("", element.ssa)
    return Symbol("", element.to(INDEX).ssa, low=x.dtype.min, high=x.dtype.max)


def to_list(b: Linalg, x: Tensor | Unranked) -> Any:
    if isinstance(x, Unranked) or not all(isinstance(size, int) for size in x.shape):
        raise UnknownLength
    if not x.rank:
        return item(b, x)
    length = sizes.high(x.shape[0])
    return [to_list(b, x.slice(0, i, 1).reshape(x.shape[1:])) for i in range(length)]


@lowers("prim.NumToTensor.Scalar")
def from_number(b: Linalg, value: Number, declared: DType | None) -> Tensor:
    dtype = declared or (F64 if isinstance(value, float | Real) else promoted(value))
    result = b.full([], value, dtype)
    result.number = value if isinstance(value, Symbol) and dtype is I64 else None
    return result


@lowers("Bool.Tensor")
def truth(b: Linalg, x: Tensor) -> Number:
    return item(b, b.convert(x, BOOL))


@lowers("Float.Scalar")
def as_float(b: Linalg, value: Number) -> Number:
    if isinstance(value, Symbol | Flag):
        return Real("", b.generate([], lambda _: b.element(value, F64)))
    return value if isinstance(value, Real) else float(value)
