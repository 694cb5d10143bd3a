"""Reductions over axes that may only be known at run time."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BOOL, I64, U64
from ....dialects.onnx import OnnxOp, ops
from ...sizes import Condition, Size, Symbol, as_int, equal, less, low, maximum, product, select
from ..builder import Aten, Tensor, aten_of
from . import unsigned
from .elements import precise, result_dtype
from .registry import lower_as, lowers
from .shapes import axis_marks, shape_list, without_axes
from .widening import Compute

Reduce = Callable[[Tensor, Sequence[Size], bool], Tensor]
"""Takes at least one axis, and whether to keep the axes."""


def _over_axes(op: OnnxOp, x: Tensor, axes: Tensor | None, reduce: Reduce) -> Tensor:
    aten, keep = aten_of(x), bool(op.attribute("keepdims"))
    if axes is None or axes.numel == 0:
        if op.attribute("noop_with_empty_axes") or x.sizes == ():
            return x
        if x.sizes is not None:
            return reduce(x, list(range(x.rank)), keep)
        whole = reduce(x.reshape([x.numel]), [0], False)
        ones = aten.full([Symbol("dim", x, low=0, high=64)], 1, dtype=I64) if keep else None
        return whole.reshape(shape_list(ones)) if ones else whole
    if not isinstance(axes.numel, int):
        return _over_any_number(op, x, axes, reduce)
    named = axes.ints()
    known = [x.axis(axis) for axis in named if isinstance(axis, int)]
    if len(known) == len(named):
        return reduce(x, sorted(set(known)), keep)
    if x.sizes is None:
        return reduce(x, named, keep)
    chosen = [equal(mark, 1) for mark in axis_marks(named, x.rank)]
    valid = equal(sum(map(as_int, chosen)), len(named))
    aten.require(valid, "the axes must be in range, and differ")
    y = _over_chosen(x, chosen, reduce)
    return y if keep else y.reshape(without_axes(x.shape, named))


def _over_chosen(x: Tensor, chosen: Sequence[Condition], reduce: Reduce) -> Tensor:
    """Each axis becomes two, one of them of size 1, and the second of each pair is reduced.

    So the op has constant axes, which compilers need, whichever are chosen at run time.
    """
    pairs = [(select(c, 1, n), select(c, n, 1)) for c, n in zip(chosen, x.shape)]
    paired = x.reshape([size for pair in pairs for size in pair])
    return reduce(paired, list(range(1, paired.rank, 2)), False) if pairs else x


def _over_any_number(op: OnnxOp, x: Tensor, axes: Tensor, reduce: Reduce) -> Tensor:
    """Even the number of axes is unknown."""
    aten, count = aten_of(x), axes.numel
    named = axes.reshape([count, 1])
    hits = aten.where(named < 0, named + x.rank, named).eq(aten.iota(x.rank))
    valid = aten.all(aten.any(hits, 1), 0)
    aten.require(valid.as_condition(), "the axes must be in range")
    chosen = aten.any(hits, 0)
    if not op.attribute("noop_with_empty_axes"):
        chosen = chosen | aten.from_condition(equal(count, 0))
    y = _over_chosen(x, [equal(mark, 1) for mark in chosen.ints()], reduce)
    if op.attribute("keepdims"):
        return y
    left = aten.select(aten.nonzero(~chosen), 1, 0)
    return y.reshape(shape_list(aten.index_select(aten.from_sizes(x.shape), 0, left)))


def _one_by_one(key: str, x: Tensor, axes: Sequence[Size], keep: bool, *rest: object) -> Tensor:
    """For the ops that take a single axis."""
    aten, is_ordered = aten_of(x), x.sizes is not None or len(axes) == 1
    for axis in reversed(axes):
        x = aten.call(key, x, axis, keep or not is_ordered, *rest)
    return x if keep or is_ordered else lower_as(aten, ops.Squeeze, x, aten.from_sizes(axes))


def reduces_as_it_is(x: Tensor) -> bool:
    """Whether `amax` and `amin` may take `x`, though it may turn out to be empty."""
    is_open = x.sizes is not None and not isinstance(x.numel, int) and 0 not in x.shape
    return is_open and bool(aten_of(x).decomposed("reduces_empty_axes"))


def never_empty(x: Tensor, axes: Sequence[Size], neutral: float) -> Tensor:
    """`x` with one more element on those axes that may have none: PyTorch needs one to pick."""
    aten, doubtful = aten_of(x), [axis for axis in axes if low(x.size(axis)) == 0]
    if x.sizes is None:
        for axis in doubtful:
            last = aten.constant_pad_nd(aten.transpose(x, axis, -1), [0, 1], neutral)
            x = aten.transpose(last, axis, -1)
        return x
    outermost = next((axis for axis in range(x.rank) if axis in doubtful), x.rank)
    pads = [n for axis in reversed(range(outermost, x.rank)) for n in (0, int(axis in doubtful))]
    return aten.constant_pad_nd(x, pads, neutral) if pads else x


def _sum(x: Tensor, axes: Sequence[Size], keep: bool) -> Tensor:
    return aten_of(x).sum(x, axes, keep).to(x.dtype)


@lowers(ops.ReduceSum, compute=Compute.MODULAR)
def reduce_sum(aten: Aten, op: ops.ReduceSum, x: Tensor, axes: Tensor | None) -> Tensor:
    return _over_axes(op, x, axes, _sum)


@lowers(ops.ReduceL1, compute=Compute.MODULAR)
def reduce_l1(aten: Aten, op: ops.ReduceL1, x: Tensor, axes: Tensor | None) -> Tensor:
    return _over_axes(op, x if result_dtype(op).kind == "uint" else aten.abs(x), axes, _sum)


@lowers(ops.ReduceSumSquare, compute=Compute.MODULAR)
def reduce_sum_square(aten: Aten, op: OnnxOp, x: Tensor, axes: Tensor | None) -> Tensor:
    wide = precise(x) if x.dtype.is_float else x
    return _over_axes(op, wide * wide, axes, _sum).to(x.dtype)


@lowers(ops.ReduceL2, compute=Compute.STORED)
def reduce_l2(aten: Aten, op: ops.ReduceL2, x: Tensor, axes: Tensor | None) -> Tensor:
    def norm(x: Tensor, axes: Sequence[Size], keep: bool) -> Tensor:
        return aten.linalg_vector_norm(x, 2, axes, keep)

    wide = precise(x)
    y = _over_axes(op, wide, axes, norm)
    return (aten.abs(y) if y is wide else y).to(x.dtype)


@lowers(ops.ReduceLogSum, compute=Compute.STORED)
def reduce_log_sum(aten: Aten, op: ops.ReduceLogSum, x: Tensor, axes: Tensor | None) -> Tensor:
    return aten.log(_over_axes(op, precise(x), axes, _sum)).to(x.dtype)


@lowers(ops.ReduceLogSumExp, compute=Compute.STORED)
def reduce_log_sum_exp(aten: Aten, op: OnnxOp, x: Tensor, axes: Tensor | None) -> Tensor:
    def spelled_out(x: Tensor, axes: Sequence[Size], keep: bool) -> Tensor:
        """torch-mlir cannot compile `aten.logsumexp`."""
        padded = never_empty(x, axes, -math.inf)
        peaks = [aten.amax(padded, axes, kept) for kept in (True, keep)]
        taken, restored = (aten.choose(aten.isinf(peak), 0, peak) for peak in peaks)
        return aten.log(aten.sum(aten.exp(x - taken), axes, keep)) + restored

    return _over_axes(op, precise(x), axes, spelled_out).to(x.dtype)


@lowers(ops.ReduceMean, compute=Compute.MODULAR)
def reduce_mean(aten: Aten, op: ops.ReduceMean, x: Tensor, axes: Tensor | None) -> Tensor:
    def truncated(x: Tensor, axes: Sequence[Size], keep: bool) -> Tensor:
        total, count = aten.sum(x, axes, keep), maximum(product(map(x.size, axes)), 1)
        if result_dtype(op) is U64:
            return unsigned.quotient(total, aten.from_sizes(count))
        return aten.call("div.Scalar_mode", total, count, "trunc").to(x.dtype)

    return _over_axes(op, x, axes, aten.mean if x.dtype.is_float else truncated)


@lowers(ops.ReduceProd, compute=Compute.MODULAR)
def reduce_prod(aten: Aten, op: ops.ReduceProd, x: Tensor, axes: Tensor | None) -> Tensor:
    def multiply(x: Tensor, axes: Sequence[Size], keep: bool) -> Tensor:
        return _one_by_one("prod.dim_int", x, axes, keep, None)

    return _over_axes(op, precise(x) if x.dtype.is_float else x, axes, multiply).to(x.dtype)


@lowers(ops.ReduceMax, ops.ReduceMin, compute=Compute.ORDERED)
def reduce_extreme(aten: Aten, op: OnnxOp, x: Tensor, axes: Tensor | None) -> Tensor:
    is_max = isinstance(op, ops.ReduceMax)
    if x.dtype is BOOL:
        return _over_axes(op, x, axes, partial(_one_by_one, "any.dim" if is_max else "all.dim"))
    least, most = (-math.inf, math.inf) if x.dtype.is_float else (x.dtype.min, x.dtype.max)

    def pick(x: Tensor, axes: Sequence[Size], keep: bool) -> Tensor:
        if not reduces_as_it_is(x):
            x = never_empty(x, axes, least if is_max else most)
        return aten.amax(x, axes, keep) if is_max else aten.amin(x, axes, keep)

    return _over_axes(op, x, axes, pick)


@lowers(ops.ArgMax, ops.ArgMin, compute=Compute.ORDERED)
def arg_extreme(aten: Aten, op: ops.ArgMax | ops.ArgMin, x: Tensor) -> Tensor:
    axis, find = x.axis(op.axis), aten.argmax if isinstance(op, ops.ArgMax) else aten.argmin
    length = x.size(axis)
    if length == 0:
        raise Invalid(f"has no element to pick on axis {axis} of {x}")
    aten.require(less(0, length), "there must be an element to pick")
    if not op.select_last_index:
        return find(x, axis, bool(op.keepdims))
    return aten.rsub_scalar(find(aten.flip(x, [axis]), axis, bool(op.keepdims)), length - 1)
