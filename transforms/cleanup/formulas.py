"""Read spelled-out arithmetic on floats, in whatever order it is written."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from ...dialects.dtypes import F16, F32
from ...dialects.onnx import OnnxOp, ops
from ...interpreter.values import Array
from ..values import element_type, producer
from .operands import scalar_of

TOLERANCES = {F16: 1e-3, F32: 1e-6}
"""How far a formula's constant may be off. Runtimes lack the fused ops for other types."""
_DEEPEST = 6


class Product(NamedTuple):
    coefficient: float
    factors: list[SSAValue]


def as_product(op: ops.Mul | ops.Div, depth: int = 0) -> Product | None:
    """Through the multiplications that nothing else uses."""
    coefficient, factors = 1.0, list[SSAValue]()
    for index, value in enumerate(op.args):
        number, inner = scalar_of(value), producer(value, OnnxOp, single_use=True)
        if index == 1 and isinstance(op, ops.Div):
            if not number:
                return None
            coefficient /= number
        elif number is not None:
            coefficient *= number
        elif isinstance(inner, ops.Mul | ops.Div) and depth < _DEEPEST:
            part = as_product(inner, depth + 1) or Product(1.0, [value])
            coefficient *= part.coefficient
            factors += part.factors
        else:
            factors.append(value)
    return Product(coefficient, factors)


def is_polynomial(value: SSAValue, x: SSAValue, coefficients: Sequence[float]) -> bool:
    """Whether `value` is that polynomial of `x`, whose constant term comes first."""
    found = _polynomial(value, x, 0)
    if found is None or len(found) != len(coefficients):
        return False
    return all(is_near(one, other, x) for one, other in zip(found, coefficients))


def is_near(number: float, exact: float, like: SSAValue) -> bool:
    dtype = element_type(like)
    return dtype in TOLERANCES and math.isclose(number, exact, rel_tol=TOLERANCES[dtype])


def rounding_from(dtype: np.dtype[Any]) -> float:
    """Adding more than this to a number near 1 costs it more digits than a fusion may."""
    return float(np.finfo(dtype).eps) ** -0.4


def may_round(term: Array, dtype: np.dtype[Any]) -> bool:
    """Whether adding it may be meant to round, which works only if it is added by itself."""
    return not np.all(np.abs(term) <= rounding_from(dtype))


def _polynomial(value: SSAValue, x: SSAValue, depth: int) -> Array | None:
    if value is x:
        return np.array([0.0, 1.0])
    if (number := scalar_of(value)) is not None:
        return np.array([number], np.float64) if math.isfinite(number) else None
    op = value.owner
    if depth > _DEEPEST or not isinstance(op, ops.Add | ops.Mul | ops.Div | ops.Pow):
        return None
    first, second = (_polynomial(each, x, depth + 1) for each in op.args)
    if first is None or second is None:
        return None
    if isinstance(op, ops.Mul):
        return np.convolve(first, second)
    if isinstance(op, ops.Add):
        length = max(len(first), len(second))
        first, second = (np.pad(terms, (0, length - len(terms))) for terms in (first, second))
        # Terms of one degree may cancel, and that is how some models round a number.
        return None if np.any((first != 0) & (second != 0)) else first + second
    if len(second) > 1 or second[0] == 0:
        return None
    if isinstance(op, ops.Div):
        return first / second[0]
    square = np.convolve(first, first)
    return {2: square, 3: np.convolve(square, first)}.get(second[0])
