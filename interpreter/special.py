"""Special functions that NumPy lacks."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from .values import Array, aligned_floats

# erf(x) = tanh(x * P(x * x)). P is a minimax fit on [0, 4], highest power first, and keeps
# growing beyond. The relative error in float32 is under 3e-7.
_POLYNOMIAL = (
    1.41853463e-07,
    -5.66849524e-06,
    8.76374326e-05,
    -0.000619784892,
    -0.000191830593,
    0.102769056,
    1.12837927,
)
_BLOCK = 1 << 15
"""Elements that stay in the cache through all passes."""
_NODES_PER_UNIT, _LAST_NODE, _TERMS = 64, 6, 9


def erf(x: Array) -> Array:
    """The error function of a floating-point array, in the same type."""
    flat = x.reshape(-1)
    with np.errstate(over="ignore", invalid="ignore"):
        result = _erf64(flat) if x.dtype == np.float64 else _erf32(flat.astype("f4", copy=False))
    return result.astype(x.dtype, copy=False).reshape(x.shape)


def _erf32(flat: Array) -> Array:
    result = np.empty_like(flat)
    squares, sums = (aligned_floats(min(flat.size, _BLOCK)) for _ in range(2))
    first, *middle, last = (np.array(number, np.float32) for number in _POLYNOMIAL)
    for start in range(0, flat.size, _BLOCK):
        x = flat[start : start + _BLOCK]
        square = np.square(x, out=squares[: x.size])
        y = np.multiply(square, first, out=sums[: x.size])
        for coefficient in middle:
            y += coefficient
            y *= square
        y += last
        y *= x
        np.tanh(y, out=result[start : start + _BLOCK])
    return result


@cache
def _taylor_table() -> Array:
    """Row n holds the nth Taylor coefficient at each node, by the recurrence of Hermite."""
    nodes = np.arange(_LAST_NODE * _NODES_PER_UNIT + 1) / _NODES_PER_UNIT
    rows: list[Array] = [np.array([math.erf(node) for node in nodes])]
    rows.append(2 / math.sqrt(math.pi) * np.exp(-nodes * nodes))
    for n in range(2, _TERMS):
        rows.append(-2 * (nodes * rows[-1] + rows[-2] * (n - 2) / (n - 1)) / n)
    return np.array(rows)


def _erf64(x: Array) -> Array:
    size = np.minimum(np.abs(x), _LAST_NODE)
    node = np.rint(np.nan_to_num(size) * _NODES_PER_UNIT).astype(np.intp)
    offset = size - node / _NODES_PER_UNIT
    result = np.zeros_like(x)
    for row in _taylor_table()[::-1]:
        result = result * offset + row[node]
    return np.copysign(result, x)


def power(base: Array, exponent: Array) -> Array:
    """C's `pow`. For a lone exponent of 0.5 NumPy takes a square root, which is NaN at -inf."""
    result = np.power(base, exponent)
    if any(exponent.strides) and exponent.size > 1:
        return result
    return np.where((exponent == 0.5) & (base == -np.inf), -base, result)
