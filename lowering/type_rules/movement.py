"""Ops that make tensors, or move elements without changing them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

from ...dialects import dtypes
from ...dialects.diagnostics import Invalid
from ...dialects.dtypes import F32, I64, DType
from .. import sizes
from ..sizes import Size, Symbol, low, normalized_axis, product
from .registry import Shape, Typed, agreed, broadcast, given_or, promoted, same, show, type_rule


def resized(x: Typed, dim: Size, size: Size | None) -> Shape:
    if isinstance(dim, Symbol):
        return [None] * x.rank
    axis = normalized_axis(dim, x.rank)
    return [*x.shape[:axis], size, *x.shape[axis + 1 :]]


def _checked(shape: Sequence[Size]) -> Shape:
    if any(isinstance(size, int) and size < 0 for size in shape):
        raise Invalid(f"asks for a tensor of shape {show(shape)}")
    return shape


@type_rule("reshape", same)
def reshape(x: Typed, shape: Sequence[Size]) -> Shape:
    wanted = list(shape)
    given = [size for size in wanted if size != -1]
    _checked(given)
    if len(given) + 1 < len(wanted):
        raise Invalid(f"has more than one -1 in shape {show(wanted)}")
    rest: Size | None = None
    if x.sizes is not None:
        # A run-time size on both sides cancels. Were it zero, -1 would be an error.
        have, want = list(x.shape), list(given)
        for size in given:
            if isinstance(size, Symbol) and size in have:
                have.remove(size)
                want.remove(size)
        total, part = product(have), product(want)
        if len(given) < len(wanted) and isinstance(part, int):
            if part == 0 or (isinstance(total, int) and total % part and sizes.is_static(x.shape)):
                raise Invalid(f"cannot reshape {show(x.shape)} to {show(wanted)}")
            rest = None if isinstance(total, int) and total % part else total // part
        elif len(given) < len(wanted):
            rest = total // part
        elif sizes.is_static([*x.shape, *wanted]) and total != part:
            raise Invalid(f"cannot reshape {show(x.shape)} to {show(wanted)}")
    return [rest if size == -1 else _unless_placeholder(size) for size in wanted]


def _unless_placeholder(size: Size) -> Size | None:
    """A run-time size may turn out to be the -1 that stands for another."""
    return None if isinstance(size, Symbol) and size.low < 0 else size


@type_rule("flatten.using_ints", same)
def flatten(x: Typed, first: int, last: int) -> Shape:
    first, last = (normalized_axis(dim, x.rank or 1) for dim in (first, last))
    return [*x.shape[:first], product(x.shape[first : last + 1]), *x.shape[last + 1 :]]


@type_rule("permute", same)
def permute(x: Typed, dims: Sequence[int]) -> Shape:
    if x.sizes is None:
        return [None] * len(dims)
    axes = [normalized_axis(dim, x.rank) for dim in dims]
    if sorted(axes) != list(range(x.rank)):
        raise Invalid(f"has {list(dims)}, which is no permutation of {x.rank} axes")
    return [x.shape[axis] for axis in axes]


@type_rule("transpose.int", same)
def transpose(x: Typed, first: Size, second: Size) -> Shape:
    if isinstance(first, Symbol) or isinstance(second, Symbol) or not x.rank:
        return [None] * x.rank
    shape = list(x.shape)
    first, second = normalized_axis(first, x.rank), normalized_axis(second, x.rank)
    shape[first], shape[second] = shape[second], shape[first]
    return shape


@type_rule("unsqueeze", same)
def unsqueeze(x: Typed, dim: Size) -> Shape:
    if isinstance(dim, Symbol):
        return [None] * (x.rank + 1)
    axis = normalized_axis(dim, x.rank + 1)
    return [*x.shape[:axis], 1, *x.shape[axis:]]


@type_rule("squeeze.dim", same)
def squeeze(x: Typed, dim: Size) -> Shape:
    if not x.rank:
        return []
    if isinstance(dim, Symbol) or isinstance(x.shape[normalized_axis(dim, x.rank)], Symbol):
        raise sizes.UnknownRank  # Torch keeps an axis whose size turns out not to be 1.
    return select(x, dim, 0) if x.shape[dim] == 1 else x.shape


@type_rule("squeeze", same)
def squeeze_all(x: Typed) -> Shape:
    if not sizes.is_static(x.shape):
        raise sizes.UnknownRank
    return [size for size in x.shape if size != 1]


@type_rule("select.int", same)
def select(x: Typed, dim: Size, index: Size) -> Shape:
    if isinstance(dim, Symbol):
        return [None] * (x.rank - 1)
    axis = normalized_axis(dim, x.rank)
    if (
        isinstance(size := x.shape[axis], int)
        and isinstance(index, int)
        and not -size <= index < size
    ):
        raise Invalid(f"has index {index} on an axis of size {size}")
    return [*x.shape[:axis], *x.shape[axis + 1 :]]


@type_rule("slice.Tensor", same)
def slice_(x: Typed, dim: Size, start: Size | None, end: Size | None, step: Size) -> Shape:
    if isinstance(dim, Symbol):
        return [None] * x.rank
    size = x.shape[normalized_axis(dim, x.rank)]

    def clamped(index: Size) -> Size:
        index = sizes.select(sizes.less(index, 0), index + size, index)
        return sizes.minimum(sizes.maximum(index, 0), size)

    length = (size if end is None else clamped(end)) - (0 if start is None else clamped(start))
    return resized(x, dim, sizes.ceil_div(sizes.maximum(length, 0), step))


@type_rule("broadcast_to", same)
def broadcast_to(x: Typed, shape: Sequence[Size]) -> Shape:
    result = list(shape)
    if len(result) < x.rank:
        raise Invalid(f"cannot broadcast {show(x.shape)} to {show(result)}")
    for axis in range(-x.rank, 0):
        if result[axis] == -1:
            result[axis] = x.shape[axis]
        elif x.shape[axis] != 1:
            agreed(x.shape[axis], result[axis], "the sizes of a broadcast")
    _checked(result)
    return [_unless_placeholder(size) for size in result]


@type_rule("repeat", same)
def repeat(x: Typed, repeats: Sequence[Size]) -> Shape:
    padded = [1] * (len(repeats) - x.rank) + list(x.shape)
    return _checked([size * count for size, count in zip(padded, repeats)])


def _joined_dtype(tensors: Sequence[Typed], dim: object) -> DType:
    return reduce(dtypes.promote, [tensor.dtype for tensor in tensors])


def _common_shape(tensors: Sequence[Typed], skipped: int | None = None) -> list[Size | None]:
    shapes = [tensor.sizes for tensor in tensors if tensor.sizes is not None]
    if not shapes:
        raise sizes.UnknownRank
    result: list[Size | None] = list(shapes[0])
    skipped = None if skipped is None else normalized_axis(skipped, len(result))
    for shape in shapes[1:]:
        if len(shape) != len(result):
            raise Invalid(f"cannot join tensors of shapes {show(result)} and {show(shape)}")
        for axis, size in enumerate(shape):
            if axis != skipped:
                result[axis] = agreed(result[axis], size, "the sizes of joined tensors")
    return result


@type_rule("cat", _joined_dtype)
def cat(tensors: Sequence[Typed], dim: int) -> Shape:
    shape = _common_shape(tensors, dim)
    lengths = [tensor.sizes[dim] if tensor.sizes else None for tensor in tensors]
    known = [length for length in lengths if length is not None]
    shape[dim] = sum(known) if len(known) == len(lengths) else None
    return shape


@type_rule("stack", _joined_dtype)
def stack(tensors: Sequence[Typed], dim: int) -> Shape:
    shape = _common_shape(tensors)
    shape.insert(normalized_axis(dim, len(shape) + 1), len(tensors))
    return shape


@type_rule("index_select", same)
def index_select(x: Typed, dim: Size, index: Typed) -> Shape:
    return resized(x, dim, product(index.shape))


@type_rule("gather", same)
def gather(x: Typed, dim: Size, index: Typed, sparse_grad: bool) -> Shape:
    return index.shape


@type_rule("embedding", same)
def embedding(weight: Typed, indices: Typed, *_: object) -> Shape:
    return [*indices.shape, weight.shape[1]]


@type_rule("index.Tensor", same)
def index(x: Typed, indices: Sequence[Typed]) -> Shape:
    """Our set has it only with integer tensors, for the leading axes."""
    if len(indices) > x.rank:
        raise Invalid(f"has {len(indices)} indices for a tensor of rank {x.rank}")
    return [*broadcast(*(item.shape for item in indices)), *x.shape[len(indices) :]]


@type_rule("nonzero", I64)
def nonzero(x: Typed) -> Shape:
    return [None, None if x.sizes is None else x.rank]


@type_rule("topk", same, I64)
def topk(x: Typed, k: Size, dim: int, *_: object) -> Shape:
    return _checked([k]) and resized(x, dim, k)


@type_rule("view.dtype", given_or(same))
def view_as(x: Typed, dtype: DType) -> Shape:
    if dtype.itemsize == x.dtype.itemsize:
        return x.shape
    return resized(x, -1, x.shape[-1] * x.dtype.itemsize // dtype.itemsize)


def _number_dtype(*operands: object) -> DType:
    return promoted(*operands[:3])


def _fill_dtype(shape: object, value: object, *_: object) -> DType:
    return promoted(value)


@type_rule("full", given_or(_fill_dtype))
@type_rule("rand randn", given_or(F32))
def created(shape: Sequence[Size], *_: object) -> Shape:
    return _checked(list(shape))


@type_rule("arange.start_step", given_or(_number_dtype))
def arange(start: object, end: object, step: object, *_: object) -> Shape:
    if step == 0:
        raise Invalid("has a step of zero")
    bounds: Any = (start, end, step)
    if all(isinstance(x, int | Symbol) for x in bounds) and low(bounds[2]) > 0:
        return [sizes.ceil_div(sizes.maximum(bounds[1] - bounds[0], 0), bounds[2])]
    if all(isinstance(x, int | float) for x in bounds):
        return [max(math.ceil((bounds[1] - bounds[0]) / bounds[2]), 0)]
    return [None]


@type_rule("multinomial", I64)
def multinomial(x: Typed, count: Size, *_: object) -> Shape:
    return resized(x, -1, count)


@type_rule("_shape_as_tensor", I64)
def shape_as_tensor(x: Typed) -> Shape:
    return [None if x.sizes is None else x.rank]


@type_rule("prim.NumToTensor.Scalar", promoted)
def from_number(value: object) -> Shape:
    return []


@type_rule("size.int size dim numel item Int.bool Bool.Tensor Float.Scalar")
@type_rule("add.int sub.int mul.int floordiv.int remainder.int prim.max.int prim.min.int")
@type_rule("eq.int ne.int lt.int ge.int")
@type_rule("len.t __getitem__.t add.t slice.t unbind.int __is__ __isnot__")
def no_tensor(*_: object) -> Shape:
    """Numbers have their signature's type. Lists and their items are typed by `TensorList`."""
    return []
