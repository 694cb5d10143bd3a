"""The result types that the schemas of com.microsoft do not settle."""

from __future__ import annotations

from ... import dtypes
from ...specs import Spec, TensorSpec
from ..result_types import Operands, tensor_of, type_rule
from . import ops


@type_rule(ops.SimplifiedLayerNormalization)
def _stashed(op: ops.SimplifiedLayerNormalization, operands: Operands) -> list[Spec | None]:
    return [None, tensor_of(op.stash_type)]


@type_rule(ops.SkipLayerNormalization, ops.SkipSimplifiedLayerNormalization)
def _statistics(op: object, operands: Operands) -> list[Spec | None]:
    return [None, TensorSpec(dtypes.F32), TensorSpec(dtypes.F32)]


@type_rule(ops.GroupQueryAttention)
def _cache(op: ops.GroupQueryAttention, operands: Operands) -> list[Spec | None]:
    """Without a past, the cache has the query's type."""
    cache = operands[3] or operands[0]
    return [None, cache, cache, operands[0]]


@type_rule(ops.MultiHeadAttention)
def _scores(op: ops.MultiHeadAttention, operands: Operands) -> list[Spec | None]:
    return [None, None, None, operands[0]]


@type_rule(ops.QuantizeLinear)
def _quantized(op: ops.QuantizeLinear, operands: Operands) -> list[Spec | None]:
    return [operands[2] or TensorSpec(dtypes.U8)]


@type_rule(ops.QGemm)
def _requantized(op: ops.QGemm, operands: Operands) -> list[Spec | None]:
    return [operands[8] or TensorSpec(dtypes.F32)]
