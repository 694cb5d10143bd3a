"""MatMul with a bias, or of transposed matrices, as Gemm."""

from __future__ import annotations

from ...dialects.dtypes import F16, F32, F64
from ...dialects.onnx import OnnxOp, ops
from ...lowering.sizes import same
from ..constructing import make_op
from ..facts import Facts
from ..values import array_of, element_type, producer
from .formulas import may_round
from .operands import in_either_order, operand, rebuilt
from .transposes import permutation

_TYPES = (F16, F32, F64)
"""Runtimes have no Gemm of integers."""


def biased_product(op: ops.Add, facts: Facts) -> OnnxOp | None:
    for value, bias in in_either_order(op):
        product = producer(value, OnnxOp, single_use=True)
        if not isinstance(product, ops.MatMul | ops.Gemm) or operand(product, 2) or value is bias:
            continue
        shape, added = facts.shape(value), facts.shape(bias)
        if shape is None or added is None or len(added) > 2 or element_type(value) not in _TYPES:
            continue
        if (known := array_of(bias)) is not None and may_round(known, known.dtype):
            continue
        # Gemm broadcasts its bias, but never its product.
        fits = all(n == 1 or same(n, size) for n, size in zip(added[::-1], shape[::-1]))
        if fits and isinstance(product, ops.Gemm):
            return rebuilt(product, [*product.args[:2], bias], beta=None)
        if fits and [facts.rank(x) for x in product.args] == [2, 2]:
            return make_op(ops.Gemm, *product.args, bias)
    return None


def transposed_operand(op: ops.Gemm, facts: Facts) -> OnnxOp | None:
    for index, flag in enumerate(("transA", "transB")):
        transpose = producer(op.args[index], ops.Transpose)
        if transpose and permutation(transpose, facts) == [1, 0]:
            operands = [*op.args[:index], transpose.args[0], *op.args[index + 1 :]]
            return rebuilt(op, operands, like=op, **{flag: int(not op.attribute(flag))})
    return None


PATTERNS = (biased_product, transposed_operand)
