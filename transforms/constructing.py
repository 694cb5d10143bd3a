"""Make an onnx op from its operands and attributes, and work out its result types."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from xdsl.dialects.builtin import UNKNOWN_LOC
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ..dialects import dtypes
from ..dialects.attributes import integer, string
from ..dialects.diagnostics import Diagnostic, Error, Invalid, handling_warnings
from ..dialects.names import set_onnx_name
from ..dialects.onnx import Custom, NoValue, OnnxOp
from ..dialects.onnx.base import OPSET, STORED_TYPES, Accessor, ConstantBase, encode_attributes
from ..dialects.onnx.fields import Operand, attribute_for, field_name, with_absent_values
from ..dialects.onnx.opsets import opset_near, pin_first_fitting, settle_opset
from ..dialects.onnx.result_types import result_specs
from ..dialects.onnx.schema import NO_SCHEMA, Formal, Schema, formal_at
from ..dialects.specs import innermost, is_absent, onnx_type, spec_of
from ..dialects.xdsl_internals import set_type
from .infer_shapes import inferred_specs
from .values import array_of, constant, value_of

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
    """A verified op of any class that has a schema, in no block yet.

    An operand is a value, an op, an array, numbers or None. Without `results` it has only those
    that are required.
    """
    values = _values(kind.newest_schema(), operands)
    op = kind(with_absent_values(values), (), {}, regions)
    complete = partial(_complete, op, values, attributes, results)
    with _discarding(op):
        if isinstance(op, Custom) or opset is not None:
            if opset is not None:
                op.attributes["domain_version" if isinstance(op, Custom) else OPSET] = integer(
                    opset
                )
            complete()
            _infer_shapes(op)
            return op
        surrounding = opset_near(op)
        pin_first_fitting(op, surrounding, complete)
        _infer_shapes(op)
        op.when_placed = partial(settle_opset, op)
    return op


def make_custom(
    domain: str,
    op_type: str,
    /,
    *operands: Any,
    result_types: Sequence[Attribute],
    opset: int | None = None,
    **attributes: Any,
) -> Custom:
    """An operator of any domain by its name. It needs no schema, so it needs its types."""
    names = {"domain_name": string(domain), "function_name": string(op_type)}
    versioned = names if opset is None else {**names, "domain_version": integer(opset)}
    op = Custom(with_absent_values(_values(NO_SCHEMA, operands)), result_types, versioned)
    with _discarding(op):
        for name, value in attributes.items():
            op.set_attribute(name, value)
        op.verify_()
    return op


def like(op: _O, /, **changes: Any) -> _O:
    """A copy of `op`, in no block yet, with other operands or attributes and the types to match."""
    copy = op.clone()
    copy.attributes.pop(STORED_TYPES, None)
    if not isinstance(op, Custom):
        copy.attributes[OPSET] = integer(op.opset)
        copy.when_placed = partial(_drop_needless_opset, copy)
    for result in copy.results:
        result.name_hint = None
        set_onnx_name(result, None)
    with _discarding(copy):
        for name, value in changes.items():
            _change(copy, name, value)
        if copy.schema is not NO_SCHEMA:
            _declare_results(copy, len(copy.results))
            for old, new in zip(op.results, copy.results):
                if is_absent(old.type):
                    set_type(new, old.type)
            copy.verify_()
            _infer_shapes(copy)
    copy.location = UNKNOWN_LOC  # It will have that of the op whose value it gives.
    return copy


def _change(op: OnnxOp, name: str, value: Any) -> None:
    field: Any = getattr(type(op), name, None)
    if not isinstance(field, Operand):
        op.set_attribute(field.name if isinstance(field, Accessor) else name, value)
        return
    if attribute_for(op.schema, field.name):
        array = array_of(value)
        setattr(op, name, value if array is None else array)
        return
    schema, others = op.newest_schema(), list(op.args)
    index = [formal.name for formal in schema.inputs].index(field.name)
    if schema.inputs[index].option == "variadic":
        setattr(op, name, _values(schema, [*others[:index], *value])[index:])
        return
    others += [None] * (index + 1 - len(others))  # pyright: ignore[reportOperatorIssue]
    setattr(op, name, _values(schema, [*others[:index], value, *others[index + 1 :]])[index])


def _drop_needless_opset(op: OnnxOp) -> None:
    own = op.opset
    pinned = op.attributes.pop(OPSET)
    if op.opset != own:
        op.attributes[OPSET] = pinned


@contextmanager
def _discarding(op: OnnxOp) -> Generator[None]:
    """An op that turns out invalid must not count as a user of its operands."""
    try:
        yield
    except Exception as error:
        op.drop_all_references()
        if isinstance(error, Invalid):
            raise Error(Diagnostic.at(op, str(error))) from None
        raise


def _complete(
    op: OnnxOp, values: Sequence[SSAValue | None], attributes: Mapping[str, Any], count: int | None
) -> None:
    """Give `op` all that it needs at the opset that it has now."""
    schema = op.schema
    spelled = {field_name(name): name for name in schema.attributes}
    given = {spelled.get(name, name): value for name, value in attributes.items()}
    operands = list(values)
    for index, (formal, value) in enumerate(zip(op.newest_schema().inputs, values)):
        name = attribute_for(schema, formal.name) if index >= len(schema.inputs) else None
        if name and (array := array_of(value)) is not None:
            if array.dtype == "float64" and (abs(array.astype("float32") - array) > 0).any():
                raise Invalid(f"would round '{name}' to float32 at opset {op.opset}")
            given[name], operands[index] = array, None
    kept = (OPSET, *Custom.OWN_ATTRIBUTES)
    op.attributes = {name: x for name, x in op.attributes.items() if name in kept}
    op.attributes |= encode_attributes(schema, given)
    op.operands = with_absent_values(operands)
    required = sum(formal.option != "optional" for formal in schema.outputs)
    _declare_results(op, count or required or 1)
    op.verify_()


def _declare_results(op: OnnxOp, count: int) -> None:
    specs = result_specs(op, op.schema, [spec_of(value.type) for value in op.args], count)
    op.declare_results([onnx_type(spec) for spec in specs])


def _values(schema: Schema, operands: Sequence[Any]) -> list[SSAValue | None]:
    """Python's numbers take the element type of an operand that must have the same one.

    Otherwise a float is a float32, or a float64 beside one.
    """
    formals = [formal_at(schema.inputs, index) for index in range(len(operands))]
    values = {index: value_of(x) for index, x in enumerate(operands) if _has_a_type(x)}
    bound: dict[str, dtypes.DType | None] = {}
    for index, value in values.items():
        if (formal := formals[index]) and formal.variable and (spec := spec_of(value.type)):
            bound.setdefault(formal.variable, innermost(spec).dtype)
    for index, (formal, operand) in enumerate(zip(formals, operands)):
        if operand is not None and index not in values:
            dtype = formal and (_only_type(formal) or bound.get(formal.variable or ""))
            is_double = dtypes.F64 in bound.values() and formal and "tensor(double)" in formal.types
            values[index] = _numbers(operand, dtype, dtypes.F64 if is_double else dtypes.F32)
    return [values.get(index) for index in range(len(operands))]


def _only_type(formal: Formal) -> dtypes.DType | None:
    allowed = [x for x in dtypes.ALL if f"tensor({x.onnx_name})" in formal.types]
    return allowed[0] if len(allowed) == 1 else None


def _has_a_type(operand: Any) -> bool:
    return isinstance(operand, SSAValue | Operation) or hasattr(operand, "dtype")


def _numbers(numbers: Any, dtype: dtypes.DType | None, for_floats: dtypes.DType) -> SSAValue:
    import numpy as np

    array = np.asarray(numbers)
    if dtype is None and array.dtype.kind == "f":
        dtype = for_floats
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
