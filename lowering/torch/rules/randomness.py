"""Operators that draw random numbers."""

from __future__ import annotations

import struct

from ....dialects.attributes import integer
from ....dialects.diagnostics import Invalid
from ....dialects.dtypes import BOOL, F32, F64
from ....dialects.functions import SEED
from ....dialects.onnx import OnnxOp, ops
from ....dialects.torch.aten import AtenOp
from ..builder import Aten, Tensor, aten_of
from .elements import number_in, precise, result_dtype
from .registry import lowers, wants
from .widening import Compute


def _seeded(op: OnnxOp, drawn: Tensor) -> Tensor:
    """`drawn`, whose op is given the node's seed."""
    owner = drawn.ssa and drawn.ssa.owner
    if (seed := op.attribute("seed")) is not None and isinstance(owner, AtenOp):
        (bits,) = struct.unpack("q", struct.pack("d", seed))
        owner.attributes[SEED] = integer(bits)
        aten_of(drawn).decomposed("seed", op)
    return drawn


def _drawn(aten: Aten, key: str, op: OnnxOp, like: Tensor | None) -> Tensor:
    """In at least float32, so that scaling does not spread a narrow type's few values out."""
    dtype = F64 if result_dtype(op) is F64 else F32
    shape: list[int] = op.attribute("shape") or []
    if min(shape, default=0) < 0:
        raise Invalid(f"has a negative size in shape {shape}")
    return _seeded(
        op, aten.call(key, like.shape_operand if like else shape, dtype, None, None, None)
    )


@lowers(ops.RandomNormal, ops.RandomNormalLike, compute=Compute.STORED)
def normal(aten: Aten, op: ops.RandomNormal | ops.RandomNormalLike, like: Tensor | None) -> Tensor:
    return (_drawn(aten, "randn", op, like) * op.scale + op.mean).to(result_dtype(op))


@lowers(ops.RandomUniform, ops.RandomUniformLike, compute=Compute.STORED)
def uniform(
    aten: Aten, op: ops.RandomUniform | ops.RandomUniformLike, like: Tensor | None
) -> Tensor:
    return (_drawn(aten, "rand", op, like) * (op.high - op.low) + op.low).to(result_dtype(op))


@lowers(ops.Bernoulli)
def bernoulli(aten: Aten, op: ops.Bernoulli, chance: Tensor) -> Tensor:
    chance = precise(chance)
    return (_seeded(op, aten.rand_like(chance)) < chance).to(result_dtype(op))


@lowers(ops.Multinomial)
def multinomial(aten: Aten, op: ops.Multinomial, logits: Tensor) -> Tensor:
    if op.sample_size < 1:
        raise Invalid(f"needs a sample_size of at least 1, not {op.sample_size}")
    chances = aten.softmax(precise(aten.ranked(logits, 2)), 1)
    return _seeded(op, aten.multinomial(chances, op.sample_size, True)).to(result_dtype(op))


@lowers(ops.Dropout, compute=Compute.STORED)
def dropout(
    aten: Aten, op: ops.Dropout, x: Tensor, ratio: Tensor | None, training: Tensor | None
) -> list[Tensor | None]:
    ratio = precise(ratio.reshape([])) if ratio else aten.constant(0.5, F32)
    if training is None or training.as_condition() is False or number_in(ratio) == 0:
        return [x, aten.full(x.shape_operand, 1, dtype=BOOL) if wants(op, 1) else None]
    wide = precise(x)
    ratio = ratio.to(wide.dtype)
    if training.as_condition() is not True:
        ratio = aten.choose(training.reshape([]), ratio, 0)
    aten.require(((ratio >= 0) & (ratio < 1)).as_condition(), "the ratio must be in [0, 1)")
    mask = _seeded(op, aten.rand_like(wide)) >= ratio
    return [(wide * mask.to(wide.dtype) / (1 - ratio)).to(x.dtype), mask]
