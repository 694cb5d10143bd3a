"""Sines, cosines and tangents. MLIR's expansions of them lose digits as the angle grows."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from ....dialects.constants import Elements
from ....dialects.dtypes import F32, I64
from ... import turns
from ..builder import Element, Linalg, Tensor, where
from ..builder.types import computed
from .registry import lowers, result_dtype


def _without_whole_turns(x: Element, scales: Tensor, worths: Tensor) -> Element:
    is_large = (abs(x) >= turns.LARGE_ANGLE) & (abs(x) < math.inf)
    large = where(is_large, x, 1)
    band = (abs(large).log() * turns.BANDS_PER_LOGARITHM).to(I64)
    part = (large * scales[band]).to(I64) * worths[band]
    return where(is_large, part.to(F32) * turns.RADIANS, x)


def _of_any_angle(name: str, b: Linalg, x: Tensor) -> Tensor:
    dtype = result_dtype(name, x)
    if computed(dtype) is not F32:
        return b.map(lambda angle: angle.op(f"math.{name}"), x)
    scales = b.literal(Elements.from_array(np.array(turns.SCALES, np.float32)))
    worths = b.literal(Elements.from_array(np.array(turns.WORTHS, np.int64)))

    def body(given: Element) -> Element:
        angle = given.to(F32)
        y = _without_whole_turns(angle, scales, worths).op(f"math.{name}")
        return (y if name == "cos" else where(abs(angle) < turns.TINY_ANGLE, angle, y)).to(dtype)

    return b.map(body, x)


for _name in ("sin", "cos", "tan"):
    lowers(_name)(partial(_of_any_angle, _name))
