"""Make an onnx op from its operands and attributes, and work out its result types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region, SSAValue

from ..dialects import dtypes
from ..dialects.attributes import integer
from ..dialects.diagnostics import Diagnostic, Error, Invalid, handling_warnings
from ..dialects.onnx import NoValue, OnnxOp
from ..dialects.onnx.base import OPSET, ConstantBase, encode_attributes
from ..dialects.onnx.result_types import result_specs
from ..dialects.onnx.schema import Schema, formal_at
from ..dialects.specs import NONE_TYPE, innermost, onnx_type, spec_of
from .infer_shapes import inferred_specs, set_type
from .opsets import first_fitting, leave_unsettled, opset_near
from .rewriting import constant, value_of

_O = TypeVar("_O", bound=OnnxOp)


def make_op(
    kind: type[_O],
    /,
    *operands: Any,
    results: int | None = None,
    opset: int | None = None,
    regions: Sequence[Region] = (),
    **attributes: Any,
) -> _O:
    """A verified op in no block yet. An operand is a value, an op, an array, numbers or None.

    Without `results` it has only those that are required.
    """
    given = list(operands)
    while given and given[-1] is None:
        given.pop()
    op = kind(_values(kind, given), (), {}, regions)

    def complete() -> None:
        schema = op.schema
        op.attributes = {OPSET: op.attributes[OPSET], **_encoded(schema, attributes)}
        count = results or max(1, sum(formal.option != "optional" for formal in schema.outputs))
        specs = result_specs(op, schema, [spec_of(value.type) for value in op.args], count)
        op.declare_results([onnx_type(spec) for spec in specs])
        op.verify_()

    try:
        if opset is None:
            surrounding = opset_near(op)
            op.attributes[OPSET] = integer(fitting := first_fitting(op, surrounding, complete))
            _infer_shapes(op)
            if fitting == surrounding:
                del op.attributes[OPSET]
            leave_unsettled(op)
        else:
            op.attributes[OPSET] = integer(opset)
            complete()
            _infer_shapes(op)
    except (Invalid, Error) as error:
        op.drop_all_references()
        raise error if isinstance(error, Error) else Error(Diagnostic.at(op, str(error))) from None
    return op


def _encoded(schema: Schema, attributes: dict[str, Any]) -> dict[str, Any]:
    for name, value in attributes.items():
        if value is not None and name not in schema.attributes:
            raise Invalid(f"has no attribute '{name}'")
    return encode_attributes(schema, attributes)


def _values(kind: type[OnnxOp], operands: Sequence[Any]) -> list[SSAValue]:
    """Python's numbers take the element type of an operand that must have the same one."""
    formals = kind.newest_schema().inputs
    variables = [
        (formal := formal_at(formals, i)) and formal.variable for i in range(len(operands))
    ]
    values = {i: value_of(x) for i, x in enumerate(operands) if _has_a_type(x)}
    bound: dict[object, dtypes.DType | None] = {}
    for index, value in values.items():
        if variables[index] and (spec := spec_of(value.type)):
            bound.setdefault(variables[index], innermost(spec).dtype)
    for index, operand in enumerate(operands):
        if operand is None:
            values[index] = NoValue((), [NONE_TYPE]).result
        elif index not in values:
            values[index] = _numbers(operand, bound.get(variables[index]))
    return [values[index] for index in range(len(operands))]


def _has_a_type(operand: Any) -> bool:
    return isinstance(operand, SSAValue | Operation) or hasattr(operand, "dtype")


def _numbers(numbers: Any, dtype: dtypes.DType | None) -> SSAValue:
    import numpy as np

    array = np.asarray(numbers)
    if dtype is None and array.dtype.kind == "f":
        dtype = dtypes.F32 if array.size else dtypes.I64
    if dtype and not dtype.is_float and not np.array_equal(array.astype(dtype.numpy), array):
        raise Error(f"{numbers!r} does not fit an operand of element type {dtype}")
    return constant(array, dtype and dtype.numpy)


def _infer_shapes(op: OnnxOp) -> None:
    """By inference on a function that holds a copy of only this op and its constants."""
    block = Block()
    copies: dict[SSAValue, SSAValue] = {}
    for value in (operand for inner in op.walk() for operand in inner.operands):
        if value in copies or op.is_ancestor(owner := value.owner):
            continue
        if isinstance(owner, ConstantBase | NoValue):
            block.add_op(owner.clone(copies))
        else:
            copies[value] = block.insert_arg(value.type, len(block.args))
    block.add_ops([copy := op.clone(copies), ReturnOp()])
    with handling_warnings(lambda _: None):
        specs = inferred_specs(FuncOp("scratch", (block.arg_types, ()), Region(block)))
    for result, copied in zip(op.results, copy.results):
        if copied in specs:
            set_type(result, onnx_type(specs[copied]))
