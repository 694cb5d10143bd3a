"""Ops that make tensors from numbers, or at random."""

from __future__ import annotations

import math

import numpy as np

from ...dialects.dtypes import F32, F64, I64
from ..resources import random_generator, reserve
from ..values import Array
from .operands import Ints, Scalar, cast, dtype_of, fitted, promoted
from .registry import FLOAT, REAL, kernel, require


@kernel("full")
def full(shape: Ints, value: Scalar, code: int | None, *_: object) -> Array:
    return np.broadcast_to(fitted(value, dtype_of(code, promoted(value))), shape)


@kernel("full_like")
def full_like(x: Array, value: Scalar, code: int | None, *_: object) -> Array:
    return np.broadcast_to(fitted(value, dtype_of(code, promoted(x))), x.shape)


@kernel("arange.start_step")
def arange(start: Scalar, end: Scalar, step: Scalar, code: int | None, *_: object) -> Array:
    dtype = require(dtype_of(code, promoted(start, end, step)), REAL)
    if not step or not all(map(math.isfinite, (start, end, step))):
        raise ValueError(f"cannot count from {start} to {end} in steps of {step}")
    if (end - start) * step < 0:
        raise ValueError(f"cannot reach {end} from {start} in steps of {step}")
    is_exact = dtype is I64 and promoted(start, end, step) is I64
    count = int(-((start - end) // step)) if is_exact else math.ceil((end - start) / step)
    reserve([count], 8)
    wide = I64 if dtype.is_integer else F64
    return cast(np.arange(count) * cast(step, wide) + cast(start, wide), dtype)


@kernel("rand")
def rand(shape: Ints, code: int | None, *_: object) -> Array:
    dtype = require(dtype_of(code, F32), FLOAT)
    reserve(shape, 8)
    # Only multiples of the last digit below 1, so that none is rounded up to it.
    steps = 1 << {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}[dtype.name]
    return cast(random_generator().integers(steps, size=shape) / steps, dtype)


@kernel("randn")
def randn(shape: Ints, code: int | None, *_: object) -> Array:
    reserve(shape, 8)
    return cast(random_generator().standard_normal(shape), require(dtype_of(code, F32), FLOAT))


@kernel("rand_like")
def rand_like(x: Array, code: int | None, *_: object) -> Array:
    return rand(x.shape, dtype_of(code, promoted(x)).torch_code)


@kernel("randn_like")
def randn_like(x: Array, code: int | None, *_: object) -> Array:
    return randn(x.shape, dtype_of(code, promoted(x)).torch_code)


@kernel("multinomial", FLOAT)
def multinomial(weights: Array, count: int, replacement: bool, generator: object) -> Array:
    if weights.ndim not in (1, 2) or count < 1:
        raise ValueError("needs weights of rank 1 or 2, and at least one sample")
    rows = np.atleast_2d(cast(weights, F64))
    reserve([len(rows), count], 8)
    choose = random_generator().choice
    samples = [choose(len(row), count, replacement, row / row.sum()) for row in rows]
    return np.array(samples, np.int64).reshape(*weights.shape[:-1], count)
