"""What PyTorch checks of sizes at run time, and IREE takes for granted. Each op is kept."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .....dialects.diagnostics import Invalid
from .....lowering.sizes import (
    Flag,
    IntList,
    Size,
    Symbol,
    as_int,
    both,
    equal,
    less,
    maximum,
    product,
)
from .....lowering.torch.builder import Aten, Tensor
from .....lowering.torch.rules.checks import OUTSIDE, as_length
from .....lowering.type_rules import TYPE_RULES
from .....lowering.type_rules.registry import Shape, noting_agreements
from .registry import decomposes, decomposes_each, have_ranks

Sizes = Sequence[Size] | IntList


@decomposes_each("matmul linear linalg_det convolution scaled_dot_product_attention cat stack")
def agreeing(key: str, aten: Aten, *operands: Any) -> None:
    if have_ranks(*(operands[0] if isinstance(operands[0], list | tuple) else operands)):
        with noting_agreements() as pairs:
            TYPE_RULES[key].shape(*operands)
        for first, second, what in pairs:
            aten.require(equal(first, second), f"{what} must agree")


@decomposes_each("convolution avg_pool1d avg_pool2d avg_pool3d max_pool1d max_pool2d max_pool3d")
@decomposes_each("max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices")
def fitting_windows(key: str, aten: Aten, x: Tensor, *rest: Any) -> None:
    """Where the padding lets a window fit a single element, it fits any input."""
    if not have_ranks(x, *rest):
        return
    ones = [size if isinstance(size, int) else 1 for size in x.shape[2:]]
    try:
        TYPE_RULES[key].shape(Tensor(aten, x.dtype, [*x.shape[:2], *ones]), *rest)
    except Invalid:
        for count in TYPE_RULES[key].shape(x, *rest)[2:]:
            aten.require(count is None or less(0, count), "a window must fit its padded input")


@decomposes("assumed_shape")
def assumed_shape(aten: Aten, x: Tensor, shape: Shape) -> None:
    """What a rule says of its operands may be false. What it says of its own results is not."""
    for own, size in zip(x.shape, shape):
        if isinstance(own, Symbol) and size is not None:
            asked = own.operands[0] if own.key == "size.int" else x
            if _is_given(aten, x) or _is_given(aten, asked):
                aten.require(equal(own, size), "the sizes of operands must agree")


def _is_given(aten: Aten, x: Tensor) -> bool:
    return x.ssa is not None and getattr(x.ssa.owner, "location", None) is not aten.location


@decomposes("reshape")
def same_count(aten: Aten, x: Tensor, shape: Sizes) -> None:
    if x.sizes is None or isinstance(shape, IntList):
        return
    message = "a reshape must keep the number of elements"
    for size in shape:
        aten.require(less(-2, size), "a size must not be negative")
    open_sizes = sum(as_int(less(size, 0)) for size in shape)
    aten.require(less(open_sizes, 2), "only one size can be -1")
    given = product(maximum(size, -size) for size in shape)
    if open_sizes == 0:
        aten.require(equal(x.numel, given), message)
        return
    inferred = TYPE_RULES["reshape"].shape(x, shape)
    if None not in inferred:
        aten.require(equal(x.numel, product(inferred)), message)
        return
    rest = 1 + open_sizes * (x.numel // maximum(given, 1) - 1)
    aten.require(equal(x.numel, given * rest), message)


@decomposes("select.int")
def selected_inside(aten: Aten, x: Tensor, dim: Size, index: Size) -> None:
    is_inside = both(less(-x.size(dim) - 1, index), less(index, x.size(dim)))
    # One that is known to be outside may stand in a loop that makes no trip.
    aten.require(Flag("", aten.operand(False)) if is_inside is False else is_inside, OUTSIDE)


@decomposes("gather scatter.src scatter_reduce.two")
def indices_fit(aten: Aten, x: Tensor, dim: Size, index: Tensor, source: Any, *_: object) -> None:
    if not have_ranks(x, index, source) or not isinstance(dim, int):
        return
    for axis, size in enumerate(index.shape):
        limits = [] if axis == x.axis(dim) else [x.size(axis)]
        for limit in [*limits, source.size(axis)] if isinstance(source, Tensor) else limits:
            aten.require(less(size - 1, limit), "the indices must not be larger than the data")


@decomposes("slice_scatter")
def source_fits(aten: Aten, x: Tensor, source: Tensor, *span: Any) -> None:
    if have_ranks(x, source):
        for own, size in zip(source.shape, TYPE_RULES["slice.Tensor"].shape(x, *span)):
            aten.require(size is None or equal(own, size), "a slice and its source must agree")


@decomposes("full")
def sizes_are_lengths(aten: Aten, shape: Sizes, *_: object) -> None:
    for size in () if isinstance(shape, IntList) else shape:
        as_length(aten, size)


@decomposes("repeat")
def counts_are_lengths(aten: Aten, x: Tensor, counts: Sizes) -> None:
    sizes_are_lengths(aten, counts)
