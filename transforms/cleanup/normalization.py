"""LayerNormalization, spelled out as (x - mean) / sqrt(variance + epsilon)."""

from __future__ import annotations

import numpy as np
from xdsl.ir import SSAValue

from ...dialects.onnx import OnnxOp, ops
from ..constructing import make_op
from ..facts import Facts, all_same
from ..values import array_of, element_type, producer
from .formulas import TOLERANCES, is_polynomial
from .operands import (
    has_one_result,
    in_either_order,
    integers,
    operand,
    opset_around,
    rebuilt,
    scalar_of,
)


def layer_norm(op: ops.Div | ops.Mul, facts: Facts) -> OnnxOp | None:
    """With a scale of ones, which then takes in the scale and the bias that follow."""
    dtype = element_type(op.result)
    if dtype is None or dtype not in TOLERANCES or opset_around(op) < 17:
        return None
    for centered, other in in_either_order(op):
        difference, spread = producer(centered, ops.Sub), _under_the_root(op, other)
        if difference is None or spread is None:
            continue
        (x, mean), (variance, epsilon) = difference.args, spread
        shape, first, second = facts.shape(x), _mean(mean, facts), _mean(variance, facts)
        if shape is None or not first or not second or len(shape) != facts.rank(op.result):
            continue
        (averaged, count), (squares, other_count) = first, second
        sizes = [size for size in shape[-count:] if isinstance(size, int) and size > 0]
        is_variance = count == other_count and is_polynomial(squares, centered, [0, 0, 1])
        if averaged is x and is_variance and len(sizes) == count:
            ones = np.ones(sizes, dtype.numpy)
            return make_op(ops.LayerNormalization, x, ones, axis=-count, epsilon=epsilon)
    return None


def _under_the_root(op: ops.Div | ops.Mul, value: SSAValue) -> tuple[SSAValue, float] | None:
    """The variance and epsilon, if `op` divides by the root of their sum."""
    if isinstance(op, ops.Mul):
        inverse = producer(value, OnnxOp, single_use=True)
        is_one_over = isinstance(inverse, ops.Div) and scalar_of(inverse.args[0]) == 1
        if inverse is None or not (is_one_over or isinstance(inverse, ops.Reciprocal)):
            return None
        value = inverse.args[-1]
    root = producer(value, ops.Sqrt, single_use=True)
    total = root and producer(root.args[0], ops.Add, single_use=True)
    for variance, other in in_either_order(total) if total else ():
        if (epsilon := scalar_of(other)) is not None and epsilon >= 0:
            return variance, epsilon
    return None


def _mean(value: SSAValue, facts: Facts) -> tuple[SSAValue, int] | None:
    """What `value` is the mean of, and over how many of the last axes."""
    if (op := producer(value, ops.ReduceMean)) is None or not op.keepdims:
        return None
    axes, rank = integers(op, 1, "axes"), facts.rank(op.args[0])
    if not axes or not rank:
        return None
    is_trailing = sorted(axis % rank for axis in axes) == list(range(rank - len(axes), rank))
    return (op.args[0], len(axes)) if is_trailing else None


def run_time_weights(op: ops.Mul | ops.Add, facts: Facts) -> OnnxOp | None:
    """A scale or a bias that is no constant. `affine` takes in those that are."""
    for value, weights in in_either_order(op):
        norm = producer(value, ops.LayerNormalization, single_use=True)
        if norm is None or operand(norm, 2) or not has_one_result(norm) or weights is value:
            continue
        shape, scale = facts.shape(value), array_of(norm.args[1])
        if shape is None or not all_same(facts.shape(weights), shape[norm.axis :]):
            continue
        if isinstance(op, ops.Add):
            return rebuilt(norm, [*norm.args[:2], weights])
        if scale is not None and np.all(scale == 1):
            return rebuilt(norm, [norm.args[0], weights])
    return None


PATTERNS = (layer_norm, run_time_weights)
