"""Ops that make tensors, or arrange their elements anew."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial, reduce

from ....dialects import dtypes
from ....dialects.attributes import integer
from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import F64, I64, DType
from ... import sizes
from ...sizes import Real, Size, Symbol, equal, less, normalized_axis, product, same, select
from ...type_rules.registry import promoted
from ..builder import Element, Linalg, Number, Tensor, where
from ..builder.control import branch
from ..builder.types import tensor_type
from ..builder.values import replaced
from .registry import lowers


def _inferred(have: Sequence[Size], others: Sequence[Size]) -> Size:
    """What -1 stands for. A size on both sides cancels: were it zero, -1 would be an error."""
    left, wanted = list(have), list[Size]()
    for size in others:
        twin = next((i for i, own in enumerate(left) if same(own, size) and own != 0), None)
        if twin is None:
            wanted.append(size)
        else:
            del left[twin]
    return product(left) // sizes.maximum(product(wanted), 1)


def _resolved(x: Tensor, shape: Sequence[Size]) -> Sequence[Size]:
    """Without its -1."""
    if -1 in shape:
        axis = shape.index(-1)
        given = [sizes.bounded(size, 0) for size in shape]
        return replaced(given, axis, _inferred(x.shape, given[:axis] + given[axis + 1 :]))
    if any(sizes.low(size) < 0 for size in shape):
        rest = _inferred(x.shape, [sizes.maximum(size, -size) for size in shape])
        return [sizes.bounded(select(less(size, 0), rest, size), 0) for size in shape]
    return shape


@lowers("reshape")
def reshape(b: Linalg, x: Tensor, shape: Sequence[Size]) -> Tensor:
    """Where only an empty tensor can have another shape, the elements go by the usual one."""
    usual, wanted = [sizes.unless_empty(size, x.numel) for size in shape], _resolved(x, shape)
    if all(map(same, usual, shape)):
        return x.reshape(wanted)
    b.require(equal(x.numel, product(wanted)), "a reshape must keep the number of elements")
    return b.generate(wanted, x.reshape(_resolved(x, usual)).__getitem__)


@lowers("flatten.using_ints")
def flatten(b: Linalg, x: Tensor, first: int, last: int) -> Tensor:
    start, end = x.axis(first), x.axis(last) + 1
    return x.reshape([*x.shape[:start], product(x.shape[start:end]), *x.shape[end:]])


@lowers("unsqueeze")
def unsqueeze(b: Linalg, x: Tensor, dim: int) -> Tensor:
    axis = normalized_axis(dim, x.rank + 1)
    return x.reshape([*x.shape[:axis], 1, *x.shape[axis:]])


def without_axes(x: Tensor, axes: Sequence[int]) -> Tensor:
    """Each of `axes` has size 1."""
    ones = x.with_shape([1 if axis in axes else size for axis, size in enumerate(x.shape)])
    return ones.reshape([size for axis, size in enumerate(x.shape) if axis not in axes])


def _squeezed(b: Linalg, x: Tensor, axes: Sequence[int], gone: Sequence[int] = ()) -> object:
    """The result has no one rank, if a size is only known at run time."""
    if not axes or not x.rank:
        return without_axes(x, gone)
    dropped, kept = (partial(_squeezed, b, x, axes[1:], each) for each in ([*gone, axes[0]], gone))
    return branch(b, equal(x.shape[axes[0]], 1), dropped, kept)


@lowers("squeeze squeeze.dim")
def squeeze(b: Linalg, x: Tensor, dim: int | None = None) -> object:
    return _squeezed(b, x, range(x.rank) if dim is None else [x.axis(dim)])


@lowers("permute")
def permute(b: Linalg, x: Tensor, dims: Sequence[int]) -> Tensor:
    axes = [x.axis(dim) for dim in dims]
    if sorted(axes) != list(range(x.rank)):
        raise Invalid(f"has {list(dims)}, which is no permutation of {x.rank} axes")
    return b.permute(x, axes)


@lowers("transpose.int")
def transpose(b: Linalg, x: Tensor, first: int, second: int) -> Tensor:
    swapped = {x.axis(first): x.axis(second), x.axis(second): x.axis(first)}
    return b.permute(x, [swapped.get(axis, axis) for axis in range(x.rank)])


@lowers("flip")
def flip(b: Linalg, x: Tensor, dims: Sequence[int]) -> Tensor:
    axes = [x.axis(dim) for dim in dims]

    def mirrored(i: list[Element]) -> Element:
        return x[[b.element(n - 1) - i[a] if a in axes else i[a] for a, n in enumerate(x.shape)]]

    return b.generate(x.shape, mirrored)


@lowers("broadcast_to")
def broadcast_to(b: Linalg, x: Tensor, shape: Sequence[Size]) -> Tensor:
    if len(shape) < x.rank:
        raise Invalid(f"cannot broadcast a tensor of rank {x.rank} to rank {len(shape)}")
    own = [0] * (len(shape) - x.rank) + list(x.shape)
    wanted = [sizes.bounded(select(less(n, 0), kept, n), 0) for n, kept in zip(shape, own)]
    return b.broadcast(x, wanted)


@lowers("repeat")
def repeat(b: Linalg, x: Tensor, repeats: Sequence[Size]) -> Tensor:
    """Each axis gets one before it, along which the tensor is broadcast."""
    own = [1] * (len(repeats) - x.rank) + list(x.shape)
    counts = [*map(b.as_length, repeats)]
    pairs = [(count, size) if count != 1 else (size,) for count, size in zip(counts, own)]
    spaced = x.reshape([n for pair in pairs for n in (1, pair[-1])[-len(pair) :]])
    return b.broadcast(spaced, [n for pair in pairs for n in pair]).reshape([*map(product, pairs)])


@lowers("cat")
def cat(b: Linalg, tensors: Sequence[Tensor], dim: int) -> Tensor:
    dtype = reduce(dtypes.promote, [x.dtype for x in tensors])
    # PyTorch lets an empty vector join tensors of any rank.
    tensors = [x for x in tensors if x.shape != (0,)] or tensors
    axis = tensors[0].axis(dim)
    if any(x.rank != tensors[0].rank for x in tensors):
        raise Invalid("cannot join tensors of different ranks")
    columns = zip(*[x.shape for x in tensors])
    shape = [next((n for n in column if isinstance(n, int)), column[0]) for column in columns]
    shape[axis] = sum(x.shape[axis] for x in tensors)
    parts: list[Tensor] = []
    for x in tensors:
        wanted = replaced(shape, axis, x.shape[axis])
        b.require_shape(x, wanted, "joined tensors must agree in their other sizes")
        parts += [] if x.is_empty else [b.convert(x, dtype).with_shape(wanted)]
    if 0 in shape or len(parts) == 1:
        return Tensor.empty(b, shape, dtype) if 0 in shape else parts[0]
    type_, properties = tensor_type(dtype, shape), {"dim": integer(axis)}
    return Tensor(
        b, dtype, shape, b.value("tensor.concat", [x.ssa for x in parts], type_, properties)
    )


@lowers("stack")
def stack(b: Linalg, tensors: Sequence[Tensor], dim: int) -> Tensor:
    known = [x.number if x.splat is None else x.splat for x in tensors if not x.rank]
    numbers = [number for number in known if number is not None]
    if len(numbers) == len(tensors):
        return b.from_numbers(numbers, reduce(dtypes.promote, [x.dtype for x in tensors]))
    return cat(b, [unsqueeze(b, x, dim) for x in tensors], dim)


def _triangle(is_lower: bool, b: Linalg, x: Tensor, diagonal: Size) -> Tensor:
    def masked(v: Element) -> Element:
        offset = b.position(x.rank - 1) - b.position(x.rank - 2)
        return where(offset <= diagonal if is_lower else offset >= diagonal, v, 0)

    return b.map(masked, x)


lowers("tril")(partial(_triangle, True))
lowers("triu")(partial(_triangle, False))


@lowers("full")
def full(
    b: Linalg, shape: Sequence[Size], value: Number, dtype: DType | None, *_: object
) -> Tensor:
    return b.full([*map(b.as_length, shape)], value, dtype or promoted(value))


@lowers("full_like")
def full_like(b: Linalg, x: Tensor, value: Number, dtype: DType | None, *_: object) -> Tensor:
    return b.full(x.shape, value, dtype or x.dtype)


def _steps(b: Linalg, bounds: Sequence[Number]) -> Size:
    whole = [x for x in bounds if isinstance(x, int | Symbol)]
    if len(whole) == len(bounds):
        start, end, step = whole
        b.require(sizes.negation(equal(step, 0)), "a step must not be zero")
        if sizes.low(step) > 0:
            return sizes.ceil_div(sizes.maximum(end - start, 0), step)
        return sizes.maximum(-((start - end) // step), 0)
    numbers = [x for x in bounds if isinstance(x, int | float)]
    if len(numbers) == len(bounds):
        return max(math.ceil((numbers[1] - numbers[0]) / numbers[2]), 0)

    def count(_: list[Element]) -> Element:
        start, end, step = (b.element(x, F64) for x in bounds)
        return ((end - start) / step).op("math.ceil").max(0).to(I64)

    return b.size_in(b.generate([], count))


@lowers("arange.start_step")
def arange(
    b: Linalg, start: Number, end: Number, step: Number, dtype: DType | None, *_: object
) -> Tensor:
    result = dtype or promoted(start, end, step)
    is_exact = all(not isinstance(x, float | Real) for x in (start, step))
    wide = I64 if result.is_integer or (is_exact and result is not F64) else F64
    shape = [_steps(b, (start, end, step))]
    return b.generate(shape, lambda i: (i[0].to(wide) * step + start).to(result))
