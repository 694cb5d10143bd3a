"""Check an operator against its schema, and against the rules that schemas cannot state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Attribute, SSAValue

from ..constants import Elements
from ..diagnostics import Invalid
from ..specs import TensorSpec, compatible, innermost, is_absent, spec_of
from .base import ConstantBase, OnnxOp, decode_attribute
from .constraints import verify_constraints
from .custom import Custom
from .result_types import result_specs
from .schema import Formal, Schema, formal_at, type_string

_PYTHON_TYPES: dict[str, Any] = {
    "INT": int,
    "FLOAT": float | int,
    "STRING": str | bytes,
    "TENSOR": Elements,
    "SPARSE_TENSOR": Elements,
    "TYPE_PROTO": Attribute,
}
_ONNX_MLIR_HINTS = ("output_element_type", "shape_infer_pattern", "inputs_for_infer")
_CUSTOM_ANNOTATIONS = (*Custom.OWN_ATTRIBUTES, *_ONNX_MLIR_HINTS)


def verify_operator(op: OnnxOp) -> None:
    schema = op.schema
    _verify_attributes(op, schema)
    if len(op.args) < schema.min_inputs:
        raise Invalid(f"has {len(op.args)} operands, but needs {schema.min_inputs}")
    if not op.results:
        raise Invalid("has no result")
    bound: dict[str, str] = {}
    _verify_values("operand", op.args, schema.inputs, bound)
    # A Constant also stands for an initializer, which may have any type at any opset.
    if not (isinstance(op, ConstantBase) and len(op.results) == 1):
        _verify_values("result", op.results, schema.outputs, bound)
    if not isinstance(op, Custom):
        _verify_regions(op, schema)
    _verify_result_types(op, schema)
    verify_constraints(op)


def _verify_attributes(op: OnnxOp, schema: Schema) -> None:
    for name, attribute in op.attributes.items():
        if (known := schema.attributes.get(name)) is None:
            if _is_annotation(op, name) or _is_later_default(op, name, attribute):
                continue
            raise Invalid(f"has no attribute '{name}' at opset {op.opset}")
        if not _is_of_kind(decode_attribute(attribute), known.kind):
            raise Invalid(f"needs {known.kind.lower()} as attribute '{name}'")
    for name, known in schema.attributes.items():
        if known.required and name not in op.attributes and known.kind != "GRAPH":
            raise Invalid(f"needs attribute '{name}'")


def _is_annotation(op: OnnxOp, name: str) -> bool:
    """As in MLIR, a name with a dot belongs to some dialect and may stand on any op."""
    if isinstance(op, Custom) and (name in _CUSTOM_ANNOTATIONS or name.startswith("_")):
        return True
    return "." in name or name == "onnx_node_name"


def _is_later_default(op: OnnxOp, name: str, attribute: Attribute) -> bool:
    """onnx-mlir spells out the defaults of its newest version, whatever the opset."""
    known = type(op)().schema.attributes.get(name)
    return known is not None and known.default == decode_attribute(attribute)


def _is_of_kind(value: Any, kind: str) -> bool:
    if kind in _PYTHON_TYPES:
        return isinstance(value, _PYTHON_TYPES[kind])
    element = _PYTHON_TYPES.get(kind.removesuffix("S"))
    items: list[Any] = value
    return type(value) is list and bool(element) and all(isinstance(x, element) for x in items)


def _verify_values(
    role: str, values: Sequence[SSAValue], formals: tuple[Formal, ...], bound: dict[str, str]
) -> None:
    for index, value in enumerate(values):
        formal = formal_at(formals, index)
        if is_absent(value.type):
            if formal and formal.option != "optional" and role == "operand":
                raise Invalid(f"needs operand '{formal.name}'")
            continue
        if formal is None:
            raise Invalid(f"has {len(values)} {role}s, but takes at most {len(formals)}")
        if (spec := spec_of(value.type)) is None:
            if any("map(" in name or "sparse" in name for name in formal.types):
                continue
            raise Invalid(f"cannot have {value.type} as {role} '{formal.name}'")
        if (name := type_string(spec)) is None:
            continue
        if name not in formal.types and not _is_table_of_maps(name, formal):
            raise Invalid(f"cannot have {name} as {role} '{formal.name}'")
        if formal.variable and bound.setdefault(formal.variable, name) != name:
            raise Invalid(f"needs {bound[formal.variable]} as {role} '{formal.name}', not {name}")


def _is_table_of_maps(name: str, formal: Formal) -> bool:
    """ZipMap's result is stored as a matrix."""
    return name == "tensor(float)" and "seq(map(int64, float))" in formal.types


def _verify_result_types(op: OnnxOp, schema: Schema) -> None:
    present = [index for index, value in enumerate(op.results) if not is_absent(value.type)]
    operands = [spec_of(value.type) for value in op.args]
    inferred = result_specs(op, schema, operands, present[-1] + 1 if present else 0)
    if isinstance(op, ConstantBase):
        inferred = [TensorSpec(op.elements.dtype, op.elements.shape)]
    for spec, result in zip(inferred, op.results):
        declared = spec_of(result.type)
        if declared and op.regions:  # A loop may start from an optional and yield its content.
            spec, declared = innermost(spec), innermost(declared)
        is_open = isinstance(op, Custom) and spec == TensorSpec(None)
        if declared and not is_open and not compatible(spec, declared):
            raise Invalid(f"gives {spec}, but its result is declared as {declared}")


def _verify_regions(op: OnnxOp, schema: Schema) -> None:
    wanted = sum(known.kind == "GRAPH" for known in schema.attributes.values())
    if len(op.regions) != wanted:
        raise Invalid(f"has {len(op.regions)} subgraphs, but needs {wanted}")
    for region in op.regions:
        block = region.first_block
        end = block and block.last_op
        if not block or block.next_block or not end or end.name != "onnx.Yield":
            raise Invalid("needs one block that ends in onnx.Yield in each region")
        takes, gives = len(op.args), len(op.results)
        if op.op_type == "If" or (op.op_type == "Scan" and schema.since < 9):
            takes -= 1
        elif op.op_type == "Loop":
            takes, gives = max(takes, 2), gives + 1
        if (len(block.args), len(end.operands)) != (takes, gives):
            raise Invalid(
                f"needs a subgraph with {takes} inputs and {gives} outputs, "
                f"not {len(block.args)} and {len(end.operands)}"
            )
