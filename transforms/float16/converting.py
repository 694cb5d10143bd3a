"""Choose the ops that can compute in float16, and put casts between them and the others."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects.dtypes import F16, F32
from ...dialects.names import onnx_name, set_onnx_name
from ...dialects.onnx import OnnxOp, ops
from ...dialects.onnx.base import STORED_TYPES
from ...dialects.onnx.defaults import is_default
from ...dialects.onnx.schema import formal_at
from ...dialects.onnx.torch_form import adopt_torch_form
from ...dialects.placing import settle
from ...dialects.specs import TensorSpec, is_absent, onnx_type, tensor_spec
from ..dead_code import erase_unused
from ..infer_shapes import infer_shapes, onnx_functions
from ..rewriting import replace
from ..values import array_of, cast, element_type
from .magnitudes import BOUNDED, KEEPS_SIZE, LAYERS, MOVES, NORMALIZATIONS, Magnitudes

_LARGEST = 65504.0
_SMALLEST = 2.0**-10
"""If that is all that a tensor reaches, most of its elements lose digits."""
_ARITHMETIC = (ops.Add, ops.Sub, ops.Mul, ops.Div, ops.Clip, ops.BatchNormalization)
_CONVERTED = (*MOVES, *KEEPS_SIZE, *BOUNDED, *LAYERS, *NORMALIZATIONS, *_ARITHMETIC)


@dataclass(frozen=True)
class ToFloat16(ModulePass):
    """Store weights and compute in float16. Inputs and outputs keep their types, and so do the
    weights and ops whose numbers may not fit."""

    name = "onnx-to-float16"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        adopt_torch_form(op)
        infer_shapes(op)
        for function in onnx_functions(op):
            _convert(function)


def _convert(function: FuncOp) -> None:
    for op in list(function.walk()):
        if isinstance(op, ops.Cast) and element_type(op.input) is element_type(op.result) is F32:
            replace(op, op.input)
    chosen, narrowed = _chosen(function), dict[SSAValue, SSAValue]()
    for op in list(function.walk()):
        if isinstance(op, OnnxOp) and op in chosen and op.parent is not None:
            replace(op, _in_float16(op, narrowed))
    for op in function.walk():
        if isinstance(op, ops.Shape | ops.Size) and op.args[0] in narrowed:
            op.operands[0] = narrowed[op.args[0]]
    erase_unused(function.body.block)


def _chosen(function: FuncOp) -> set[OnnxOp]:
    """A table that is computed from constants alone is rounded only for users that round too."""
    magnitudes, varying = Magnitudes(function), _varying_values(function)
    chosen: set[OnnxOp] = set()
    for op in function.walk(reverse=True):
        if isinstance(op, OnnxOp) and _fits(op, magnitudes):
            users = (use.operation for result in op.results for use in result.uses)
            if op.result in varying or all(user in chosen for user in users):
                chosen.add(op)
    return chosen


def _varying_values(function: FuncOp) -> set[SSAValue]:
    """The floats that follow from the inputs' elements, rows of an embedding among them."""
    varying: set[SSAValue] = set()
    for op in function.walk():
        varying.update(x for region in op.regions for block in region.blocks for x in block.args)
        is_lookup = isinstance(op, ops.Gather) and array_of(op.indices) is None
        floats = (x for x in op.operands if (dtype := element_type(x)) and dtype.is_float)
        if op.regions or is_default(op) or is_lookup or any(x in varying for x in floats):
            varying.update(op.results)
    return varying


def _fits(op: OnnxOp, magnitudes: Magnitudes) -> bool:
    if not isinstance(op, _CONVERTED) or element_type(op.result) is not F32:
        return False
    if 0 not in _narrowed_results(op) or sum(x.first_use is not None for x in op.results) == 0:
        return False
    if isinstance(op, ops.BatchNormalization) and not _has_fitting_statistics(op):
        return False
    values = [op.result, *(op.args[index] for index in _narrowed_operands(op))]
    return all(not magnitudes[x] or _SMALLEST <= magnitudes[x] <= _LARGEST for x in values)


def _has_fitting_statistics(op: ops.BatchNormalization) -> bool:
    """Each variance counts, and not only the largest, since it divides."""
    variance = array_of(op.input_var)
    is_alone = all(is_absent(type_) for type_ in op.result_types[1:])
    return is_alone and variance is not None and bool((variance + op.epsilon >= 2.0**-14).all())


def _narrowed_operands(op: OnnxOp) -> list[int]:
    values = op.args[:1] if isinstance(op, ops.Resize | ops.Dropout) else op.args
    return [index for index, value in enumerate(values) if element_type(value) is F32]


def _narrowed_results(op: OnnxOp) -> list[int]:
    """Statistics have a type of their own, which cannot be float16."""
    formals = (formal_at(op.schema.outputs, index) for index in range(len(op.results)))
    return [
        index
        for index, (formal, value) in enumerate(zip(formals, op.results))
        if formal and "tensor(float16)" in formal.types and element_type(value) is F32
    ]


def _in_float16(op: OnnxOp, narrowed: dict[SSAValue, SSAValue]) -> OnnxOp:
    operands, types = list(op.args), list(op.result_types)
    for index in _narrowed_operands(op):
        operands[index] = _narrowed(op.args[index], op, narrowed)
    for index in _narrowed_results(op):
        types[index] = onnx_type(TensorSpec(F16, tensor_spec(types[index]).shape))
    attributes = {name: x for name, x in op.attributes.items() if name != STORED_TYPES}
    new = type(op)(operands, types, attributes)
    for index in _narrowed_results(op):
        name = onnx_name(op.results[index])
        set_onnx_name(new.results[index], name and f"{name}_float16")
    return new


def _narrowed(value: SSAValue, user: OnnxOp, narrowed: dict[SSAValue, SSAValue]) -> SSAValue:
    """Made once, where `value` is, so that all its users can share it."""
    if value not in narrowed:
        new = narrowed[value] = cast(value, np.float16)
        if isinstance(op := new.owner, Operation) and op.parent is None:
            owner = value.owner
            is_argument = isinstance(owner, Block)
            Rewriter.insert_op(
                op, InsertPoint.at_start(owner) if is_argument else InsertPoint.after(owner)
            )
            settle(op, user if is_argument else owner)
    return narrowed[value]
