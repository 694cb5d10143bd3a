"""A few nodes as a module of their own."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from ...dialects import dtypes
from ...dialects.attributes import integer
from ...dialects.constants import Elements, TensorAttr
from ...dialects.diagnostics import Error, handling_warnings
from ...dialects.onnx import ops
from ...dialects.onnx.base import OPSET, STORED_TYPES, opset_at
from ...dialects.specs import TensorSpec, onnx_type, spec_of, without_shape
from ...dialects.torch.literals import TensorLiteral
from ...dialects.xdsl_internals import set_type
from ...interpreter import run
from ...interpreter.values import is_array
from ..graphs import is_constant
from .runner import NoEvidence, SegmentRunner
from .slices import Slice


def is_right_by_itself(
    runner: SegmentRunner, values: Mapping[SSAValue, Any], transform: Callable[[ModuleOp], ModuleOp]
) -> bool:
    """Whether the segment's nodes are transformed right when nothing is known of their operands."""
    cut = runner.segment.reference
    fixed = [x for x in cut.given if x not in runner.varying and is_array(values[x])]
    inputs = [value for value in cut.given if value not in fixed]
    for is_dynamic in (False, True):
        function = standalone(cut, values, inputs, fixed, is_dynamic)
        try:
            with handling_warnings(lambda _: None):
                made = transform(ModuleOp([function]))
        except Exception:  # A user's pass may count on the module that it was written for.
            return False
        try:
            actual = run(made, [values[value] for value in inputs])
            if runner.judge(values, runner.expected(values), actual):
                return False
        except (Error, NoEvidence):
            return False
    return True


def standalone(
    cut: Slice,
    values: Mapping[SSAValue, Any],
    inputs: Sequence[SSAValue],
    constants: Collection[SSAValue],
    is_dynamic: bool,
) -> FuncOp:
    """A function of `inputs`. It has the sizes of `values`, or none."""
    last = cut.ops[-1] if cut.ops else None
    if last and last.name.startswith("torch."):
        literals = {x: literal(values[x], x) for x in constants}
        return cut.as_function("model", [(value, value.type) for value in inputs], literals)
    specs = [spec_for(value, values[value], is_dynamic) for value in inputs]
    arguments = [(x, onnx_type(spec) if spec else x.type) for x, spec in zip(inputs, specs)]
    made = {x: _constant(values[x]) for x in constants if x in cut.given}
    function = cut.as_function("model", arguments, made)
    _forget_shapes(function)
    parent = last
    while parent := parent and parent.parent_op():  # The opsets of other domains.
        opsets = {name: x for name, x in parent.attributes.items() if "opset" in name}
        function.attributes = opsets | function.attributes
    if last:
        function.attributes[OPSET] = integer(opset_at(last), signed=True)
    return function


def spec_for(value: SSAValue, content: Any, is_dynamic: bool) -> Any:
    if not is_array(content):
        return spec_of(value.type)
    hides = is_dynamic and content.dtype.kind != "i"
    shape = (None,) * content.ndim if hides else content.shape
    return TensorSpec(dtypes.from_numpy(content.dtype), shape)


def _constant(array: Any) -> Operation:
    value = TensorAttr.of(Elements.from_array(array))
    return ops.Constant((), [value.type], {"value": value})


def literal(array: Any, target: SSAValue) -> Operation:
    elements = Elements.from_array(array)
    value = TensorAttr.of(elements, onnx_type(TensorSpec(elements.dtype, elements.shape), True))
    return TensorLiteral((), [target.type], {"value": value})


def _forget_shapes(function: FuncOp) -> None:
    """They were those of the whole model."""
    body = list(function.body.block.ops)
    for op in function.walk():
        op.attributes.pop(STORED_TYPES, None)
    for op in body:
        for value in op.results if op.name.startswith("onnx.") and not is_constant(op) else ():
            if spec := spec_of(value.type):
                set_type(value, onnx_type(without_shape(spec)))
    function.update_function_type()
