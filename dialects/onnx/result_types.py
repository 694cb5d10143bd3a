"""The element types of an operator's results. Shapes come from the lowering's builder."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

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
from . import ops
from .base import OnnxOp
from .custom import Custom
from .schema import Key, Schema, formal_at

Operands = Sequence[Spec | None]
"""The operands' types without shapes, with None for each that is absent."""
_TypeRule = Callable[[Any, Operands], Sequence[Spec | None]]
_R = TypeVar("_R", bound=_TypeRule)

_TYPE_RULES: dict[Key, _TypeRule] = {}
_BY_TYPE_STRING = {f"tensor({dtype.onnx_name})": TensorSpec(dtype) for dtype in dtypes.ALL}
_TYPE_ATTRIBUTES = ("to", "dtype", "output_datatype", "output_dtype", "output_type")
_UNKNOWN = TensorSpec(None)


def type_rule(*operators: type[OnnxOp]) -> Callable[[_R], _R]:
    """Register `rule(op, operands)` where the schema does not settle the results' element types.

    It gives the types of the first results, with None for each that is left to the schema.
    """

    def register(rule: _R) -> _R:
        _TYPE_RULES.update(((kind.domain, kind.op_type), rule) for kind in operators)
        return rule

    return register


def result_specs(op: OnnxOp, schema: Schema, operands: Operands, count: int) -> list[Spec]:
    """The types of the first `count` results, without shapes. An absent operand is None."""
    is_custom = isinstance(op, Custom)
    if is_custom and not op.has_schema:
        return [_UNKNOWN] * count
    if op.regions and not is_custom:
        return (_region_results(op) + [_UNKNOWN] * count)[:count]
    given = [spec and without_shape(spec) for spec in operands]
    given += [None] * (len(schema.inputs) - len(given))
    named = None if is_custom or not count else _from_attribute(op, schema)
    results = _from_schema(schema, given, named, count)
    if count and (rule := _TYPE_RULES.get(op.key)):
        for index, spec in enumerate(rule(op, given)[:count]):
            results[index] = spec or results[index]
    otherwise = _UNKNOWN if is_custom else _first_elements(given)
    return [spec or otherwise for spec in results]


def _from_schema(
    schema: Schema, operands: Operands, named: Spec | None, count: int
) -> list[Spec | None]:
    """The one type that a result may have, else the one `named`, else its type variable's."""
    bound: dict[str | None, Spec] = {}
    for index, spec in enumerate(operands):
        if spec and (formal := formal_at(schema.inputs, index)) and formal.variable:
            bound.setdefault(formal.variable, spec)
    results: list[Spec | None] = []
    for index in range(count):
        if (formal := formal_at(schema.outputs, index)) is None:
            raise Invalid(f"has {count} results, but at most {len(schema.outputs)} are defined")
        only = _BY_TYPE_STRING.get(next(iter(formal.types))) if len(formal.types) == 1 else None
        results.append(only or named or bound.get(formal.variable))
    return results


def tensor_of(code: object) -> TensorSpec:
    """The tensor whose element type an attribute names."""
    if isinstance(code, str):  # Cast named its type before opset 6.
        return _BY_TYPE_STRING.get(f"tensor({code.lower()})", _UNKNOWN)
    if not isinstance(code, int) or code not in dtypes.BY_ONNX_CODE:
        raise Invalid(f"names element type {code}, which ONNX does not have")
    return TensorSpec(dtypes.BY_ONNX_CODE[code])


def _first_elements(operands: Operands) -> Spec:
    return innermost(operands[0]) if operands and operands[0] else _UNKNOWN


def _from_attribute(op: OnnxOp, schema: Schema) -> Spec | None:
    for name in _TYPE_ATTRIBUTES:
        if name in schema.attributes and ((code := op.attribute(name)) or name == "to"):
            return tensor_of(code)
    return None


@type_rule(ops.Constant)
def _constant(op: ops.Constant, operands: Operands) -> Operands:
    return [TensorSpec(op.elements.dtype)]


@type_rule(ops.ConstantOfShape)
def _constant_of_shape(op: ops.ConstantOfShape, operands: Operands) -> Operands:
    return [TensorSpec(op.value.dtype if isinstance(op.value, Elements) else dtypes.F32)]


@type_rule(ops.QuantizeLinear)
def _quantize(op: OnnxOp, operands: Operands) -> Operands:
    return [operands[2] or _from_attribute(op, op.schema) or TensorSpec(dtypes.U8)]


@type_rule(ops.DequantizeLinear)
def _dequantize(op: OnnxOp, operands: Operands) -> Operands:
    return [_from_attribute(op, op.schema) or operands[1]]


@type_rule(ops.LayerNormalization)
def _layer_normalization(op: ops.LayerNormalization, operands: Operands) -> Operands:
    return [None, tensor_of(op.stash_type), tensor_of(op.stash_type)]


@type_rule(ops.SequenceEmpty)
def _sequence_empty(op: ops.SequenceEmpty, operands: Operands) -> Operands:
    return [SequenceSpec(tensor_of(op.dtype or dtypes.F32.onnx_code))]


@type_rule(ops.SequenceConstruct, ops.SplitToSequence)
def _sequence(op: OnnxOp, operands: Operands) -> Operands:
    return [SequenceSpec(operands[0] or _UNKNOWN)]


@type_rule(ops.Optional)
def _optional(op: ops.Optional, operands: Operands) -> Operands:
    named = op.attribute("type")
    spec = operands[0] or (spec_of(named) if isinstance(named, Attribute) else None)
    return [OptionalSpec(without_shape(spec or _UNKNOWN))]


@type_rule(ops.OptionalGetElement)
def _content(op: OnnxOp, operands: Operands) -> Operands:
    return [operands[0].element if isinstance(operands[0], OptionalSpec) else operands[0]]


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
