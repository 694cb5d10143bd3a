"""ONNX as torch-mlir's importer writes it: `torch.operator "onnx.X"`, with `torch.onnx.*` keys."""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from ..attributes import string, to_python
from ..base import Op
from ..diagnostics import Diagnostic, Error, Invalid, source_position
from ..names import pass_on_name
from ..specs import TensorSpec, innermost, is_absent, spec_of, torch_type, without_shape
from ..torch_types import ANY_TENSOR
from ..verification import verify
from ..xdsl_internals import set_type
from .base import OPSET, OnnxOp
from .custom import Custom
from .lost_domains import operator_named, warn_of_foreign_domains
from .result_types import result_specs
from .structural import Yield

_OPERATOR, _TERMINATOR = "torch.operator", "torch.operator_terminator"
TORCH_OPSET = "torch.onnx_meta.version"
"""On an operator whose opset is not its function's."""
TORCH_DOMAIN, TORCH_DOMAIN_VERSION = "torch.onnx_meta.domain", "torch.onnx_meta.domain_version"
"""A partial conversion writes these, which torch-mlir's importer does not."""
_RENAMED = {TORCH_OPSET: OPSET, TORCH_DOMAIN: "domain_name", TORCH_DOMAIN_VERSION: "domain_version"}


def has_torch_form(module: Operation) -> bool:
    return any(
        operator_of(op) or (op.regions and has_torch_form(op))
        for region in module.regions
        for block in region.blocks
        for op in block.ops
        if op.regions or op.name == _OPERATOR
    )


def adopt_torch_form(module: ModuleOp) -> dict[SSAValue, SSAValue]:
    """Turn each such operator into a verified onnx op that keeps its `!torch.vtensor` types.

    Gives the value that took the place of each old one.
    """
    operators = [op for op in module.walk(region_first=True) if operator_of(op)]
    adopted: list[Op] = []
    for op in operators:
        try:
            adopted.append(_replace(op))
        except Invalid as error:
            raise Error(Diagnostic.at(op, str(error))) from None
    for op in adopted:
        _forget_guessed_types(op)
    for function in dict.fromkeys(op.parent_op() for op in adopted):
        if isinstance(function, FuncOp) and function.sym_visibility is None:
            _forget_sequence_ranks(function)
            warn_of_foreign_domains(function)
    if operators:
        verify(module)
    return {x: y for old, new in zip(operators, adopted) for x, y in zip(old.results, new.results)}


def operator_of(op: Operation) -> str | None:
    if op.name != _OPERATOR or "name" not in op.attributes:
        return None
    name = str(to_python(op.attributes["name"]))
    return name.removeprefix("onnx.") if name.startswith("onnx.") else None


def _replace(old: Operation) -> Op:
    op_type = operator_of(old) or ""
    attributes = {
        _RENAMED.get(name, name.removeprefix("torch.onnx.")): value
        for name, value in old.attributes.items()
        if name != "name"
    }
    regions = [old.detach_region(region) for region in old.regions]
    if op_type == "If":  # The importer sorts subgraphs by name, which puts `else_branch` first.
        regions.reverse()
    for block in (block for region in regions for block in region.blocks):
        if (end := block.last_op) is not None and end.name == _TERMINATOR:
            swap(end, Yield(end.operands, attributes=end.attributes))
    if (domain := old.attributes.get(TORCH_DOMAIN)) is not None:
        name = string(op_type.removeprefix(f"{to_python(domain)}."))
        kind, names = Custom, {"function_name": name}
    else:
        kind, names = operator_named(op_type, old, attributes)
    attributes |= names
    return swap(old, kind(old.operands, old.result_types, attributes, regions))


def swap(old: Operation, new: Op) -> Op:
    new.location = old.location
    vars(new).update(source_position=source_position(old))
    for before, after in zip(old.results, new.results):
        pass_on_name(before, after)
    Rewriter.replace_op(old, new)
    return new


def _forget_guessed_types(op: Op) -> None:
    """The importer writes rank 0 where it knows no shape, and `none` where it knows no type."""
    arguments = [arg for region in op.regions for block in region.blocks for arg in block.args]
    for value in (*arguments, *op.results):
        if is_absent(value.type) and (value.first_use or value in arguments):
            _retype(value, _result_type(op, value))
        elif op.name != "onnx.Constant":
            _forget_rank_zero(value)


def _forget_sequence_ranks(function: FuncOp) -> None:
    """A tensor input always has a shape in ONNX, but the elements of a sequence often have none."""
    for argument in function.args:
        if not isinstance(spec_of(argument.type), TensorSpec):
            _forget_rank_zero(argument)
    function.update_function_type()


def _forget_rank_zero(value: SSAValue) -> None:
    """Only where nothing depends on the shape but ops that infer their own."""
    spec = spec_of(value.type)
    users = (use.operation.name for use in value.uses)
    if spec and innermost(spec).shape == () and all(name.startswith("onnx.") for name in users):
        _retype(value, torch_type(without_shape(spec)))


def _result_type(op: Op, value: SSAValue) -> Attribute:
    if not isinstance(op, OnnxOp) or value not in op.results:
        return ANY_TENSOR
    try:
        specs = result_specs(op, op.schema, [spec_of(x.type) for x in op.args], len(op.results))
    except Invalid:  # The verifier will say so.
        return ANY_TENSOR
    return torch_type(specs[op.results.index(value)])


def _retype(value: SSAValue, type_: Attribute) -> None:
    set_type(value, type_)
    for use in value.uses:
        function = use.operation.parent_op()
        if use.operation.name == "func.return" and isinstance(function, FuncOp):
            function.update_function_type()


def in_onnx_dialect(module: ModuleOp) -> ModuleOp:
    """`module`, or a copy if it has operators to adopt."""
    if has_torch_form(module):
        adopt_torch_form(module := module.clone())
    return module
