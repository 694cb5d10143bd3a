"""Casts that change nothing, and chains of them."""

from __future__ import annotations

from xdsl.ir import SSAValue

from ...dialects.dtypes import BF16, BOOL, F16, F32, F64, DType
from ...dialects.onnx import OnnxOp, ops
from ..constructing import make_op
from ..facts import Facts
from ..values import element_type, producer
from .operands import opset_around, rebuilt

_SIGNIFICANT_BITS = {BF16: 8, F16: 11, F32: 24, F64: 53}


def needless_cast(op: ops.Cast | ops.CastLike, facts: Facts) -> SSAValue | None:
    source = element_type(op.args[0])
    return op.args[0] if source and source is element_type(op.result) else None


def known_target(op: ops.CastLike, facts: Facts) -> OnnxOp | None:
    if (target := element_type(op.result)) is None or op.opset != opset_around(op):
        return None
    settings = {name: op.attribute(name) for name in op.schema.attributes if name in op.attributes}
    return make_op(ops.Cast, op.args[0], to=target.onnx_code, **settings)


def cast_of_cast(op: ops.Cast, facts: Facts) -> OnnxOp | None:
    if (inner := producer(op.args[0], ops.Cast)) is None:
        return None
    source, middle, target = (element_type(x) for x in (inner.args[0], inner.result, op.result))
    if not (source and middle and target and _holds(middle, source)):
        return None
    # An integer that does not fit wraps round, where a float that does not fit is undefined.
    is_defined_alike = source.is_float == middle.is_float or not target.is_integer
    if _is_plain(target) and (is_defined_alike or _holds(target, source)):
        return rebuilt(op, inner.args)
    return None


def _is_plain(dtype: DType) -> bool:
    return dtype is BOOL or dtype in _SIGNIFICANT_BITS or (dtype.is_integer and dtype.bits >= 8)


def _holds(wide: DType, narrow: DType) -> bool:
    """Whether each value of `narrow` is one of `wide`."""
    if not (_is_plain(wide) and _is_plain(narrow)):
        return False
    if narrow.is_float:
        return wide.is_float and wide.bits > narrow.bits
    if wide.is_float:
        return narrow.bits <= _SIGNIFICANT_BITS[wide]
    return wide.min <= narrow.min and narrow.max <= wide.max


PATTERNS = (needless_cast, known_target, cast_of_cast)
