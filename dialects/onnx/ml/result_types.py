"""The result types that the schemas of ai.onnx.ml do not settle."""

from __future__ import annotations

from ...diagnostics import Invalid
from ...dtypes import F32, I64, STRING
from ...specs import TensorSpec
from ..base import OnnxOp
from ..result_types import Operands, type_rule
from . import ops


@type_rule(ops.LinearClassifier, ops.SVMClassifier, ops.TreeEnsembleClassifier)
def _label(op: OnnxOp, operands: Operands) -> Operands:
    return [TensorSpec(STRING if op.attribute("classlabels_strings") else I64)]


@type_rule(ops.ZipMap)
def _columns(op: ops.ZipMap, operands: Operands) -> Operands:
    """Maps that all have the same keys are stored as a matrix, with a column for each key."""
    return [TensorSpec(F32)]


@type_rule(ops.CategoryMapper)
def _other_kind(op: OnnxOp, operands: Operands) -> Operands:
    return [TensorSpec(I64 if operands[0] == TensorSpec(STRING) else STRING)]


@type_rule(ops.LabelEncoder)
def _values(op: ops.LabelEncoder, operands: Operands) -> Operands:
    if op.version == 1:
        return _other_kind(op, operands)
    if op.values_tensor:
        return [TensorSpec(op.values_tensor.dtype)]
    for name, dtype in (("values_strings", STRING), ("values_int64s", I64), ("values_floats", F32)):
        if name in op.attributes:
            return [TensorSpec(dtype)]
    raise Invalid("needs one of the attributes 'values_*'")
