"""Operators that draw random numbers."""

from __future__ import annotations

import numpy as np

from ...dialects.diagnostics import Invalid
from ...dialects.onnx import OnnxOp, ops
from ..resources import random_generator, reserve
from ..values import Array
from .common import dtype_for, widened
from .registry import kernel


def _generator(op: OnnxOp) -> np.random.Generator:
    seed = op.attribute("seed")
    return random_generator(id(op), seed if seed is None else int(np.float64(seed).view(np.uint64)))


@kernel(ops.RandomNormal, ops.RandomNormalLike, ops.RandomUniform, ops.RandomUniformLike)
def random(op: OnnxOp, like: Array | None = None) -> Array:
    shape = op.attribute("shape") if like is None else like.shape
    dtype = dtype_for(op.attribute("dtype"), np.float32 if like is None else like.dtype)
    reserve(shape, 8)
    if "Normal" in op.op_type:
        drawn = op.attribute("mean") + op.attribute("scale") * _generator(op).standard_normal(shape)
    else:
        low, high = op.attribute("low"), op.attribute("high")
        drawn = low + (high - low) * _generator(op).random(shape)
    return np.asarray(drawn).astype(dtype)


@kernel(ops.Bernoulli)
def bernoulli(op: ops.Bernoulli, chance: Array) -> Array:
    drawn = _generator(op).random(chance.shape) < widened(chance)
    return drawn.astype(dtype_for(op.dtype, chance.dtype))


@kernel(ops.Multinomial)
def multinomial(op: ops.Multinomial, logits: Array) -> Array:
    shape = (len(logits), op.sample_size, logits.shape[1])
    reserve(shape, 8)
    noisy = logits.astype(np.float64)[:, None] + _generator(op).gumbel(size=shape)
    return noisy.argmax(-1).astype(dtype_for(op.dtype))


@kernel(ops.Dropout)
def dropout(
    op: ops.Dropout, x: Array, ratio: Array | None = None, training: Array | None = None
) -> tuple[Array, Array]:
    mask_type = x.dtype if op.version < 10 else np.dtype(bool)
    if not (op.is_test == 0 or (training is not None and training.item())):
        return x, np.broadcast_to(np.ones((), mask_type), x.shape)
    share = float(ratio.item()) if ratio is not None else 0.5 if op.ratio is None else op.ratio
    if not 0 <= share < 1:
        raise Invalid(f"has ratio {share}, which is not in [0, 1)")
    mask = _generator(op).random(x.shape) >= share
    return (widened(x) * mask / (1 - share)).astype(x.dtype), mask.astype(mask_type)
