"""Ops whose result has their operands' shape, broadcast."""

from __future__ import annotations

from ...dialects.dtypes import BOOL, I64, DType
from .registry import Shape, Typed, broadcast, floating, given_or, promoted, same, type_rule


def _of_two(first: object, second: object, *_: object) -> DType:
    """Leaves out `alpha`."""
    return promoted(first, second)


def _quotient(first: object, second: object, rounding_mode: str | None = None) -> DType:
    return promoted(first, second) if rounding_mode else floating(first, second)


def _chosen(condition: Typed, *choices: object) -> DType:
    return promoted(*choices)


def accumulated(x: Typed, *_: object) -> DType:
    return I64 if x.dtype.kind in ("bool", "int", "uint") else x.dtype


@type_rule("add.Tensor add.Scalar sub.Tensor sub.Scalar rsub.Scalar mul.Tensor mul.Scalar", _of_two)
@type_rule("pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar maximum minimum", promoted)
@type_rule("remainder.Tensor remainder.Scalar fmod.Tensor clamp clamp.Tensor", promoted)
@type_rule("bitwise_and.Tensor bitwise_or.Tensor bitwise_xor.Tensor", promoted)
@type_rule("bitwise_left_shift.Tensor bitwise_right_shift.Tensor", promoted)
@type_rule("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode", _quotient)
@type_rule("eq.Tensor ne.Tensor lt.Tensor le.Tensor gt.Tensor ge.Tensor", BOOL)
@type_rule("eq.Scalar ne.Scalar lt.Scalar le.Scalar gt.Scalar ge.Scalar", BOOL)
@type_rule("logical_and logical_or logical_xor", BOOL)
@type_rule("where.self", _chosen)
@type_rule("masked_fill.Scalar", same)
def broadcast_operands(*operands: object) -> Shape:
    return broadcast(*[operand.shape for operand in operands if isinstance(operand, Typed)])


@type_rule("abs neg ceil floor round trunc sign bitwise_not tril triu flip", same)
@type_rule("relu leaky_relu prelu elu gelu silu mish softplus hardswish hardsigmoid", same)
@type_rule("hardtanh relu6", same)
@type_rule("exp expm1 log log2 log10 log1p sqrt rsqrt reciprocal sigmoid erf", floating)
@type_rule("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", floating)
@type_rule("isnan isinf logical_not", BOOL)
@type_rule("to.dtype softmax.int log_softmax.int logcumsumexp", given_or(same))
@type_rule("cumsum cumprod", given_or(accumulated))
@type_rule("batch_norm layer_norm group_norm instance_norm rms_norm", same)
@type_rule("slice_scatter select_scatter scatter.src scatter_reduce.two index_put", same)
@type_rule("full_like rand_like randn_like", given_or(same))
@type_rule("sort", same, I64)
def like_first(x: Typed, *_: object) -> Shape:
    return x.shape
