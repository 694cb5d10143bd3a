"""Gelu and HardSwish, spelled out as a product of x and a gate."""

from __future__ import annotations

import math
from collections.abc import Iterator

from xdsl.ir import SSAValue

from ...dialects.onnx import OnnxOp, ops
from ..constructing import make_op
from ..facts import Facts
from ..values import element_type, producer
from .formulas import TOLERANCES, as_product, is_near, is_polynomial
from .operands import in_either_order, operand, opset_around, scalar_of

_SLOPE = math.sqrt(2 / math.pi)


def gelu(op: ops.Mul | ops.Div, facts: Facts) -> OnnxOp | None:
    for coefficient, x, gate in _gated(op, facts) if opset_around(op) >= 20 else ():
        if not is_near(coefficient, 0.5, x) or not isinstance(gate, ops.Add):
            continue
        for value, one in in_either_order(gate):
            curve = producer(value, OnnxOp, single_use=True) if scalar_of(one) == 1 else None
            if isinstance(curve, ops.Erf) and is_polynomial(curve.args[0], x, [0, math.sqrt(0.5)]):
                return make_op(ops.Gelu, x)
            cubic = [0, _SLOPE, 0, 0.044715 * _SLOPE]
            if isinstance(curve, ops.Tanh) and is_polynomial(curve.args[0], x, cubic):
                return make_op(ops.Gelu, x, approximate="tanh")
    return None


def hard_swish(op: ops.Mul | ops.Div, facts: Facts) -> OnnxOp | None:
    has_operator = opset_around(op) >= 14
    for coefficient, x, gate in _gated(op, facts):
        if isinstance(gate, ops.HardSigmoid) and gate.args[0] is x and has_operator:
            if coefficient == 1 and is_near(gate.alpha, 1 / 6, x) and gate.beta == 0.5:
                return make_op(ops.HardSwish, x)
        elif isinstance(gate, ops.Clip) and _bounds(gate) == (0, 6):
            if not is_near(coefficient, 1 / 6, x) or not is_polynomial(gate.args[0], x, [3, 1]):
                continue
            if has_operator:
                return make_op(ops.HardSwish, x)
            return make_op(ops.Mul, x, make_op(ops.HardSigmoid, x, alpha=1 / 6))
    return None


def _gated(op: ops.Mul | ops.Div, facts: Facts) -> Iterator[tuple[float, SSAValue, OnnxOp]]:
    """Each way to read `op` as coefficient * x * gate."""
    product = as_product(op) if element_type(op.result) in TOLERANCES else None
    if product is None or len(product.factors) != 2:
        return
    for x, value in (product.factors, product.factors[::-1]):
        gate, rank = producer(value, OnnxOp, single_use=True), facts.rank(x)
        # A constant of one element can still add axes.
        if gate and rank is not None and rank == facts.rank(op.result):
            yield product.coefficient, x, gate


def _bounds(op: ops.Clip) -> tuple[object, object]:
    if op.version < 11:
        return op.attribute("min"), op.attribute("max")
    return scalar_of(operand(op, 1)), scalar_of(operand(op, 2))


PATTERNS = (gelu, hard_swish)
