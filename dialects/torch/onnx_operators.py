"""An onnx op written as torch-mlir's importer writes it. `onnx/torch_form.py` reads that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, IntegerAttr
from xdsl.ir import Attribute, Operation, Region, SSAValue, TypeAttribute

from ..attributes import array, integer, string, to_python
from ..constants import TensorAttr
from ..onnx import OPERATORS, Custom, NoValue, OnnxOp, Yield
from ..onnx.base import decode_attribute, encode_attribute, opset_at
from ..onnx.torch_form import TORCH_DOMAIN, TORCH_DOMAIN_VERSION, TORCH_OPSET, swap
from ..specs import TensorSpec, onnx_type, spec_of, torch_type
from ..torch_types import NONE
from ..xdsl_internals import set_type
from .literals import ConstantNone
from .operator import Operator, OperatorTerminator


def as_torch_operator(
    op: OnnxOp,
    operands: Sequence[SSAValue],
    result_types: Sequence[Attribute],
    regions: Sequence[Region],
    function_opset: int,
) -> Operator:
    """`regions` are in the order of `op`'s own."""
    attributes: dict[str, Attribute] = {}
    for name, given in op.attributes.items():
        if "." in name and not name.startswith("onnx."):
            attributes[name] = given
        elif "." not in name and name not in _NOT_OF_THE_NODE:
            is_float = name in op.schema.attributes and "FLOAT" in op.schema.attributes[name].kind
            attributes[f"torch.onnx.{name}"] = (
                encode_attribute(op.schema.attributes[name].kind, op.attribute(name))
                if is_float
                else _spelled(given)
            )
    name = op.op_type
    if isinstance(op, Custom):
        attributes[TORCH_DOMAIN] = string(op.domain)
        attributes[TORCH_DOMAIN_VERSION] = integer(op.opset, signed=True)
        if op.domain and name in OPERATORS:  # Other tools would take it for ONNX's own.
            name = f"{op.domain}.{name}"
    elif op.opset != function_opset:
        attributes[TORCH_OPSET] = integer(op.opset, signed=True)
    ordered = regions[::-1] if op.key == ("", "If") else regions
    return Operator(operands, result_types, {"name": string(f"onnx.{name}"), **attributes}, ordered)


_NOT_OF_THE_NODE = ("domain_name", "function_name", "domain_version", "onnx_node_name")


def _spelled(attribute: Attribute) -> Attribute:
    """torch-mlir wants its integers signed, in lists and tensors too."""
    if isinstance(attribute, TensorAttr):
        elements = attribute.elements
        return TensorAttr.of(elements, onnx_type(TensorSpec(elements.dtype, elements.shape), True))
    if isinstance(attribute, TypeAttribute):
        if spec := spec_of(attribute):
            return torch_type(spec)
        code = decode_attribute(attribute)
        return integer(code, signed=True) if isinstance(code, int) else attribute
    if isinstance(attribute, IntegerAttr):
        return integer(to_python(cast("IntegerAttr[Any]", attribute)), signed=True)
    if isinstance(attribute, ArrayAttr):
        return array(map(_spelled, cast("ArrayAttr[Attribute]", attribute)))
    if attribute.name == DenseArrayBase.name:
        return array(integer(item, signed=True) for item in to_python(attribute))
    return attribute


def restore_torch_form(function: Operation) -> None:
    """Undo `adopt_torch_form`, also for the onnx ops that have been added since."""
    opset = opset_at(function)
    for op in list(function.walk(region_first=True)):
        if not isinstance(op, OnnxOp | NoValue | Yield):
            continue
        types = [_torch_spelling(type_) for type_ in op.result_types]
        if isinstance(op, OnnxOp):
            regions = [op.detach_region(region) for region in op.regions]
            for argument in (x for region in regions for x in region.block.args):
                set_type(argument, _torch_spelling(argument.type))
            new = as_torch_operator(op, op.args, types, regions, opset)
        else:
            new = ConstantNone.of() if op.results else OperatorTerminator(op.args)
        swap(op, new)


def _torch_spelling(type_: Attribute) -> Attribute:
    if type_.name.startswith("torch."):
        return type_
    return torch_type(spec) if (spec := spec_of(type_)) else NONE
