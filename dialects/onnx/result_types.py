"""The element types of an operator's results. Shapes come from the lowering's builder."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute

from .. import dtypes
from ..constants import Elements
from ..diagnostics import Invalid
from ..specs import (
    OptionalSpec,
    SequenceSpec,
    Spec,
    TensorSpec,
    innermost,
    spec_of,
    without_shape,
)
from .base import ConstantBase, OnnxOp
from .schema import Schema, formal_at

_BY_TYPE_STRING = {f"tensor({dtype.onnx_name})": TensorSpec(dtype) for dtype in dtypes.ALL}
_TYPE_ATTRIBUTES = ("to", "dtype", "output_datatype", "output_dtype", "output_type")
_UNKNOWN = TensorSpec(None)


def result_specs(
    op: OnnxOp, schema: Schema, operands: Sequence[Spec | None], count: int
) -> list[Spec]:
    """The types of the first `count` results, without shapes. An absent operand is None."""
    given = [spec and without_shape(spec) for spec in operands]
    if op.regions:
        return (_region_results(op) + [_UNKNOWN] * count)[:count]
    bound: dict[str | None, Spec] = {}
    for index, spec in enumerate(given):
        if spec and (formal := formal_at(schema.inputs, index)) and formal.variable:
            bound.setdefault(formal.variable, spec)
    results: list[Spec] = []
    for index in range(count):
        if (formal := formal_at(schema.outputs, index)) is None:
            raise Invalid(f"has {count} results, but at most {len(schema.outputs)} are defined")
        only = _BY_TYPE_STRING.get(next(iter(formal.types))) if len(formal.types) == 1 else None
        results.append(
            only or _from_attribute(op, schema) or bound.get(formal.variable) or _UNKNOWN
        )
    if results and (special := _special(op, given)):
        results[0] = special
    if op.op_type == "LayerNormalization":
        results[1:] = [_tensor_of(op.attribute("stash_type"))] * (count - 1)
    return [_first_elements(given) if spec is _UNKNOWN else spec for spec in results]


def _tensor_of(code: object) -> TensorSpec:
    if isinstance(code, str):  # Cast named its type before opset 6.
        return _BY_TYPE_STRING.get(f"tensor({code.lower()})", _UNKNOWN)
    if not isinstance(code, int) or code not in dtypes.BY_ONNX_CODE:
        raise Invalid(f"names element type {code}, which ONNX does not have")
    return TensorSpec(dtypes.BY_ONNX_CODE[code])


def _first_elements(operands: Sequence[Spec | None]) -> Spec:
    return innermost(operands[0]) if operands and operands[0] else _UNKNOWN


def _from_attribute(op: OnnxOp, schema: Schema) -> Spec | None:
    for name in _TYPE_ATTRIBUTES:
        if name in schema.attributes and ((code := op.attribute(name)) or name == "to"):
            return _tensor_of(code)
    return None


def _special(op: OnnxOp, operands: Sequence[Spec | None]) -> Spec | None:
    """The first result of the operators whose schema does not settle it."""
    first, second, third = [*operands, None, None, None][:3]
    match op.op_type:
        case "Constant":
            assert isinstance(op, ConstantBase)
            return TensorSpec(op.elements.dtype)
        case "ConstantOfShape":
            value = op.attribute("value")
            return TensorSpec(value.dtype if isinstance(value, Elements) else dtypes.F32)
        case "QuantizeLinear":
            return third or _from_attribute(op, op.schema) or TensorSpec(dtypes.U8)
        case "DequantizeLinear":
            return _from_attribute(op, op.schema) or second
        case "SequenceEmpty":
            return SequenceSpec(_tensor_of(op.attribute("dtype") or dtypes.F32.onnx_code))
        case "SequenceConstruct" | "SplitToSequence":
            return SequenceSpec(first or _UNKNOWN)
        case "Optional":
            named = op.attribute("type")
            spec = first or (spec_of(named) if isinstance(named, Attribute) else None)
            return OptionalSpec(without_shape(spec or _UNKNOWN))
        case "OptionalGetElement":
            return first.element if isinstance(first, OptionalSpec) else first
        case _:
            return None


def _region_results(op: OnnxOp) -> list[Spec]:
    def yielded(index: int) -> list[Spec]:
        block = op.regions[index].first_block
        types = block.last_op.operand_types if block and block.last_op else ()
        return [without_shape(spec_of(type_) or _UNKNOWN) for type_ in types]

    if op.op_type == "If":
        return [a if innermost(a).dtype else b for a, b in zip(yielded(0), yielded(-1))]
    if op.op_type == "SequenceMap":
        return [SequenceSpec(spec) for spec in yielded(0)]
    return yielded(0)[op.op_type == "Loop" :]
