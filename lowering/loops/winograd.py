"""Winograd's algorithm for 3x3 convolutions, which takes up to four times fewer multiplications.

For each tile of the result: transform its input, multiply by transformed weights, and transform
back. The transforms mix a tile's elements, so one infinity or huge value would spoil them all.
An input that is not of moderate size therefore takes the direct way.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xdsl.dialects.builtin import LocationAttr

from ...dialects.dtypes import BOOL, F32, I32
from .program.expressions import Expr, constant, load, loop, parts, rewriting, variable
from .program.indices import ZERO, ceil_div, product
from .program.steps import Body, Compute, Let, Step
from .program.values import branch, factors_of, is_literal, literal, reduction, switch

_LARGEST = 2.0**16
_FEWEST_CHANNELS = 12
"""Of channels * filters / (channels + filters), below which the transforms cost too much."""
_SMALLEST_IMAGE = 100
_A, _B = 0.625, 1.5
"""With 0 and their negatives, the points of interpolation. The usual 1 and 2 round worse."""


def _into_4(d: Sequence[Expr]) -> list[Expr]:
    return [d[2] - d[0], d[2] + d[1], d[2] - d[1], d[3] - d[1]]


def _out_of_4(m: Sequence[Expr]) -> list[Expr]:
    return [m[0] + m[1] + m[2], m[1] - m[2] + m[3]]


def _into_6(d: Sequence[Expr]) -> list[Expr]:
    values = [d[0] * (_A * _B) ** 2 - d[2] * (_A**2 + _B**2) + d[4]]
    for point, other in ((_A, _B), (_B, _A)):
        even, odd = d[4] - d[2] * other**2, (d[3] - d[1] * other**2) * point
        values += [even + odd, even - odd]
    return [*values, d[1] * (_A * _B) ** 2 - d[3] * (_A**2 + _B**2) + d[5]]


def _out_of_6(m: Sequence[Expr]) -> list[Expr]:
    evens, odds = (m[1] + m[2], m[3] + m[4]), (m[1] - m[2], m[3] - m[4])
    sums = [a * _A**n + b * _B**n for n, (a, b) in enumerate((evens, odds, evens, odds))]
    return [m[0] + sums[0], sums[1], sums[2], sums[3] + m[5]]


def _of_weights(*points: float) -> list[list[float]]:
    """Evaluates three taps at each point and at infinity, scaled as interpolation needs."""
    scales = [math.prod(p - q for q in points if q != p) for p in points]
    return [*([p**n / scale for n in range(3)] for p, scale in zip(points, scales)), [0, 0, 1]]


@dataclass(frozen=True)
class _Algorithm:
    tile: int
    most_weights: int
    """In channels * filters. The transformed weights are larger, and must come from memory."""
    of_weights: Sequence[Sequence[float]]
    into: Callable[[Sequence[Expr]], list[Expr]]
    out_of: Callable[[Sequence[Expr]], list[Expr]]


_ALGORITHMS = (
    _Algorithm(4, 128 * 128, _of_weights(0, _A, -_A, _B, -_B), _into_6, _out_of_6),
    _Algorithm(2, 256 * 256, _of_weights(0, 1, -1), _into_4, _out_of_4),
)


class _Convolution(NamedTuple):
    node: Expr
    image: Expr
    """Read at `[batch, row + i, column + j, channel]`."""
    weights: NDArray[np.float32]
    """Read at `[filter, channel, i, j]`."""


def _convolution(step: Compute) -> _Convolution | None:
    nodes = parts(step.value)
    if len(step.loops) != 4 or ZERO in step.loops[1:] or any(x.op in ("if", "fold") for x in nodes):
        return None
    batch, row, column, filter_ = step.loops
    for node in (x for x in nodes if x.dtype is F32 and factors_of(x) and len(x.args) == 5):
        channel, i, j = node.args[2:]
        shape = filter_.args[0].known, channel.args[0].known, 3, 3
        for image, weights in permutations(factors_of(node), 2):
            if image.op == weights.op == "load" and is_literal(weights.args[0]):
                array = weights.args[0].attr.array
                is_window = image.args[1:] == (batch, row + i, column + j, channel)
                is_filter = weights.args[1:] == (filter_, channel, i, j) and array.shape == shape
                if is_window and is_filter and i.args[0].known == j.args[0].known == 3:
                    return _Convolution(node, image.args[0], array)
    return None


def use_winograd(function: Body) -> None:
    for body in function.bodies():
        body.steps = [new for step in body.steps for new in _replacement(step)]


def _replacement(step: Step) -> list[Step]:
    if not isinstance(step, Compute) or not (found := _convolution(step)):
        return [step]
    filters, channels = found.weights.shape[:2]
    algorithm = next((x for x in _ALGORITHMS if filters * channels <= x.most_weights), None)
    is_wide = filters * channels >= _FEWEST_CHANNELS * (filters + channels)
    is_large = product(step.result.args[:3]).high >= _SMALLEST_IMAGE
    if not (algorithm and is_wide and is_large and np.abs(found.weights).max() <= _LARGEST):
        return [step]
    return _in_tiles(step, found, algorithm)


def _both_ways(
    transform: Callable[[Sequence[Expr]], list[Expr]],
    grid: Sequence[Sequence[Expr]],
    at: Sequence[Expr],
) -> Expr:
    """Element `at` of the grid, once its rows and then its columns are transformed."""
    columns = [transform(column) for column in zip(*map(transform, grid))]
    return switch(at[1], [switch(at[0], column) for column in columns])


def _in_tiles(step: Compute, found: _Convolution, algorithm: _Algorithm) -> list[Step]:
    source, location, size = found.image, step.location, algorithm.tile
    batch, height, width, filters = step.result.args
    channels, span = constant(found.weights.shape[1]), range(size + 2)
    tiles = [batch, ceil_div(height, size), ceil_div(width, size), *[constant(size + 2)] * 2]

    def transformed(at: list[Expr]) -> Expr:
        """A tile past the edge repeats the last row or column, which no result then depends on."""
        rows = [(at[1] * size + n).min(height + 1) for n in span]
        columns = [(at[2] * size + n).min(width + 1) for n in span]
        grid = [[load(source, [at[0], y, x, at[5]]) for x in columns] for y in rows]
        return _both_ways(algorithm.into, grid, at[3:5])

    def multiplied(at: list[Expr]) -> Expr:
        matrix, c = np.array(algorithm.of_weights), loop(channels)
        array = np.einsum("xi,yj,fcij->xycf", matrix, matrix, found.weights, optimize=True)
        weights = literal(np.ascontiguousarray(array, np.float32), F32)
        term = load(inputs.result, [*at[:5], c]) * load(weights, [*at[3:5], c, at[5]])
        return reduction("arith.addf", constant(0, F32), term, [c])

    inputs = Compute.of([*tiles, channels], transformed, location)
    products = Compute.of([*tiles, filters], multiplied, location)
    image, row, column, filter_ = step.loops
    place = [image, row // size, column // size]
    grid = [
        [load(products.result, [*place, constant(y), constant(x), filter_]) for x in span]
        for y in span
    ]
    total = _both_ways(algorithm.out_of, grid, [row % size, column % size])
    initial = found.node.args[0]
    fast = total if initial.known == 0 else initial + total
    tests, is_moderate = _moderation(source, location)
    by_tiles = rewriting(lambda x: fast if x is found.node else None)(step.value)
    step.value = branch(is_moderate, by_tiles, step.value)
    return [*tests, inputs, products, step]


def _moderation(image: Expr, location: LocationAttr) -> tuple[list[Step], Expr]:
    """As integers, the bits of floats have the order of their sizes, with NaN last."""
    loops = [loop(size) for size in image.args]
    bits = load(image, loops).cast("bitcast", I32) & I32.max
    most = Compute.of([], lambda _: reduction("arith.maxsi", bits.like(0), bits, loops), location)
    limit, is_moderate = int(np.float32(_LARGEST).view(np.int32)), variable(BOOL)
    test = Let(is_moderate, load(most.result, []).compare("sle", limit), location)
    return [most, test], is_moderate
