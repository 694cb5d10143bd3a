"""Softmax, and batch, instance, group, layer and RMS normalization."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import F64, DType
from ...sizes import Size, product
from ..builder import Element, Linalg, Number, Tensor
from ..builder.types import computed
from .reductions import average, axes_of, count_along, squared_deviations
from .registry import lowers


def _below_peak(b: Linalg, x: Tensor, axes: Sequence[int], dtype: DType) -> Tensor:
    x, wide = b.convert(x, dtype), computed(dtype)
    return b.map(lambda v, peak: v.to(wide) - peak, x, b.reduce("max", axes, wide, lambda v: v, x))


@lowers("softmax.int")
def softmax(b: Linalg, x: Tensor, dim: int, given: DType | None = None) -> Tensor:
    axes, dtype = axes_of(x, dim), given or x.dtype
    shares = b.map(Element.exp, _below_peak(b, x, axes, dtype))
    totals = b.reduce("sum", axes, shares.dtype, lambda v: v, shares)
    return b.map(lambda v, total: (v / total).to(dtype), shares, totals)


@lowers("log_softmax.int")
def log_softmax(b: Linalg, x: Tensor, dim: int, given: DType | None) -> Tensor:
    axes, dtype = axes_of(x, dim), given or x.dtype
    below = _below_peak(b, x, axes, dtype)
    logs = b.map(Element.log, b.reduce("sum", axes, below.dtype, Element.exp, below))
    return b.map(lambda v, log: (v - log).to(dtype), below, logs)


def _inverse_root(b: Linalg, squares: Tensor, count: Size, eps: Number) -> Tensor:
    return b.map(lambda v: (v.to(computed(v.dtype)) / count + eps).op("math.rsqrt"), squares)


def _standardized(b: Linalg, x: Tensor, axes: Sequence[int], eps: Number) -> Tensor:
    mean = average(b, x, axes, computed(x.dtype))
    scale = _inverse_root(b, squared_deviations(b, x, mean, axes), count_along(x, axes), eps)
    return b.map(lambda v, centre, factor: (v.to(mean.dtype) - centre) * factor, x, mean, scale)


def _affine(
    b: Linalg, x: Tensor, weight: Tensor | None, bias: Tensor | None, dtype: DType
) -> Tensor:
    """The weight and bias have the sizes of `x`, or a known 1."""

    def body(values: list[Element]) -> Element:
        result = values[0] if weight is None else values[0] * values[1]
        return (result if bias is None else result + values[-1]).to(dtype)

    given = [each for each in (weight, bias) if each is not None]
    return b.map_all(body, [x, *given], x.shape) if given else b.convert(x, dtype)


def per_channel(b: Linalg, x: Tensor, vector: Tensor | None) -> Tensor | None:
    """`vector`, shaped to broadcast along the channels of `x`."""
    if vector is None:
        return None
    return vector.reshape([x.shape[1]]).reshape([x.shape[1], *[1] * (x.rank - 2)])


def _normalize_channels(
    batch_axes: list[int],
    b: Linalg,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor | None,
    variance: Tensor | None,
    training: bool,
    momentum: Number,
    eps: Number,
    cudnn: bool,
) -> Tensor:
    weight, bias, mean, variance = (per_channel(b, x, v) for v in (weight, bias, mean, variance))
    if training:
        standard = _standardized(b, x, [*batch_axes, *range(2, x.rank)], eps)
    elif mean is None or variance is None:
        raise Invalid("needs running statistics outside training")
    else:
        scale = _inverse_root(b, variance, 1, eps)
        standard = b.map(
            lambda v, centre, factor: (v.to(scale.dtype) - centre) * factor, x, mean, scale
        )
    return _affine(b, standard, weight, bias, x.dtype)


lowers("batch_norm")(partial(_normalize_channels, [0]))
lowers("instance_norm")(partial(_normalize_channels, []))


@lowers("group_norm")
def group_norm(
    b: Linalg,
    x: Tensor,
    groups: Size,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: Number,
    *_: bool,
) -> Tensor:
    grouped = x.reshape([x.shape[0], groups, x.shape[1] // groups, product(x.shape[2:])])
    standard = _standardized(b, grouped, [2, 3], eps).reshape(x.shape)
    return _affine(b, standard, per_channel(b, x, weight), per_channel(b, x, bias), x.dtype)


def _fitted(b: Linalg, x: Tensor, count: int, weight: Tensor | None) -> Tensor | None:
    if weight is None:
        return None
    b.require_shape(weight, x.shape[-count:], "weights must have the sizes of the normalized axes")
    return weight.with_shape(x.shape[-count:])


@lowers("layer_norm")
def layer_norm(
    b: Linalg,
    x: Tensor,
    shape: Sequence[Size],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: Number,
    cudnn: bool,
) -> Tensor:
    standard = _standardized(b, x, range(x.rank - len(shape), x.rank), eps)
    weight, bias = (_fitted(b, x, len(shape), each) for each in (weight, bias))
    return _affine(b, standard, weight, bias, x.dtype)


@lowers("rms_norm")
def rms_norm(
    b: Linalg, x: Tensor, shape: Sequence[Size], weight: Tensor | None, eps: Number | None
) -> Tensor:
    axes, wide = range(x.rank - len(shape), x.rank), b.convert(x, computed(x.dtype))
    last_digit = 2.0**-52 if x.dtype is F64 else 2.0**-23
    squares = b.reduce("sum", axes, wide.dtype, lambda v: v * v, wide)
    scale = _inverse_root(b, squares, count_along(x, axes), last_digit if eps is None else eps)
    scaled = b.map(lambda v, factor: v * factor, wide, scale)
    return _affine(b, scaled, _fitted(b, x, len(shape), weight), None, x.dtype)
